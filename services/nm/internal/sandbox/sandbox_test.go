package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRulesNestAndOnlyShownPathsOpenAHiddenFolder(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	for _, dir := range []string{"home/keys", "home/work", "home/bin/tool", "home/both", "home-data", "home.d"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	at := func(name string) string { return filepath.Join(root, name) }
	// A container could make this link where a binary or a system folder is missing.
	if err := errors.Join(err, os.Symlink(at("home/keys"), at("planted")), os.Symlink(at("home"), at("alias"))); err != nil {
		t.Fatal(err)
	}
	rules := Resolve(
		Show(Writable, at("home/work"), at("home/both")),
		Limit(ReadOnly, at("planted"), at("home/bin"), at("home/bin/tool"), at("home.d")),
		Show(ReadOnly, at("home/bin/tool")),
		Limit(Hidden, at("alias"), at("home/both"), at("missing"), ""),
	)
	for name, want := range map[string]Access{
		"home": Hidden, "home/keys/key": Hidden, "home/bin": Hidden, "home/both": Hidden, "home/workshop": Hidden,
		"home/bin/tool": ReadOnly, "home.d/file": ReadOnly,
		"home/work/file": Writable, "home-data": Writable, "missing": Writable, ".": Writable,
	} {
		if got := rules.At(at(name)); got != want {
			t.Errorf("%s: access %d, want %d", name, got, want)
		}
	}
	if got := rules.StrictestIn(root); got.Path != at("home") || len(rules) != 4 {
		t.Errorf("the strictest is %v of %v", got, rules)
	}
}
