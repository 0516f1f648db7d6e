package startup

import (
	"context"
	"fmt"
	"regexp"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/client/credsfile"
)

// Bus is the part of a daemon's configuration that says how it joins the cluster.
type Bus struct {
	NatsURL     string `split_words:"true" default:"nats://127.0.0.1:4222" desc:"the cluster's NATS server, or a comma list of them"`
	Credentials string `desc:"this daemon's .creds file, from natsctl credentials (default: none, and it listens only on loopback)"`
}

// Connect also returns the daemon's credentials, which are the zero File if it was given none.
func (b Bus) Connect(ctx context.Context, name string) (*bus.Conn, credsfile.File, error) {
	own, err := credsfile.Read(b.Credentials)
	if err != nil {
		return nil, own, fmt.Errorf("%s: %w", credsfile.Env, err)
	}
	conn, err := bus.Connect(ctx, b.NatsURL, name, own.Credentials)
	if err != nil {
		return nil, own, fmt.Errorf("WICK_NATS_URL: %w", err)
	}
	if own.JWT != "" && !conn.Guarded() {
		conn.Close()
		return nil, own, fmt.Errorf("%s is set, but NATS lets in anyone; include accounts.conf in its configuration", credsfile.Env)
	}
	return conn, own, nil
}

// userInfo matches the user, password or token of a NATS address.
var userInfo = regexp.MustCompile(`[^/,]*@`)

// URLForContainers returns the address that a node gives its containers, where a user's code can read it. So it
// has no password, and it is an error if they would need one. conn is the node's own.
func (b Bus) URLForContainers(conn *bus.Conn) (string, error) {
	if conn.Guarded() && conn.Credentials().JWT == "" {
		return "", fmt.Errorf("WICK_NATS_URL: NATS asks for a password or token, with which every job could control the cluster; "+
			"run `natsctl credentials`, include its accounts.conf in NATS's configuration in place of the password, and set %s", credsfile.Env)
	}
	return userInfo.ReplaceAllString(b.NatsURL, ""), nil
}
