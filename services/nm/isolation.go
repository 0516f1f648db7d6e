package nm

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/services/nm/internal/process"
	"github.com/wick/wick/services/nm/internal/sandbox"
)

const autoIsolation = "auto"

// isolation is what the node does to keep containers from its own files and from each other.
type isolation struct {
	kind  wire.IsolationKind
	rules []sandbox.Rule // for every container
	users *userMap       // nil if containers run as the node's user
}

// isolate tries the kernel's means, the best first, and returns what the node is to report.
func (c Config) isolate(dir *dataDir) (iso isolation, _ wire.Isolation, err error) {
	if iso.users, err = c.unixUsers(); err != nil {
		return iso, wire.Isolation{}, err
	}
	if iso.rules, err = c.nodeRules(dir); err != nil {
		return iso, wire.Isolation{}, err
	}
	if iso.users == nil {
		iso.rules = append(iso.rules, sandbox.Machine(os.Geteuid())...)
	}
	kinds := []wire.IsolationKind{wire.IsolationKind(c.Isolation)}
	switch auto := c.Isolation == autoIsolation; {
	case !auto && !slices.Contains([]wire.IsolationKind{wire.IsolationNamespaces, wire.IsolationLandlock, wire.IsolationNone}, kinds[0]):
		return iso, wire.Isolation{}, fmt.Errorf("WICK_ISOLATION is %.40q; give auto, namespaces, landlock or none", c.Isolation)
	case iso.users != nil && (auto || kinds[0] == wire.IsolationNamespaces):
		kinds[0] = wire.IsolationNamespaces
	case iso.users != nil:
		return iso, wire.Isolation{}, fmt.Errorf("WICK_RUN_AS_USERS needs namespaces, but WICK_ISOLATION is %s", c.Isolation)
	case auto:
		kinds = []wire.IsolationKind{wire.IsolationNamespaces, wire.IsolationLandlock, wire.IsolationNone}
	}
	var refusals []string
	for _, iso.kind = range kinds {
		if err := iso.try(c.Isolation == autoIsolation); err != nil {
			refusals = append(refusals, fmt.Sprintf("%s: %v", iso.kind, err))
			continue
		}
		if iso.kind == wire.IsolationLandlock { // a path that appears later must not close a folder above it
			iso.rules = sandbox.Resolve(iso.rules)
		}
		return iso, iso.report(refusals, c.ShareUnisolated), nil
	}
	return iso, wire.Isolation{}, fmt.Errorf("cannot isolate containers as asked, by %s; see \"On a node\" in docs/security.md", refusals[0])
}

func (iso isolation) try(auto bool) error {
	if iso.kind == wire.IsolationNone {
		return nil
	}
	spec := iso.sandbox(nil)
	if err := process.Try(spec); err != nil || !auto || iso.kind != wire.IsolationLandlock {
		return err
	}
	for _, dir := range []string{os.Getenv("HOME"), "/tmp"} {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || dir == "/" || spec.Rules.At(dir) != sandbox.Writable {
			continue
		}
		if rule := spec.Rules.StrictestIn(dir); rule.Access != sandbox.Writable {
			return fmt.Errorf("to guard %s it would keep jobs from making files in %s", rule.Path, dir)
		}
	}
	return nil
}

func (iso isolation) report(refusals []string, shareAnyway bool) wire.Isolation {
	report := wire.Isolation{Kind: iso.kind}
	switch {
	case iso.users != nil:
		report.Kind = wire.IsolationUsers
	case iso.kind == wire.IsolationNone:
		report.Lacks = "does not isolate containers (" + cmp.Or(strings.Join(refusals, "; "), "WICK_ISOLATION is none") + ")"
	case iso.kind == wire.IsolationLandlock && sandbox.LandlockLacks() != "":
		report.Lacks = "isolates only files and memory (" + sandbox.LandlockLacks() + ")"
	}
	report.Lacks = strings.ToValidUTF8(report.Lacks[:min(len(report.Lacks), wire.MaxIsolationLacks)], "")
	if report.Shared = report.Lacks == "" || shareAnyway; report.Lacks != "" {
		slog.Warn("this node "+report.Lacks+`; see "On a node" in docs/security.md`, "shared", report.Shared)
	}
	return report
}

// sandbox adds a container's own rules to the node's.
func (iso isolation) sandbox(user *sandbox.User, own ...sandbox.Rule) sandbox.Spec {
	if iso.kind == wire.IsolationNone {
		return sandbox.Spec{}
	}
	if iso.users != nil {
		own = append(own, sandbox.Machine(int(cmp.Or(user, &sandbox.User{}).UID))...)
	}
	return sandbox.Spec{Kind: iso.kind, User: user, Rules: sandbox.Resolve(iso.rules, own)}
}

// nodeRules hides what holds credentials or the daemons' data, and guards Wick's binaries.
func (c Config) nodeRules(dir *dataDir) ([]sandbox.Rule, error) {
	hidden := slices.DeleteFunc(filepath.SplitList(c.Hide), func(path string) bool { return path == "" })
	for _, path := range hidden {
		if !filepath.IsAbs(path) || filepath.Clean(path) == "/" {
			return nil, fmt.Errorf("WICK_HIDE holds %q; give absolute paths below /, with colons between", path)
		}
	}
	hidden = append(hidden, dir.path, c.Credentials, credentialsFolder(c.Credentials))
	// Those of another cluster or node of this user's too, if they are in the usual places.
	for _, locate := range []func() (home.Dir, error){home.Locate, home.Default} {
		if found, err := locate(); err == nil {
			hidden = append(hidden, string(found))
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		hidden = append(hidden, filepath.Join(cache, "wick"))
	}
	for _, variable := range os.Environ() { // which may name other daemons' files as well
		name, path, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "WICK_") && (strings.HasSuffix(name, "_TOKEN_FILE") || strings.HasSuffix(name, "_TLS_FILE")) {
			hidden = append(hidden, path)
		}
	}
	binaries, err := ownBinaries()
	return append(sandbox.Limit(sandbox.Hidden, hidden...), sandbox.Limit(sandbox.ReadOnly, binaries...)...), err
}

// credentialsFolder returns the folder of a .creds file, unless that is plainly one for other things too.
func credentialsFolder(file string) string {
	dir, err := filepath.Abs(filepath.Dir(file))
	if file == "" || err != nil {
		return ""
	}
	if filepath.Dir(dir) == "/" || dir == filepath.Clean(os.TempDir()) || sandbox.Within(os.Getenv("HOME"), dir) {
		slog.Warn("containers are kept from WICK_CREDENTIALS, but not from the files beside it; give credentials a folder of their own", "folder", dir)
		return ""
	}
	return dir
}

// ownBinaries lists Wick's programs, and their folder if it is one for programs. Any other may hold data.
func ownBinaries() ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program's folder: %w", err)
	}
	dir, paths := filepath.Dir(self), []string{self}
	for _, name := range []string{"natsctl", "wick-am", "wick-executor", "wick-k8s", "wick-rm", "wick-web"} {
		paths = append(paths, filepath.Join(dir, name))
	}
	if filepath.Base(dir) == "bin" {
		paths = append(paths, dir)
	}
	return paths, nil
}
