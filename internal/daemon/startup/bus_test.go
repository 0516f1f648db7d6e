package startup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/daemon/authority"
)

func TestContainersAreGivenNoPasswordOfNATS(t *testing.T) {
	keys, onlyPassword := authority.Folder(t.TempDir()), filepath.Join(t.TempDir(), "password.conf")
	if err := keys.Make(nil); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(onlyPassword, []byte("authorization {user: me, password: hunter2}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ accounts, credentials, refusal string }{
		"an open server":    {},
		"Wick's own":        {keys.Path(authority.AccountsFile), keys.Path(credsfile.NodeFile), ""},
		"only the password": {onlyPassword, "", "natsctl credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := natsserver.Start(natsserver.Options{Dir: t.TempDir(), Accounts: c.accounts})
			if err != nil {
				t.Fatal(err)
			}
			defer server.Stop()
			list := server.URL() + "," + server.URL()
			b := Bus{NatsURL: strings.ReplaceAll(list, "://", "://me:hunter2@"), Credentials: c.credentials}
			conn, _, err := b.Connect(t.Context(), "test")
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			url, err := b.URLForContainers(conn)
			if c.refusal == "" && url != list || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %q, %v", url, err)
			}
		})
	}
}
