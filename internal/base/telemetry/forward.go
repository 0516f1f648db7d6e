package telemetry

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wick/wick/bus/wire"
)

const (
	// MaxForwarded bounds the bytes of one batch, so that it fits a message of the bus in base64.
	MaxForwarded = 512 << 10
	// maxHeld bounds the bytes that wait for the collector, and maxHeldEach one sender's share of them.
	maxHeld, maxHeldEach = 32 << 20, 8 << 20
	// leastCharge is what a small batch counts for, since each holds a goroutine.
	leastCharge = 8 << 10
	maxUploads  = 8 // at a time
)

// Forwarder exports the spans of processes that may not have the collector's credentials. A nil one refuses them.
type Forwarder struct {
	client  otlptrace.Client
	uploads chan struct{}

	mu    sync.Mutex
	held  map[string]int // bytes, by sender
	total int
	empty chan struct{} // closed while total is 0
}

func newForwarder(client otlptrace.Client) *Forwarder {
	f := &Forwarder{client: client, uploads: make(chan struct{}, maxUploads), held: map[string]int{}, empty: make(chan struct{})}
	close(f.empty)
	return f
}

// Forwarder returns nil if the process exports nothing.
func (p *Provider) Forwarder() *Forwarder {
	if !p.Enabled() {
		return nil
	}
	return p.others
}

// Forward takes OTLP's TracesData in protobuf, and does not wait for the collector.
func (f *Forwarder) Forward(sender string, batch []byte) error {
	if f == nil {
		return wire.Errorf(wire.CodeRefused, "wick-rm exports no spans; give it the OTEL_* variables that the nodes have")
	}
	if len(batch) > MaxForwarded {
		return wire.Errorf(wire.CodeInvalid, "a batch of spans may have %d KiB", MaxForwarded>>10)
	}
	charge := max(len(batch), leastCharge)
	if !f.hold(sender, charge) {
		return wire.Errorf(wire.CodeRefused, "the collector takes spans more slowly than they come")
	}
	go func() {
		defer f.release(sender, charge)
		f.uploads <- struct{}{}
		defer func() { <-f.uploads }()
		var spans otlp.TracesData
		if proto.Unmarshal(batch, &spans) != nil {
			return // no container's relay sends such a thing
		}
		if err := f.client.UploadTraces(context.Background(), spans.GetResourceSpans()); err != nil {
			otel.Handle(err)
		}
	}()
	return nil
}

func (f *Forwarder) hold(sender string, bytes int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.total+bytes > maxHeld || f.held[sender]+bytes > maxHeldEach {
		return false
	}
	if f.total == 0 {
		f.empty = make(chan struct{})
	}
	f.total += bytes
	f.held[sender] += bytes
	return true
}

func (f *Forwarder) release(sender string, bytes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held[sender] -= bytes; f.held[sender] == 0 {
		delete(f.held, sender)
	}
	if f.total -= bytes; f.total == 0 {
		close(f.empty)
	}
}

// drain returns once nothing waits for the collector, or ctx has ended.
func (f *Forwarder) drain(ctx context.Context) {
	f.mu.Lock()
	empty := f.empty
	f.mu.Unlock()
	select {
	case <-empty:
	case <-ctx.Done():
	}
}
