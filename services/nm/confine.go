package nm

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wick/wick/internal/node/host"
	"github.com/wick/wick/services/nm/internal/cgroup"
	"github.com/wick/wick/services/nm/internal/sandbox"
)

// sandboxOf returns the sandbox of a container whose files are in place. It shows nothing that the node would
// later act on, such as the keeper's files, and lets nothing that the node reads be swapped for a link.
func (l *launcher) sandboxOf(c *container, daemon, workDir string, inZone []string) (sandbox.Spec, error) {
	if err := os.WriteFile(c.DiagnosticsFile, nil, 0o600); err != nil {
		return sandbox.Spec{}, err
	}
	dir := l.dir.container(c.ID)
	writable, private := []string{workDir, c.ScratchDir, c.BlockDir, c.DiagnosticsFile}, []string{filepath.Join(dir, containerFile)}
	for _, variable := range inZone {
		if _, path, _ := strings.Cut(variable, "="); filepath.Dir(path) == dir {
			private = append(private, path)
		}
	}
	if c.user != nil {
		if err := c.handOver(workDir, slices.Concat(writable, private)); err != nil {
			return sandbox.Spec{}, err
		}
	}
	rules := slices.Concat(sandbox.Show(sandbox.Writable, writable...),
		sandbox.Show(sandbox.ReadOnly, append(private, daemon, c.Program, l.dir.files(c.App))...))
	if c.cgroup != "" { // a folder of cgroups, even one that is read-only, is enough to start a process there
		rules = slices.Concat(rules, sandbox.Limit(sandbox.Hidden, cgroup.Mount), sandbox.Show(sandbox.ReadOnly, string(c.cgroup)))
	}
	return l.isolation.sandbox(c.user, rules...), nil
}

// handOver gives a container's files to its Unix user. What is shared stays closed to others by the node's folder.
func (c *container) handOver(workDir string, own []string) error {
	links, err := os.ReadDir(workDir)
	if err != nil {
		return err
	}
	for _, link := range links {
		fetched, err := os.Readlink(filepath.Join(workDir, link.Name()))
		if err = cmp.Or(err, os.Chmod(filepath.Dir(fetched), 0o711)); err != nil {
			return err
		}
		own = append(own, fetched)
	}
	if c.Program != "" {
		if err := cmp.Or(os.Chmod(c.Program, 0o555), os.Chmod(filepath.Dir(c.Program), 0o711)); err != nil {
			return err
		}
	}
	return handOver(c.user, own...)
}

// opener opens the files that a submission names by path, if its containers could.
func (l *launcher) opener(c *container) host.Opener {
	return func(path string) (file *os.File, err error) {
		rules := l.isolation.sandbox(c.user).Rules
		if rules == nil {
			return os.Open(path)
		}
		open := func() error {
			file, err = host.OpenExcept(path, func(found string) bool { return rules.At(found) == sandbox.Hidden })
			return err
		}
		if c.user != nil {
			err = c.user.Reads(open)
		} else {
			err = open()
		}
		return file, err
	}
}
