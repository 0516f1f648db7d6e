// Package portable checks that Wick compiles for the systems that no test runs on.
package portable

import (
	"os"
	"runtime/debug"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types from source finds what a cross-compiler would, in seconds where that takes minutes.
func TestOtherSystemsCompile(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // nearly all that is loaded stays live
	for _, system := range []struct {
		os, arch string
		patterns []string
	}{
		{"darwin", "arm64", []string{"./libs/...", "./cmd/...", "./services/nm/...", "./services/am/...", "./services/executor/...", "./services/rm/...", "./services/web/..."}},
		{"windows", "amd64", []string{"./libs/..."}},
	} {
		loaded, err := packages.Load(&packages.Config{
			Context: t.Context(),
			Dir:     "../..",
			Env:     append(os.Environ(), "GOOS="+system.os, "GOARCH="+system.arch, "CGO_ENABLED=0"),
			Mode:    packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
		}, system.patterns...)
		if err != nil || len(loaded) == 0 {
			t.Fatalf("%s: loaded %d packages: %v", system.os, len(loaded), err)
		}
		for found := range packages.Postorder(loaded) {
			for _, problem := range found.Errors {
				t.Errorf("%s: %v", system.os, problem)
			}
		}
	}
}
