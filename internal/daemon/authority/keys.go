// Package authority makes a cluster's credentials, issues those of applications and people, and checks one that a
// node is shown.
//
// The daemons are users of one NATS account, and each application and person of an account of their own. A server
// checks each client's JWT by itself, so nobody needs the ResourceManager in order to connect.
package authority

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
)

// key is a key pair that is known to be whole.
type key struct {
	nkeys.KeyPair
	public string
}

func keyOf(pair nkeys.KeyPair) key {
	public, _ := pair.PublicKey() // a pair with a seed has one
	return key{pair, public}
}

// keyring has the key of the cluster's account. Every other key is derived from that, so none has to be stored.
type keyring struct {
	cluster key
	seed    []byte
}

func openKeyring(seed []byte) (keyring, error) {
	pair, err := nkeys.FromSeed(seed)
	if err != nil {
		return keyring{}, err
	}
	return keyring{keyOf(pair), seed}, nil
}

// derive is part of the stored format: what it returns for a purpose must never change.
func (k keyring) derive(kind nkeys.PrefixByte, purpose string) key {
	mac := hmac.New(sha256.New, k.seed)
	mac.Write([]byte(purpose))
	pair, _ := nkeys.FromRawSeed(kind, mac.Sum(nil)) // it has the length of a seed
	return keyOf(pair)
}

// operator is NATS's word for the key that signs accounts.
func (k keyring) operator() key { return k.derive(nkeys.PrefixByteOperator, "operator") }

func (k keyring) account(purpose string) key { return k.derive(nkeys.PrefixByteAccount, purpose) }

func (k keyring) system() key { return k.account("system") }

// accountsFile returns the text of [AccountsFile], under which the users with the revoked keys are refused.
func (k keyring) accountsFile(revoked []string) (string, error) {
	operator, system := k.operator(), k.system()
	operatorClaims := jwt.NewOperatorClaims(operator.public)
	systemClaims, claims := jwt.NewAccountClaims(system.public), jwt.NewAccountClaims(k.cluster.public)
	operatorClaims.Name, systemClaims.Name, claims.Name = "wick", "SYS", "WICK"
	operatorClaims.SystemAccount = system.public
	// Each stream has its own bound.
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{
		MemoryStorage: jwt.NoLimit, DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit,
	}
	for _, crossing := range bus.Exports() {
		export := &jwt.Export{Subject: jwt.Subject(crossing.Subject), Type: kindOf(crossing)}
		if crossing.Many {
			export.ResponseType = jwt.ResponseTypeStream
		}
		claims.Exports.Add(export)
	}
	for _, user := range revoked {
		claims.RevokeAt(user, endOfTime)
	}
	operatorJWT, operatorErr := operatorClaims.Encode(operator.KeyPair)
	systemJWT, systemErr := systemClaims.Encode(operator.KeyPair)
	accountJWT, accountErr := claims.Encode(operator.KeyPair)
	return fmt.Sprintf(`# Who may use this Wick cluster. It holds no secret. Include it in each NATS server's configuration, and add:
#   resolver: {type: full, dir: "A FOLDER OF THAT SERVER'S OWN", interval: 5s}
operator: %q
resolver_preload: {
  %s: %q
  %s: %q
}
# A node's credentials list its subjects, which makes them longer than NATS expects.
max_control_line: 8192
`, operatorJWT, system.public, systemJWT, k.cluster.public, accountJWT), errors.Join(operatorErr, systemErr, accountErr)
}

// endOfTime is when a revocation ends, which refuses what was issued before it.
var endOfTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

func kindOf(c bus.Crossing) jwt.ExportType {
	if c.Inward {
		return jwt.Stream
	}
	return jwt.Service
}

// user describes credentials to be made.
type user struct {
	name    string
	rights  bus.Rights // the zero value is all of them
	tags    []string
	account string    // if the signer is not the account itself
	expires time.Time // the zero value is never
}

func (u user) signedBy(signer key) (wire.Credentials, error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return wire.Credentials{}, err
	}
	seed, _ := pair.Seed() // a pair that was just made has one
	claims := jwt.NewUserClaims(keyOf(pair).public)
	claims.Name, claims.Tags, claims.IssuerAccount = u.name, u.tags, u.account
	claims.Pub.Allow, claims.Sub.Allow = u.rights.Publish, u.rights.Subscribe
	if !u.expires.IsZero() {
		claims.Expires = u.expires.Unix()
	}
	token, err := claims.Encode(signer.KeyPair)
	return wire.Credentials{JWT: token, Seed: string(seed), Expires: u.expires}, err
}
