package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
)

const (
	registerTry      = time.Second
	registerMinPause = 5 * time.Millisecond
	registerMaxPause = 250 * time.Millisecond
)

// register repeats the request until the driver accepts or refuses it, or timeout has passed.
func register(ctx context.Context, conn *bus.Conn, tracer trace.Tracer, c bus.Container, instance uint64, timeout time.Duration) (_ bus.RegisteredExecutor, err error) {
	ctx, span := tracer.Start(ctx, "register executor", trace.WithAttributes(
		attribute.String("wick.app.id", string(c.App)),
		attribute.Int("wick.executor", int(c.Executor)),
		attribute.String("wick.container", string(c.ID)),
	))
	defer func() {
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	driver := c.Attempt
	if c.Submission.DeployMode == bus.ClientMode {
		driver = 0
	}
	request := bus.RegisterExecutor{
		Executor: c.Executor, Instance: instance, Container: c.ID,
		Node: c.Node.ID, Rack: c.Node.Rack, Resources: c.Resources, BlockAddress: c.BlockAddress,
	}
	for pause := registerMinPause; ; pause = min(2*pause, registerMaxPause) {
		try, cancel := context.WithTimeout(ctx, registerTry)
		accepted, err := c.App.RegisterExecutorRoute(driver).Call(try, conn, request)
		cancel()
		if _, refused := errors.AsType[*bus.Error](err); refused {
			return accepted, fmt.Errorf("the driver refused executor %d: %w", c.Executor, err)
		}
		if !errors.Is(err, bus.ErrNoAnswer) || !sleep(ctx, pause) {
			return accepted, err
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
