package submit

import (
	"context"
	"fmt"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/settings"
)

// InPlace is [Submit] for an event whose program is at a path that the nodes can read, as must be the files
// that its settings name. It looks at none of them. A fault of the event's is [bus.CodeInvalid].
func InPlace(ctx context.Context, conn *bus.Conn, event bus.Submission) (_ bus.AppID, err error) {
	if event.Files, err = parseAttachments(event.Settings, event.WorkDir, settings.Files, settings.Archives); err != nil {
		return "", fmt.Errorf("%w: %w", bus.CodeInvalid, err)
	}
	app, err := Ask(ctx, conn, bus.NewAppRoute, bus.Empty{})
	if err != nil {
		return "", err
	}
	event.ID = app.ID
	return publish(ctx, conn, event)
}
