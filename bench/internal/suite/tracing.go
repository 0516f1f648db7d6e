package suite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wick/wick/bench/internal/engines"
)

const (
	wickUntraced = "wick-untraced"
	wickTraced   = "wick-traced"
)

// maxExportBytes bounds one request to the sink.
const maxExportBytes = 64 << 20

// spanSink is an OTLP/HTTP collector that only counts.
type spanSink struct{ spans atomic.Int64 }

func (k *spanSink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var export otlp.TracesData // encoded as an export request is
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxExportBytes))
	if err == nil {
		err = proto.Unmarshal(body, &export)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			k.spans.Add(int64(len(scope.GetSpans())))
		}
	}
}

func (s *Sitting) tracing(ctx context.Context, jobs []Job) (findings []finding, err error) {
	var sink spanSink
	server := httptest.NewServer(&sink)
	defer server.Close()
	traced := s.Wick
	traced.Collector = server.URL

	type side struct {
		engine string
		opts   engines.WickOptions
	}
	first, second := side{wickUntraced, s.Wick}, side{wickTraced, traced}
	for range s.Repeats {
		for _, side := range []side{first, second} {
			if err := s.onWick(ctx, side.opts, func(e *engines.Engine) {
				for _, job := range jobs {
					s.measure(ctx, e, trial{job: job, engine: side.engine, data: s.Data})
				}
			}); err != nil {
				return nil, err
			}
		}
		first, second = second, first // so that neither always follows the other
	}
	for _, job := range jobs {
		cost := func(of func(run) float64) float64 {
			return 100 * (s.median(row{job.Name, wickTraced}, of)/s.median(row{job.Name, wickUntraced}, of) - 1)
		}
		findings = append(findings, finding{job.Name + ", the cost of tracing",
			fmt.Sprintf("%+.1f%% time, %+.1f%% CPU", cost(timeOf), cost(cpuOf)), "under 5% of the time: " + verdict(5-cost(timeOf))})
	}

	// A cluster of its own, since only one that has stopped has sent every span.
	sink.spans.Store(0)
	err = s.onWick(ctx, traced, func(e *engines.Engine) {
		s.measure(ctx, e, trial{job: jobNamed("tasks-1m"), engine: wickTraced, data: s.Data})
	})
	if err == nil && sink.spans.Load() == 0 {
		err = errors.New("no span reached the collector, so the cost of tracing has not been measured")
	}
	return append(findings, finding{what: "a job of 1,000,000 tasks, traced", measured: fmt.Sprintf("%d spans", sink.spans.Load())}), err
}
