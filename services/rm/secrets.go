package rm

import (
	"context"
	"errors"
	"log/slog"
	"maps"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
)

// takeSecrets does for an event from any NATS client what Wick's own clients do before they send one.
func takeSecrets(event *bus.SubmissionEvent) (secrets map[string]string) {
	normal, _, err := settings.Normalize(event.Settings)
	if event.Err != nil || err != nil { // the scheduler refuses it, and keeps none of it
		return nil
	}
	event.Settings = normal
	secrets, event.Err = submit.TakeSecrets(&event.Submission)
	return secrets
}

// stage queues the write ahead of the application's record, for which its first container waits.
func (s *server) stage(id wire.AppID, secrets map[string]string) {
	s.writes.add("secrets of "+string(id), func(ctx context.Context) error {
		staged, err := s.conn.Secrets(ctx, id)
		if err == nil || errors.Is(err, wire.CodeNotFound) {
			maps.Copy(secrets, staged)
			err = s.conn.PutSecrets(ctx, id, secrets)
		}
		if err != nil && !errors.Is(err, bus.ErrNoAnswer) { // a full stream must not end this leader's term
			slog.Error("cannot store an application's variables, so it will fail", "id", id, "error", err)
			return nil
		}
		return err
	})
}
