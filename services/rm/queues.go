package rm

import (
	"context"
	"log/slog"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

// readQueues reads the queue file, and remembers a refusal for the reports that follow.
func (s *server) readQueues() (plan queues.Plan, err error) {
	if s.queueFile == "" {
		return queues.Default(), nil
	}
	refusal := ""
	if plan, err = queues.Read(s.queueFile); err != nil {
		refusal = err.Error()
		slog.Error("refused the queue file", "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queueRefusal = refusal
	return plan, err
}

// queuesReport needs the mutex.
func (s *server) queuesReport() wire.QueuesReport {
	report := s.sched.Queues()
	report.File, report.Refusal = s.queueFile, s.queueRefusal
	return report
}

func (s *server) reloadQueues(ctx context.Context, who wire.Person, _ wire.Empty) (report wire.QueuesReport, err error) {
	plan, refusal := s.readQueues()
	err = s.step(func(now time.Time) error {
		switch {
		case s.queueFile == "":
			return wire.Errorf(wire.CodeInvalid, "this cluster has no queue file; name one with `natsctl up --queues FILE`, or in wick-rm's WICK_QUEUES")
		case refusal != nil:
			return wire.Errorf(wire.CodeInvalid, "%v\nThe queues are unchanged.", refusal)
		}
		s.audit(now, wire.AuditEntry{By: who, Action: wire.ReloadedQueues})
		s.sched.SetQueues(now, plan)
		slog.Info("reloaded the queues", "file", s.queueFile)
		report = s.queuesReport()
		return nil
	})
	if err == nil {
		err = s.awaitWrites(ctx)
	}
	return report, err
}
