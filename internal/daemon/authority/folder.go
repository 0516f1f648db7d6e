package authority

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/safeio"
	"github.com/wick/wick/internal/client/credsfile"
)

// The files of a [Folder], beside the roles' credentials.
const (
	// RootFile is what all the others are made from. No daemon needs it.
	RootFile = "root.json"
	// AccountsFile is for the NATS server's configuration to include.
	AccountsFile = "accounts.conf"
	// With TLS: the authority, and the NATS servers' certificate and key.
	AuthorityFile         = "ca.pem"
	ServerCertificateFile = "nats.pem"
	ServerKeyFile         = "nats-key.pem"
)

// rootVersion 1 had one account for everyone, and let nodes read every secret.
const rootVersion = 2

// root is the JSON of RootFile.
type root struct {
	Version     int    `json:"version"`
	Accounts    string `json:"accounts"` // the text of AccountsFile
	AccountSeed string `json:"accountSeed"`
	// Revoked has the public keys of users of the cluster's account whom NATS refuses.
	Revoked []string `json:"revoked,omitempty"`
	// Authority is nil until TLS is asked for.
	Authority *keyPair `json:"authority,omitempty"`
	Hosts     []string `json:"hosts,omitempty"`
}

// Folder holds a cluster's credentials.
type Folder string

// Path returns that of one of its files.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// HasTLS reports whether the folder has a certificate for NATS.
func (f Folder) HasTLS() bool {
	_, err := os.Stat(f.Path(ServerCertificateFile))
	return err == nil
}

// Make writes whatever the folder lacks or has from an earlier version, and keeps the rest. Given hosts, the names and addresses of the
// NATS servers, it turns TLS on and writes fresh certificates. Earlier credentials stay valid.
func (f Folder) Make(hosts []string) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	r, made, err := f.openRoot()
	changed := made || len(hosts) > 0 || r.Version < rootVersion
	if err == nil && r.Version < rootVersion {
		err = r.upgrade(f.userIn(credsfile.NodeFile))
	}
	if err == nil && len(hosts) > 0 {
		if r.Hosts = hosts; r.Authority == nil {
			r.Authority, err = newAuthority()
		}
	}
	if err != nil {
		return err
	}
	files, err := r.derive()
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path(RootFile), err)
	}
	if changed {
		data, err := json.MarshalIndent(r, "", "  ")
		if err == nil {
			err = f.write(RootFile, append(data, '\n'))
		}
		if err != nil {
			return err
		}
	}
	for name, data := range files {
		if _, err := os.Stat(f.Path(name)); err == nil && !made && len(hosts) == 0 && !f.isOutdated(name, r) {
			continue
		}
		if err := f.write(name, data); err != nil {
			return err
		}
	}
	return nil
}

func (f Folder) openRoot() (r root, made bool, err error) {
	data, err := os.ReadFile(f.Path(RootFile))
	if errors.Is(err, fs.ErrNotExist) {
		for _, name := range []string{AccountsFile, credsfile.OperatorFile, credsfile.ManagerFile, credsfile.NodeFile} {
			if _, err := os.Stat(f.Path(name)); err == nil {
				return r, false, fmt.Errorf("%s has a cluster's %s but not its %s; put that back, or use another folder for a new cluster", f, name, RootFile)
			}
		}
		r, err = newRoot()
		return r, true, err
	}
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil && (r.Version < 1 || r.Version > rootVersion) {
		err = fmt.Errorf("it has version %d, and this natsctl reads up to version %d; use the natsctl that wrote it", r.Version, rootVersion)
	}
	if err != nil {
		return r, false, fmt.Errorf("%s: %w", f.Path(RootFile), err)
	}
	return r, false, nil
}

// write leaves the old file or the new, whatever happens. JetStream's data is filed under the account's
// key, so to lose the root is to lose the history.
func (f Folder) write(name string, data []byte) error {
	return safeio.ReplaceFileWith(f.Path(name), 0o600, func(draft *os.File) error {
		if _, err := draft.Write(data); err != nil || name != RootFile {
			return err
		}
		return draft.Sync()
	})
}

func newRoot() (r root, err error) {
	account, err := nkeys.CreateAccount()
	if err != nil {
		return r, err
	}
	seed, err := account.Seed()
	r.AccountSeed = string(seed)
	return r, errors.Join(err, r.upgrade(""))
}

// upgrade keeps the key of the cluster's account, under which JetStream files its data and by which the operator's
// and the ResourceManager's credentials stay valid. It revokes those of the nodes, if they are known.
func (r *root) upgrade(node string) error {
	keys, err := openKeyring([]byte(r.AccountSeed))
	if err != nil {
		return fmt.Errorf("%s: %w", RootFile, err)
	}
	if r.Version = rootVersion; node != "" {
		r.Revoked = append(r.Revoked, node)
	}
	r.Accounts, err = keys.accountsFile(r.Revoked)
	return err
}

// userIn returns the public key of the user in one of the folder's files, or nothing.
func (f Folder) userIn(name string) string {
	file, _ := credsfile.Read(f.Path(name)) // with none, there is no JWT
	claims, err := jwt.DecodeUserClaims(file.JWT)
	if err != nil {
		return ""
	}
	return claims.Subject
}

// isOutdated goes by the file itself, so that an upgrade which was cut short is finished.
func (f Folder) isOutdated(name string, r root) bool {
	if name == AccountsFile {
		text, _ := os.ReadFile(f.Path(name)) // one that cannot be read is left alone
		return bytes.Contains(text, []byte("resolver: MEMORY"))
	}
	return name == credsfile.NodeFile && slices.Contains(r.Revoked, f.userIn(name))
}

// CredentialsFile returns the text of a file that [credsfile.Read] and NATS's own tools read.
func CredentialsFile(creds wire.Credentials) ([]byte, error) {
	text, err := jwt.FormatUserConfig(creds.JWT, []byte(creds.Seed))
	return append(append(text, '\n'), creds.Authorities...), err
}

// derive returns the content of every other file.
func (r root) derive() (map[string][]byte, error) {
	keys, err := openKeyring([]byte(r.AccountSeed))
	if err != nil {
		return nil, err
	}
	block := func(kind string, data []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}) }
	files := map[string][]byte{AccountsFile: []byte(r.Accounts)}
	extras := map[string][]byte{credsfile.ManagerFile: block(credsfile.SigningKeyBlock, []byte(r.AccountSeed))}
	if r.Authority != nil {
		server, serverErr := r.Authority.forNATS(r.Hosts)
		node, nodeErr := r.Authority.forNodes()
		if err := errors.Join(serverErr, nodeErr); err != nil {
			return nil, err
		}
		files[AuthorityFile] = block(credsfile.AuthorityBlock, r.Authority.Certificate)
		files[ServerCertificateFile], files[ServerKeyFile] = block("CERTIFICATE", server.Certificate), block("PRIVATE KEY", server.Key)
		extras[credsfile.NodeFile] = append(block(credsfile.NodeCertificateBlock, node.Certificate), block(credsfile.NodeKeyBlock, node.Key)...)
	}
	for name, role := range map[string]user{
		credsfile.OperatorFile: {name: wire.ClusterOperator.Name},
		credsfile.ManagerFile:  {name: "wick-rm"},
		credsfile.NodeFile:     {name: "wick-nm", rights: bus.NodeRights(), tags: []string{bus.NodeTag}},
	} {
		creds, err := role.signedBy(keys.cluster)
		if err != nil {
			return nil, err
		}
		creds.Authorities = string(files[AuthorityFile])
		text, err := CredentialsFile(creds)
		if err != nil {
			return nil, err
		}
		files[name] = append(text, extras[name]...)
	}
	return files, nil
}
