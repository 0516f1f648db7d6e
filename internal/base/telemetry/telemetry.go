// Package telemetry exports a process's spans over OTLP, as the standard OTEL_* variables direct.
// With no endpoint set it starts nothing. A collector that is down costs spans, and nothing else.
// The package also puts trace ids into log lines.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

const (
	scope = "github.com/wick/wick"
	// batchDelay is short because a container may be killed soon after it has caused a span elsewhere.
	batchDelay = 100 * time.Millisecond
	// queuedSpans bounds the spans that wait for export. Any more are dropped.
	queuedSpans = 1 << 15
)

// Provider is a process's source of spans. A nil or zero Provider records nothing.
type Provider struct {
	sdk    *sdktrace.TracerProvider
	tracer trace.Tracer
	client *watchedClient
	others *Forwarder
}

// Start installs the W3C propagator and, if an OTLP endpoint is set, starts exporting as service,
// whatever OTEL_SERVICE_NAME says. Only then does it set the global tracer provider. It does not
// wait for the collector, so its only errors are those of the variables.
func Start(ctx context.Context, service string) (*Provider, error) {
	otel.SetTextMapPropagator(propagation.TraceContext{})
	if otlpVariable("ENDPOINT") == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") ||
		os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return &Provider{}, nil
	}
	var once sync.Once
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		once.Do(func() { slog.Warn("spans are being lost; this is reported only once", "error", err) })
	}))
	transport, err := newClient()
	if err != nil {
		return nil, err
	}
	client := &watchedClient{Client: transport}
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, err
	}
	client.probe()
	var batching []sdktrace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_SCHEDULE_DELAY") == "" {
		batching = append(batching, sdktrace.WithBatchTimeout(batchDelay))
	}
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batching = append(batching, sdktrace.WithMaxQueueSize(queuedSpans))
	}
	host, _ := os.Hostname() // spans are of use without it
	sdk := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter, batching...),
		// The SDK lays this over the attributes of the environment.
		sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.name", service), attribute.String("host.name", host), attribute.Int("process.pid", os.Getpid()))),
	)
	otel.SetTracerProvider(sdk)
	return &Provider{sdk: sdk, tracer: sdk.Tracer(scope), client: client, others: newForwarder(transport)}, nil
}

// newClient makes one that does not retry, since retries would hold up every exit while
// the collector is down.
func newClient() (otlptrace.Client, error) {
	switch protocol := otlpVariable("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.NewClient(otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false})), nil
	case "grpc":
		return otlptracegrpc.NewClient(otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: false})), nil
	default:
		return nil, fmt.Errorf("OTLP protocol %q is not supported: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or grpc", protocol)
	}
}

func otlpVariable(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// Enabled reports whether spans are exported.
func (p *Provider) Enabled() bool { return p != nil && p.sdk != nil }

// Tracer returns the process's tracer. When nothing is exported, its spans pass their parent's
// context on, so the trace stays whole around this process.
func (p *Provider) Tracer() trace.Tracer {
	if !p.Enabled() {
		return noop.Tracer{}
	}
	return p.tracer
}

// Flush exports the spans that have ended. It takes at most a second, and goes ahead even if ctx
// is cancelled, which is when a process most needs it.
func (p *Provider) Flush(ctx context.Context) {
	if p.Enabled() {
		p.bounded(context.WithoutCancel(ctx), p.sdk.ForceFlush)
	}
}

// Close flushes and stops exporting. It takes at most a second.
func (p *Provider) Close() {
	if p.Enabled() {
		p.bounded(context.Background(), func(ctx context.Context) error {
			p.others.drain(ctx)
			return p.sdk.Shutdown(ctx)
		})
	}
}

func (p *Provider) bounded(ctx context.Context, flush func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, p.client.patience())
	defer cancel()
	if err := flush(ctx); err != nil {
		otel.Handle(err)
	}
}

const traceParentKey = "traceparent"

// TraceParent returns the W3C traceparent of ctx's span, or "" if it has none.
func TraceParent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceParentKey]
}

// WithTraceParent makes the span that traceParent names the parent of those started from the
// result. An empty or malformed one changes nothing.
func WithTraceParent(ctx context.Context, traceParent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParentKey: traceParent})
}
