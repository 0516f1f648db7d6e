package answer

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func digestOf(t *testing.T, digest Digest, parts ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for i, part := range parts {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("part-%05d", i)), []byte(part), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return digest(dir)
}

func TestDigestsTellWrongOutputFromRight(t *testing.T) {
	outputs := map[string][]string{
		"other parts":  {"1\t2\n", "", "3\t4\n5\t6\n"},
		"other order":  {"5\t6\n", "1\t2\n3\t4\n"},
		"other value":  {"1\t2\n3\t4\n", "5\t7\n"},
		"a line lost":  {"1\t2\n3\t4\n"},
		"a line twice": {"1\t2\n3\t4\n", "3\t4\n5\t6\n"},
	}
	for name, test := range map[string]struct {
		digest   Digest
		anyOrder bool
	}{"Unordered": {Unordered, true}, "Ranks": {Ranks, true}, "ByKey": {ByKey, false}, "Ordered": {Ordered, false}} {
		right, err := digestOf(t, test.digest, "1\t2\n3\t4\n", "5\t6\n")
		if err != nil {
			t.Fatal(err)
		}
		for change, parts := range outputs {
			got, err := digestOf(t, test.digest, parts...)
			want := change == "other parts" || change == "other order" && test.anyOrder
			if accepted := err == nil && got == right; accepted != want {
				t.Errorf("%s, %s: accepted is %v, want %v", name, change, accepted, want)
			}
		}
	}
}
