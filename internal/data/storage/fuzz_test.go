package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/internal/testutil"
)

// It goes no further than the files, since a profile may name a command or a server.
func FuzzAProfileKeepsItsKeysOrTheErrorQuotesNoLine(f *testing.F) {
	f.Add("[default]\nregion = eu-west-1 # near\ns3 =\n  addressing_style = path\n")
	f.Add("\ufeff[profile work]\r\naws_secret_access_key = other\r\ncredential_process = \"/bin/a b\" c\r\n[sso-session a]\r\n")
	f.Add("[profile work]\naws_secret_access_key hunter2\n")
	f.Add("[profile work]\nservices = a\n[services a]\ns3 =\n  endpoint_url = http://a\n")
	config, keys := filepath.Join(f.TempDir(), "config"), filepath.Join(f.TempDir(), "credentials")
	if err := os.WriteFile(keys, []byte("[work]\naws_secret_access_key = a/b+c#d\n"), 0o600); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		t.Setenv("AWS_CONFIG_FILE", config)
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", keys)
		t.Setenv("AWS_PROFILE", "work")
		err := os.WriteFile(config, []byte(text), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		var chosen profile
		testutil.Frugal(t, len(text), 1024, func() { _, chosen, err = loadProfiles() })
		if err != nil && (!strings.HasPrefix(err.Error(), config) && !strings.Contains(err.Error(), "[services ") || strings.Contains(err.Error(), "hunter2")) {
			t.Fatalf("the error lacks the path, or has a secret: %v", err)
		}
		if err == nil && chosen["aws_secret_access_key"] != "a/b+c#d" {
			t.Fatalf("the file of credentials did not overrule the other: %v", chosen)
		}
	})
}
