package driver

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/telemetry"
)

type stageAttempt struct{ stage, attempt int }

// traceJob starts a job's span: under the caller's, or else under the session's.
func (l *loop) traceJob(j *job) {
	s := l.session
	ctx := j.ctx
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, s.trace)
	}
	_, j.span = s.tel.Tracer().Start(ctx, fmt.Sprintf("job %d: %s at %s", j.id, j.info.Name, j.info.CallSite), trace.WithAttributes(
		attribute.String("wick.app.id", string(s.app.ID)),
		attribute.String("wick.app.name", s.info.Name),
		attribute.Int("wick.job.id", int(j.id)),
		attribute.String("wick.job.group", j.info.Group),
	))
}

// traceStage starts or ends a stage attempt's span, if that is what the event reports.
func (l *loop) traceStage(e bus.Event) {
	if e.Stage == nil {
		return
	}
	key := stageAttempt{e.Stage.ID, e.Stage.Attempt}
	if e.Type == bus.StageCompleted {
		if span := l.stages[key]; span != nil {
			delete(l.stages, key)
			var err error
			if e.Stage.Error != "" {
				err = errors.New(e.Stage.Error)
			}
			endSpan(span, err)
		}
		return
	}
	s := l.session
	parent := s.trace
	if j := l.jobs[scheduler.JobID(e.Stage.Job)]; j != nil {
		parent = j.span.SpanContext()
	}
	ctx := trace.ContextWithSpanContext(context.Background(), parent)
	_, l.stages[key] = s.tel.Tracer().Start(ctx, fmt.Sprintf("stage %d.%d: %s", key.stage, key.attempt, e.Stage.Name), trace.WithAttributes(
		attribute.String("wick.app.id", string(s.app.ID)),
		attribute.Int("wick.job.id", e.Stage.Job),
		attribute.Int("wick.stage.id", key.stage),
		attribute.Int("wick.stage.attempt", key.attempt),
		attribute.Int("wick.stage.tasks", e.Stage.Tasks),
	))
}

func (l *loop) stageTraceParent(set *scheduler.StageAttempt) string {
	return telemetry.TraceParent(trace.ContextWithSpan(context.Background(), l.stages[stageAttempt{int(set.Stage), set.Attempt}]))
}

func endSpan(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}
