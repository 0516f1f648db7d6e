package telemetry

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/wick/wick/bus/wire"
)

func TestContainersSeeNoCredentialOfTheCollector(t *testing.T) {
	const open, relayed = "~ENDPOINT=http://c:4318", RelayEnv + "=true"
	for node, want := range map[string]string{
		"PATH=/bin OTEL_TRACES_SAMPLER=x ~PROTOCOL=grpc " + open:  "OTEL_TRACES_SAMPLER=x ~PROTOCOL=grpc " + open,
		"OTEL_TRACES_SAMPLER=x ~PROTOCOL=grpc ~HEADERS=k " + open: "OTEL_TRACES_SAMPLER=x " + relayed,

		"~TRACES_HEADERS=k " + open:                     relayed,
		"~CLIENT_KEY=/k " + open:                        relayed,
		"~ENDPOINT=https://me:pw@c":                     relayed,
		"~TRACES_ENDPOINT=https://c/v1/traces?key=k":    relayed,
		"~TRACES_ENDPOINT=https://c/receiver/k":         relayed,
		"~HEADERS= " + open:                             open,
		"~METRICS_HEADERS=k ~LOGS_CLIENT_KEY=k " + open: open,
		"OTEL_EXPORTER_JAEGER_PASSWORD=k " + open:       open,
		"~HEADERS=k": "",
	} {
		spell := strings.NewReplacer("~", "OTEL_EXPORTER_OTLP_").Replace
		if got := strings.Join(ForContainers(strings.Fields(spell(node))), " "); got != spell(want) {
			t.Errorf("%s: got %s", node, got)
		}
	}
}

// heldClient answers once it is closed.
type heldClient struct {
	otlptrace.Client
	answer chan struct{}
}

func (c heldClient) UploadTraces(context.Context, []*otlp.ResourceSpans) error {
	<-c.answer
	return nil
}

func TestASlowCollectorHoldsABoundedShareOfEachSender(t *testing.T) {
	client := heldClient{answer: make(chan struct{})}
	f := newForwarder(client)
	var taken []int
	for sender := range 5 {
		n := 0
		for f.Forward(fmt.Sprint(sender), nil) == nil {
			n++
		}
		taken = append(taken, n)
	}
	if got := fmt.Sprint(taken); got != "[1024 1024 1024 1024 0]" {
		t.Errorf("it took %s batches", got)
	}
	close(client.answer)
	f.drain(t.Context())
	if err := f.Forward("4", make([]byte, MaxForwarded+1)); !errors.Is(err, wire.CodeInvalid) || len(f.held) != 0 {
		t.Errorf("got %v, and it holds %v", err, f.held)
	}
	if err := (*Provider)(nil).Forwarder().Forward("a", nil); !errors.Is(err, wire.CodeRefused) {
		t.Errorf("with no collector: %v", err)
	}
}
