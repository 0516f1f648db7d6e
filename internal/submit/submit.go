package submit

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/program"
	"github.com/wick/wick/internal/settings"
	"github.com/wick/wick/internal/sizing"
)

// WorkDirEnv names the variable in which natsctl gives its folder to a driver that it starts, which
// runs in another when it has files to see under their aliases.
const WorkDirEnv = "WICK_WORK_DIR"

// WorkDir returns the submitter's folder, against which relative paths are resolved.
func WorkDir() (string, error) {
	if dir := os.Getenv(WorkDirEnv); dir != "" {
		return dir, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w", err)
	}
	return dir, nil
}

// Request describes an application.
type Request struct {
	Program  string // a binary on this machine
	Args     []string
	Mode     bus.DeployMode
	Settings settings.Settings
	Env      map[string]string // for the driver and the workers
}

// Submit checks that the cluster can run the application, uploads its program and files, and returns
// once the submit event is stored.
func Submit(ctx context.Context, conn *bus.Conn, req Request) (bus.AppID, error) {
	if err := checkText(req); err != nil {
		return "", err
	}
	attachments, err := Attachments(req.Settings)
	if err != nil {
		return "", err
	}
	workDir, err := WorkDir()
	if err != nil {
		return "", err
	}
	if attachments, err = attachPools(attachments, req, workDir); err != nil {
		return "", err
	}
	app, err := Ask(ctx, conn, bus.NewAppRoute, bus.Empty{})
	if err != nil {
		return "", err
	}
	if err := checkFit(req, app.Nodes); err != nil {
		return "", err
	}
	event := bus.Submission{
		Version:    bus.Version,
		ID:         app.ID,
		Name:       settings.AppName.Get(req.Settings),
		User:       userName(),
		DeployMode: req.Mode,
		Args:       req.Args,
		Settings:   req.Settings,
		Env:        req.Env,
		WorkDir:    workDir,
	}
	if event.Name == "" {
		event.Name = filepath.Base(req.Program)
	}
	if event.Program, err = conn.PutProgram(ctx, req.Program); err != nil {
		return "", fmt.Errorf("upload %s: %w", req.Program, err)
	}
	if event.Files, err = stage(ctx, conn, app.ID, attachments); err != nil {
		return "", err
	}
	// Staged files stay after a failure here, until they expire: the event may have been stored.
	if err := conn.Submit(ctx, event); err != nil {
		return "", fmt.Errorf("submit %s: %w", app.ID, err)
	}
	return app.ID, nil
}

// checkText refuses what JSON would silently alter.
func checkText(req Request) error {
	for _, arg := range req.Args {
		if !utf8.ValidString(arg) {
			return fmt.Errorf("the argument %q is not valid UTF-8, and cannot travel unchanged", arg)
		}
	}
	for name, value := range req.Env {
		if !utf8.ValidString(name + "=" + value) {
			return fmt.Errorf("the variable %q is not valid UTF-8, and cannot travel unchanged", name)
		}
	}
	return nil
}

func checkFit(req Request, nodes []bus.NodeReport) error {
	platform, err := Platform(nodes)
	if err != nil {
		return err
	}
	if err := program.Check(req.Program, platform); err != nil {
		return err
	}
	master, err := sizing.Master(req.Settings, req.Mode, nodes)
	if err != nil {
		return err
	}
	_, err = sizing.Executors(req.Settings, master, nodes)
	return err
}

// Platform returns the GOOS/GOARCH that the running nodes share. While there is none, it assumes that
// those to come are like this machine.
func Platform(nodes []bus.NodeReport) (string, error) {
	seen := map[string]bool{}
	for _, node := range nodes {
		if node.State == bus.NodeRunning {
			seen[node.Platform] = true
		}
	}
	switch platforms := slices.Sorted(maps.Keys(seen)); len(platforms) {
	case 0:
		return program.HostPlatform, nil
	case 1:
		return platforms[0], nil
	default:
		return "", fmt.Errorf("the nodes run on %s, and one binary cannot run on them all; give each platform a cluster of its own",
			strings.Join(platforms, " and "))
	}
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "" // a container image may have no entry for its user
}
