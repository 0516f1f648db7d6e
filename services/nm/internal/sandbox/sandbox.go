// Package sandbox keeps a container's processes from the node's files and from other processes.
//
// Both of the kernel's means, namespaces and Landlock, enforce the same [Rules]. A keeper applies them to one
// of its threads, starts the container from that thread, and lets the thread end. So the keeper itself still
// sees the node's files, and a launch costs no further program.
package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wick/wick/bus/wire"
)

// Spec is one container's sandbox. The zero value confines nothing.
type Spec struct {
	Kind  wire.IsolationKind
	Rules Rules
	User  *User // nil for the node's own
}

// User is a Unix user.
type User struct {
	UID, GID uint32
	Groups   []uint32
	Home     string // empty if it has none
}

// Access is the most that a container may do with a path. The file's own permissions still apply.
type Access int

// Each allows more than the one before.
const (
	Hidden Access = iota
	ReadOnly
	Writable
)

// Rule holds for a path and all beneath it, down to the next rule.
type Rule struct {
	Path   string
	Access Access
	// Shows lets it allow more than the rule above it. Only a path that no container can make or replace may, or
	// one could put a link to a hidden file there.
	Shows bool
}

// Rules have real paths, each after those above it, and each changes the access. What none covers is [Writable].
type Rules []Rule

// Limit returns a rule for each path that is not empty, which can only take access away.
func Limit(access Access, paths ...string) []Rule { return each(access, false, paths) }

// Show is [Limit] for paths that are to be reached even in a hidden folder.
func Show(access Access, paths ...string) []Rule { return each(access, true, paths) }

func each(access Access, shows bool, paths []string) (rules []Rule) {
	for _, path := range paths {
		if path != "" {
			rules = append(rules, Rule{path, access, shows})
		}
	}
	return rules
}

// Resolve drops the rules for what this process cannot find, which a container then cannot either. Of two for one
// path it keeps the stricter.
func Resolve(wanted ...[]Rule) (rules Rules) {
	var found []Rule
	for _, rule := range slices.Concat(wanted...) {
		path, err := filepath.Abs(rule.Path)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err == nil {
			found = append(found, Rule{path, rule.Access, rule.Shows})
		}
	}
	slices.SortFunc(found, func(a, b Rule) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Access, b.Access)) })
	var strictest Rule // of those for the latest path
	for _, rule := range found {
		if rule.Path != strictest.Path {
			strictest = rule
		}
		if above := rules.At(rule.Path); rule.Access == strictest.Access && (rule.Access < above || rule.Access > above && rule.Shows) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// At returns the access to a real path.
func (r Rules) At(path string) Access {
	for _, rule := range slices.Backward(r) {
		if Within(path, rule.Path) {
			return rule.Access
		}
	}
	return Writable
}

// StrictestIn returns the rule that allows the least in a real folder or beneath it.
func (r Rules) StrictestIn(dir string) Rule {
	strictest := Rule{Path: dir, Access: r.At(dir)}
	for _, rule := range r {
		if rule.Access < strictest.Access && Within(rule.Path, dir) {
			strictest = rule
		}
	}
	return strictest
}

// Within reports whether a clean path is dir or lies beneath it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}
