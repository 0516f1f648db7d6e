package launch

import (
	"context"
	"fmt"
	"io"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/build"
	"github.com/wick/wick/internal/settings"
	"github.com/wick/wick/internal/submit"
	"github.com/wick/wick/internal/telemetry"
)

// buildCache is the folder in the home that keeps built programs.
const buildCache = "builds"

// Exit is an end that has been explained to the user already. Its value is the exit code.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Streams are where the driver reads and writes. All that is not its standard output goes to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// launch is one run of a plan.
type launch struct {
	Plan
	Streams
	source build.Source
	args   []string
	// handedOver ends the submit span. Other processes hang their spans on it, so it is exported at
	// once: this process may be killed long before the application ends.
	handedOver func()
}

// Run runs a program, given as for [build.Find], to its end. Cancelling ctx abandons a submission in
// progress and detaches from a cluster-mode application. A client-mode driver gets the signal itself.
func (p Plan) Run(ctx context.Context, program string, args []string, streams Streams) (err error) {
	tel, err := telemetry.Start(ctx, "natsctl")
	if err != nil {
		return err
	}
	defer tel.Close()
	ctx, span := tel.Tracer().Start(ctx, "submit", trace.WithNewRoot(),
		trace.WithAttributes(attribute.String("wick.deploy_mode", string(p.Mode))))
	var flushing sync.WaitGroup
	defer func() {
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
		flushing.Wait()
	}()

	l := launch{Plan: p, Streams: streams, args: args, handedOver: func() {
		span.End()
		flushing.Go(func() { tel.Flush(ctx) })
	}}
	if l.source, err = build.Find(ctx, program); err != nil {
		return err
	}
	attachments, err := submit.Attachments(p.Settings)
	if err != nil {
		return err
	}
	if settings.AppName.Get(p.Settings) == "" {
		p.Settings[settings.AppName.Name()] = l.source.Name
	}
	if p.Mode == bus.ClusterMode {
		return l.runOnCluster(ctx)
	}
	return l.runHere(ctx, attachments)
}
