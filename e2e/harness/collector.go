package harness

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlptrace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Span is an exported span. Ids are in hex, and a root's Parent is empty.
type Span struct {
	Trace, ID, Parent string
	Service, Name     string
	Failed            bool
	Message           string // of the failure
	Attributes        map[string]string
}

// Collector keeps the spans that are exported to it.
type Collector struct {
	otlp.UnimplementedTraceServiceServer

	mu    sync.Mutex
	spans []Span
	token string
}

// Collect starts a collector for an OTLP protocol, "grpc" or "http/protobuf", and points later commands at it.
func (s *Sandbox) Collect(protocol string) *Collector {
	s.t.Helper()
	c := &Collector{}
	var endpoint string
	if protocol == "grpc" {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))(s.t)
		server := grpc.NewServer()
		otlp.RegisterTraceServiceServer(server, c)
		go func() { _ = server.Serve(listener) }() // until Stop
		s.t.Cleanup(server.Stop)
		endpoint = "http://" + listener.Addr().String()
	} else {
		server := httptest.NewServer(http.HandlerFunc(c.serveHTTP))
		s.t.Cleanup(server.Close)
		endpoint = server.URL
	}
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
	return c
}

// Demand makes a collector over HTTP refuse spans that lack that Authorization header.
func (c *Collector) Demand(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = token
}

func (c *Collector) serveHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	token := c.token
	c.mu.Unlock()
	if r.Header.Get("Authorization") != token {
		http.Error(w, "not the token", http.StatusUnauthorized)
		return
	}
	var request otlp.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		http.Error(w, "not an export of spans", http.StatusBadRequest)
		return
	}
	c.keep(&request)
}

// Export implements the gRPC service.
func (c *Collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.keep(request)
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *Collector) keep(request *otlp.ExportTraceServiceRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, process := range request.GetResourceSpans() {
		var service string
		for _, attribute := range process.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range process.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				attributes := map[string]string{}
				for _, a := range span.GetAttributes() {
					attributes[a.GetKey()] = cmp.Or(a.GetValue().GetStringValue(), strconv.FormatInt(a.GetValue().GetIntValue(), 10))
				}
				c.spans = append(c.spans, Span{
					Message: span.GetStatus().GetMessage(), Attributes: attributes,
					Trace: hex.EncodeToString(span.GetTraceId()), ID: hex.EncodeToString(span.GetSpanId()),
					Parent: hex.EncodeToString(span.GetParentSpanId()), Service: service, Name: span.GetName(),
					Failed: span.GetStatus().GetCode() == otlptrace.Status_STATUS_CODE_ERROR,
				})
			}
		}
	}
}

// Spans returns all that have arrived.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Await returns the first span whose name starts with prefix and that has the attributes, given as keys and values in turn.
func (c *Collector) Await(t testing.TB, prefix string, attributes ...string) (found Span) {
	t.Helper()
	Eventually(t, fmt.Sprintf("a span %q has %q", prefix, attributes), func() bool {
		return slices.ContainsFunc(c.Spans(), func(span Span) bool {
			for pair := range slices.Chunk(attributes, 2) {
				if span.Attributes[pair[0]] != pair[1] {
					return false
				}
			}
			found = span
			return strings.HasPrefix(span.Name, prefix)
		})
	})
	return found
}
