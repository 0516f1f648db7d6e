package authority

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/jwt/v2"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/credsfile"
)

// Issuer makes the accounts and the credentials of applications and people. A nil one is that of a cluster
// without credentials, and makes nothing.
type Issuer struct {
	keys        keyring
	servers     *bus.Conn // of the system account
	authorities string
	lifetime    time.Duration
}

// NewIssuer takes the ResourceManager's file and connection, and returns nil for the zero File.
func NewIssuer(ctx context.Context, conn *bus.Conn, f credsfile.File, lifetime time.Duration) (*Issuer, error) {
	if f.JWT == "" {
		return nil, nil
	}
	keys, err := openKeyring(f.SigningKey)
	if err != nil {
		return nil, fmt.Errorf("these credentials cannot sign applications'; give the ResourceManager %s", credsfile.ManagerFile)
	}
	system, err := user{name: "wick-rm"}.signedBy(keys.system())
	if err != nil {
		return nil, err
	}
	system.Authorities = f.Authorities
	servers, err := conn.ConnectAs(ctx, system)
	if err != nil {
		return nil, fmt.Errorf("NATS may have the %s of an earlier release; with the cluster down, run `natsctl credentials FOLDER`, "+
			"and hand out that file and %s again: %w", AccountsFile, credsfile.NodeFile, err)
	}
	return &Issuer{keys, servers, f.Authorities, lifetime}, nil
}

// Close ends its connection.
func (i *Issuer) Close() {
	if i != nil {
		i.servers.Close()
	}
}

// Tenancy is an application's use of an account. A NATS server never frees an account, so they are numbered and
// used again. Each application has its own signing key, and the next tenant's shuts out the last one's credentials.
type Tenancy struct {
	App     wire.AppID
	Account int
	// DriverOutside says that the driver is a client with the cluster's own credentials.
	DriverOutside bool
}

func (i *Issuer) keysOf(t Tenancy) (account, signer key) {
	return i.keys.account("account " + strconv.Itoa(t.Account)), i.keys.account("application " + string(t.App))
}

// Admit gives an application its account.
func (i *Issuer) Admit(ctx context.Context, t Tenancy) error {
	if i == nil {
		return nil
	}
	account, signer := i.keysOf(t)
	claims := i.tenant(account, string(t.App), bus.AppCrossings(t.App, t.DriverOutside))
	claims.SigningKeys.Add(signer.public)
	return i.put(ctx, claims)
}

// Issue returns fresh credentials that reach only that application's subjects and blocks.
func (i *Issuer) Issue(t Tenancy) (wire.Credentials, error) {
	if i == nil {
		return wire.Credentials{}, nil
	}
	account, signer := i.keysOf(t)
	voucher, err := vouchFor(signer.public, i.keys.cluster)
	if err == nil {
		err = t.App.Validate()
	}
	if err != nil {
		return wire.Credentials{}, err
	}
	creds, err := user{
		name: string(t.App), rights: bus.AppRights(t.App), tags: []string{voucher}, account: account.public,
		expires: time.Now().Add(i.lifetime).Truncate(time.Second).Add(time.Second), // a JWT counts in seconds
	}.signedBy(signer)
	creds.Authorities, creds.App = i.authorities, t.App
	return creds, err
}

func (i *Issuer) accountOf(p wire.Person) key {
	return i.keys.account("person " + string(p.Credential))
}

// AdmitPerson gives a credential its account, or if it is revoked, closes that and ends its connections.
func (i *Issuer) AdmitPerson(ctx context.Context, c wire.CredentialReport) error {
	if i == nil {
		return nil
	}
	claims := i.tenant(i.accountOf(c.Person), c.Name, bus.PersonCrossings(c.Credential))
	if !c.Revoked.IsZero() {
		claims.Name, claims.Imports = c.Name+" (revoked)", nil
		claims.RevokeAt(jwt.All, endOfTime)
	}
	return i.put(ctx, claims)
}

// IssueTo returns credentials that act as a person until expires, or with the zero time until they are revoked.
func (i *Issuer) IssueTo(p wire.Person, expires time.Time) (wire.Credentials, error) {
	if i == nil || p.Credential == "" {
		return wire.Credentials{}, nil
	}
	tags := []string{bus.RoleTag + string(p.Role), bus.CredentialTag + string(p.Credential)}
	creds, err := user{name: p.Name, tags: tags, expires: expires}.signedBy(i.accountOf(p))
	creds.Authorities = i.authorities
	return creds, err
}

func (i *Issuer) tenant(account key, name string, crossings []bus.Crossing) *jwt.AccountClaims {
	claims := jwt.NewAccountClaims(account.public)
	claims.Name = name
	for _, c := range crossings {
		claims.Imports.Add(&jwt.Import{
			Account: i.keys.cluster.public, Subject: jwt.Subject(c.Subject), LocalSubject: jwt.RenamingSubject(c.Local), Type: kindOf(c),
		})
	}
	return claims
}

// put leaves alone an account that has that name already, since messages can be lost while one is updated.
func (i *Issuer) put(ctx context.Context, claims *jwt.AccountClaims) error {
	token, err := i.servers.Account(ctx, claims.Subject)
	if err != nil {
		return fmt.Errorf("look up the NATS account of %s; each server needs `resolver: {type: full, ...}`: %w", claims.Name, err)
	}
	if old, err := jwt.DecodeAccountClaims(token); err == nil && old.Name == claims.Name {
		return nil
	}
	if token, err = claims.Encode(i.keys.operator().KeyPair); err == nil {
		err = i.servers.PutAccount(ctx, claims.Subject, token)
	}
	if err != nil {
		return fmt.Errorf("make the NATS account of %s: %w", claims.Name, err)
	}
	return nil
}
