package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/engine/scheduler"
)

type stageAttempt struct{ stage, attempt int }

type stageSpan struct {
	*telemetry.Long
	job  int
	work wire.TaskMetrics // of the tasks that have succeeded
}

// traceJob starts a job's span: under the caller's, or else under the session's.
func (l *loop) traceJob(j *job) {
	s := l.session
	ctx := j.ctx
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, s.trace)
	}
	attrs := []attribute.KeyValue{telemetry.AppID.String(string(s.app.ID)), telemetry.AppName.String(s.info.Name), telemetry.JobID.Int(int(j.id))}
	if j.info.Group != "" {
		attrs = append(attrs, attribute.String("wick.job.group", j.info.Group))
	}
	j.span = s.tel.StartLong(ctx, fmt.Sprint("job ", j.id), j.info.Name+" at "+j.info.CallSite, attrs...)
}

// traceEvent follows stages and tasks by the scheduler's listener events.
func (l *loop) traceEvent(e wire.Event) {
	switch exporting := l.session.tel.Enabled(); {
	case e.Type == wire.StageSubmitted:
		l.startStageSpan(e.Stage)
	case e.Type == wire.StageCompleted:
		l.endStageSpan(e.Stage)
	case e.Type == wire.TaskStart && exporting:
		l.running[e.Task.ID] = time.Now()
	case e.Type == wire.TaskEnd && exporting:
		l.traceTaskEnd(e.Task)
	}
}

func (l *loop) startStageSpan(info *wire.StageInfo) {
	s := l.session
	ctx := trace.ContextWithSpanContext(context.Background(), s.trace)
	if j := l.jobs[scheduler.JobID(info.Job)]; j != nil {
		ctx = j.span.Context()
	}
	name := fmt.Sprint("stage ", info.ID)
	if info.Attempt > 0 {
		name += fmt.Sprintf(" (retry %d)", info.Attempt)
	}
	attrs := []attribute.KeyValue{
		telemetry.AppID.String(string(s.app.ID)), telemetry.JobID.Int(info.Job), telemetry.StageID.Int(info.ID),
		telemetry.StageAttempt.Int(info.Attempt), attribute.Int("wick.stage.tasks", info.Tasks),
	}
	var decisions []string
	for _, op := range info.Operators {
		if op.Decision != "" {
			decisions = append(decisions, fmt.Sprintf("%s at %s: %s", op.Name, op.CallSite, op.Decision))
		}
	}
	if decisions != nil {
		attrs = append(attrs, attribute.String("wick.stage.decisions", strings.Join(decisions, "\n")))
	}
	l.stages[stageAttempt{info.ID, info.Attempt}] = &stageSpan{job: info.Job, Long: s.tel.StartLong(ctx, name, info.Name, attrs...)}
}

func (l *loop) endStageSpan(info *wire.StageInfo) {
	key := stageAttempt{info.ID, info.Attempt}
	span := l.stages[key]
	if span == nil {
		return
	}
	delete(l.stages, key)
	var err error
	if info.Error != "" {
		err = errors.New(info.Error)
	}
	span.End(err, telemetry.OfWork(&span.work)...)
}

// traceTaskEnd counts a task's work towards its stage. It also makes the span of a task whose worker was lost.
func (l *loop) traceTaskEnd(t *wire.TaskInfo) {
	started := l.running[t.ID]
	delete(l.running, t.ID)
	stage := l.stages[stageAttempt{t.Stage, t.StageAttempt}]
	switch reason := scheduler.EndReason(t.Reason); {
	case stage == nil:
	case reason == scheduler.Success:
		stage.add(t.Metrics)
	case reason == scheduler.WorkerGone:
		_, span := l.session.tel.Tracer().Start(stage.Context(), telemetry.TaskName(t.Partition, t.Attempt), trace.WithTimestamp(started),
			trace.WithAttributes(append(telemetry.OfTask(l.session.app.ID, stage.job, *t), telemetry.TaskOutcome.String(t.Reason))...))
		telemetry.Fail(span, t.Reason, t.Error, "")
		span.End()
	}
}

func (s *stageSpan) add(m *wire.TaskMetrics) {
	w := &s.work
	w.InputRecords += m.InputRecords
	w.InputBytes += m.InputBytes
	w.OutputRecords += m.OutputRecords
	w.OutputBytes += m.OutputBytes
	w.ShuffleReadRecords += m.ShuffleReadRecords
	w.ShuffleReadLocalBytes += m.ShuffleReadLocalBytes
	w.ShuffleReadPeerBytes += m.ShuffleReadPeerBytes
	w.FetchWait += m.FetchWait
	w.ShuffleWriteRecords += m.ShuffleWriteRecords
	w.ShuffleWriteBytes += m.ShuffleWriteBytes
	w.SpillBytes += m.SpillBytes
	w.ResultBytes += m.ResultBytes
}

func (l *loop) stageTraceParent(set *scheduler.StageAttempt) string {
	if span := l.stages[stageAttempt{int(set.Stage), set.Attempt}]; span != nil {
		return telemetry.TraceParent(span.Context())
	}
	return ""
}
