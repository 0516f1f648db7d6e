package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const maxLogChunk = 256 << 10

// LogQuery selects an application's logs. An empty Container or Output means all of them.
type LogQuery struct {
	App       AppID
	Container ContainerID
	Output    Output
}

// LogChunk is a piece of one output, which need not end with a line.
type LogChunk struct {
	Container ContainerID
	Output    Output
	Data      []byte
}

func (o Output) validate() error {
	if o != Stdout && o != Stderr {
		return Errorf(CodeInvalid, "%.40q is not an output: use %s or %s", o, Stdout, Stderr)
	}
	return nil
}

// AppendLog returns once data is stored, in messages of up to 256 KiB. While NATS is away it tries
// until ctx's deadline or, if it has none, for 30 s, and stores nothing twice. It does not keep data.
func (c *Conn) AppendLog(ctx context.Context, app AppID, container ContainerID, out Output, data []byte) error {
	if err := errors.Join(app.Validate(), container.Validate(), out.validate()); err != nil {
		return err
	}
	limit := failoverPatience
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline)
	}
	for chunk := range slices.Chunk(data, maxLogChunk) {
		msg := &nats.Msg{Subject: app.LogSubject(container, out), Header: traceHeader(ctx), Data: chunk}
		patience, cancel := context.WithTimeout(ctx, limit)
		err := c.store(patience, msg, rand.Text())
		cancel()
		if err != nil {
			return fmt.Errorf("store the %s of %s: %w", out, container, err)
		}
	}
	return nil
}

// ReadLogs visits chunks in the order in which they were stored. With a nil until it reads what is
// there. Otherwise it follows until that closes, and then reads what is left.
func (c *Conn) ReadLogs(ctx context.Context, q LogQuery, until <-chan struct{}, visit func(LogChunk) error) error {
	err := q.App.Validate()
	if q.Container != "" {
		err = errors.Join(err, q.Container.Validate())
	}
	if q.Output != "" {
		err = errors.Join(err, q.Output.validate())
	}
	if err != nil {
		return err
	}
	subject := q.App.LogSubject(cmp.Or(q.Container, "*"), cmp.Or(q.Output, "*"))
	return c.read(ctx, logStream, subject, until, func(msg jetstream.Msg) error {
		container, out, _ := strings.Cut(strings.TrimPrefix(msg.Subject(), q.App.subject("logs.")), ".")
		chunk := LogChunk{Container: ContainerID(container), Output: Output(out), Data: msg.Data()}
		if chunk.Container.Validate() != nil || chunk.Output.validate() != nil {
			return nil // no node wrote it
		}
		return visit(chunk)
	})
}
