// Package host holds the steps of a container's life that are the same on a NodeManager and in a pod.
package host

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/secret"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/config/timezone"
	"github.com/wick/wick/internal/node/child"
	"github.com/wick/wick/internal/node/fetch"
)

// TraceLaunch starts the span of a launch, and makes it the parent of the container's own.
func TraceLaunch(ctx context.Context, tracer trace.Tracer, node wire.NodeID, spec *wire.ContainerSpec) (_ context.Context, end func(error)) {
	ctx, span := tracer.Start(ctx, fmt.Sprintf("launch %.20s container", spec.Role), trace.WithAttributes(
		telemetry.AppID.String(string(spec.App)), telemetry.NodeID.String(string(node)),
		telemetry.ContainerID.String(string(spec.ID)), telemetry.ContainerRole.String(string(spec.Role))))
	spec.TraceParent = telemetry.TraceParent(ctx)
	return ctx, func(err error) {
		if ctx.Err() != nil { // it was stopped, as when a short application ends before its last executor starts
			err = nil
		}
		telemetry.End(span, err)
	}
}

// Provision fetches a container's program and files, and puts the hidden variables back among its own.
// They stay in the caches until release is called, which is needed after an error too.
func Provision(ctx context.Context, conn *bus.Conn, c *wire.Container, programs, files *fetch.Cache, workDir string, open Opener) (release func(), err error) {
	var held []func()
	release = func() {
		for _, let := range held {
			let()
		}
	}
	if c.Role == wire.RoleMaster && c.Submission.DeployMode == wire.ClientMode { // it runs no program
		return release, nil
	}
	from := fetch.Guarded{Objects: conn, Open: open}
	path, let, err := programs.Program(ctx, from, c.Submission.Program)
	if err != nil {
		return release, err
	}
	c.Program, held = path, append(held, let)
	for _, f := range c.Submission.Files {
		if let, err = files.Link(ctx, from, f, workDir); err != nil {
			return release, err
		}
		held = append(held, let)
	}
	if len(secret.Names(c.Submission.Env)) == 0 {
		return release, nil
	}
	app, err := conn.ConnectAs(ctx, c.Credentials) // a node may read no secrets of its own accord
	if err != nil {
		return release, err
	}
	defer app.Close()
	secrets, err := app.Secrets(ctx, c.App)
	return release, errors.Join(err, secret.Restore(&c.Submission, secrets))
}

// TakeZone returns the variables that put a container's processes in the submitter's time zone, which it takes
// out of the application's own. It may leave a file in dir.
func TakeZone(c *wire.Container, dir string) ([]string, error) {
	c.Submission.Env = maps.Clone(c.Submission.Env) // the order's are shared
	return timezone.Detach(c.Submission.Env, dir)
}

// FindDaemon returns the path of the binary that plays a role.
func FindDaemon(role wire.ContainerRole) (string, error) {
	if role != wire.RoleMaster && role != wire.RoleExecutor {
		return "", fmt.Errorf("this node does not know the role %.40q; upgrade it", role)
	}
	return child.FindDaemon("wick-" + string(role))
}
