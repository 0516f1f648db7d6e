package wire

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"time"
)

// Credentials is who a connection is, and whom it trusts. The zero value is nobody, whom only a cluster
// without credentials lets in.
type Credentials struct {
	// JWT says what its holder may do, and Seed proves to NATS that it is the holder. A worker has no Seed,
	// and has its token for blocks in place of the JWT.
	JWT  string `json:"jwt,omitempty"`
	Seed string `json:"seed,omitempty"`
	// Authorities are the certificates, in PEM, that vouch for servers. With any, every link must be TLS.
	Authorities string `json:"authorities,omitempty"`
	// App is the application that they are confined to, if any. Those of a file do not expire.
	App     AppID     `json:"app,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Format keeps the secrets out of anything that prints c.
func (c Credentials) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(credentials)") }

// LogValue implements [slog.LogValuer], to the same end.
func (c Credentials) LogValue() slog.Value { return slog.StringValue("(credentials)") }

// TLS returns how to check a server, or nil if links are not encrypted.
func (c Credentials) TLS() *tls.Config {
	if c.Authorities == "" {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.Authorities)) // if none is sound, no server is trusted
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}
