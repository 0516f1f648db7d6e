package worker

import (
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/internal/telemetry"
)

// A stage of a million tasks must not flood the collector. So beyond its first partitions a task gets a
// span only afterwards, and only if it failed or was slow.
const (
	tracedPartitions = 1000
	slowTask         = time.Second
)

// taskSpan is nil for a task that is not being traced.
type taskSpan = trace.Span

func (s *slot) startSpan() taskSpan {
	if !s.tel.Enabled() {
		return nil
	}
	t := &s.attempt.task
	t.Ctx = telemetry.WithTraceParent(t.Ctx, s.stage.TraceParent)
	if t.Partition >= tracedPartitions {
		return nil
	}
	return s.newSpan()
}

func (s *slot) newSpan() (span taskSpan) {
	a := s.attempt
	a.task.Ctx, span = s.tel.Tracer().Start(a.task.Ctx, fmt.Sprintf("task %d.%d", a.Partition, a.Attempt),
		trace.WithTimestamp(a.started),
		trace.WithAttributes(
			attribute.String("wick.app.id", string(s.cfg.App)),
			attribute.Int("wick.job.id", int(s.stage.Job)),
			attribute.Int("wick.stage.id", int(s.stage.ID)),
			attribute.Int("wick.stage.attempt", s.stage.Attempt),
			attribute.Int64("wick.task.id", int64(a.Task)),
			attribute.Int("wick.task.partition", a.Partition),
			attribute.Int("wick.task.attempt", a.Attempt),
			attribute.String("wick.task.locality", a.Locality),
			attribute.Int("wick.executor.id", int(s.cfg.Executor)),
			attribute.String("wick.node.id", string(s.cfg.Node)),
		))
	return span
}

func (s *slot) endSpan(span taskSpan) {
	m, failure := &s.end.Metrics, s.end.Failure
	if span == nil {
		if !s.tel.Enabled() || s.stage == nil || failure == nil && m.RunTime < slowTask {
			return
		}
		span = s.newSpan()
	}
	span.SetAttributes(
		attribute.Int64("wick.input.records", m.InputRecords),
		attribute.Int64("wick.input.bytes", m.InputBytes),
		attribute.Int64("wick.output.records", m.OutputRecords),
		attribute.Int64("wick.output.bytes", m.OutputBytes),
		attribute.Int64("wick.shuffle.read.bytes", m.ShuffleReadLocalBytes+m.ShuffleReadPeerBytes),
		attribute.Int64("wick.shuffle.write.bytes", m.ShuffleWriteBytes),
		attribute.Int64("wick.spill.bytes", m.SpillBytes),
	)
	if failure != nil {
		span.SetAttributes(attribute.String("error.type", string(s.end.Reason)))
		span.SetStatus(codes.Error, failure.Message)
	}
	span.End()
}
