package submit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/program"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/sizing"
	"github.com/wick/wick/internal/config/timezone"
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

const acknowledgementGrace = 2 * time.Second

// Request describes an application.
type Request struct {
	Program  string // a binary on this machine
	Args     []string
	Mode     wire.DeployMode
	Settings settings.Settings
	Env      map[string]string // for the driver and the workers
}

// Submit checks that the cluster can run the application, uploads its program and files, and returns
// once the submit event is stored. It returns an id with its error if the event may have been stored all the same.
func Submit(ctx context.Context, conn *bus.Conn, req Request) (wire.AppID, error) {
	if err := CheckText(req.Args, req.Env); err != nil {
		return "", err
	}
	env := map[string]string{}
	maps.Copy(env, req.Env)
	if err := timezone.Attach(env); err != nil {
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
	app, err := Ask(ctx, conn, wire.NewAppRoute, wire.Empty{})
	if err != nil {
		return "", err
	}
	if err := checkFit(req, app.Nodes); err != nil {
		return "", err
	}
	event := wire.Submission{
		Version:    wire.Version,
		ID:         app.ID,
		Name:       settings.AppName.Get(req.Settings),
		User:       UserName(),
		DeployMode: req.Mode,
		Args:       req.Args,
		Settings:   req.Settings,
		Env:        env,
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
	return publish(ctx, conn, event)
}

func publish(ctx context.Context, conn *bus.Conn, event wire.Submission) (wire.AppID, error) {
	secrets, err := TakeSecrets(&event)
	if secrets != nil {
		err = conn.PutSecrets(ctx, event.ID, secrets)
	}
	if err != nil {
		return "", fmt.Errorf("store the variables and settings: %w", err)
	}
	// Staged files stay after a failure here, until they expire: the event may have been stored.
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	// An event on its way cannot be called back, so it gets a moment to be acknowledged.
	storing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(acknowledgementGrace, giveUp) })()
	switch err := conn.Submit(storing, event); {
	case errors.Is(err, wire.CodeInvalid), errors.Is(err, wire.CodeForbidden), errors.Is(err, wire.CodeUnauthorized):
		return "", fmt.Errorf("submit %s: %w", event.ID, err)
	case err != nil:
		return event.ID, fmt.Errorf("%s may or may not have been submitted, which `natsctl apps` will show: %w", event.ID, err)
	}
	return event.ID, nil
}

// CheckText refuses arguments and variables that JSON would silently alter.
func CheckText(args []string, env map[string]string) error {
	for _, arg := range args {
		if !utf8.ValidString(arg) {
			return fmt.Errorf("the argument %q is not valid UTF-8, and cannot travel unchanged", arg)
		}
	}
	for name, value := range env {
		if !utf8.ValidString(name + "=" + value) {
			return fmt.Errorf("the variable %q is not valid UTF-8, and cannot travel unchanged", name)
		}
	}
	return nil
}

func checkFit(req Request, nodes []wire.NodeReport) error {
	scope := sizing.ScopeOf(req.Settings)
	if nodes = scope.Among(nodes); scope.Confined() && len(nodes) == 0 {
		return fmt.Errorf("no wick-k8s offers %v to this cluster; start one, or see `natsctl nodes`", scope)
	}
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
func Platform(nodes []wire.NodeReport) (string, error) {
	seen := map[string]bool{}
	for _, node := range nodes {
		if node.State == wire.NodeRunning {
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

// UserName is that of this process's user, or "".
func UserName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "" // a container image may have no entry for its user
}
