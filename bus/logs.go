package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
)

const maxLogChunk = 256 << 10

// LogQuery selects an application's logs. An empty Container or Output means all of them.
type LogQuery struct {
	App       wire.AppID
	Container wire.ContainerID
	Output    wire.Output
}

// LogChunk is a piece of one output, which need not end with a line.
type LogChunk struct {
	Container wire.ContainerID
	Output    wire.Output
	Data      []byte
}

// AppendLog returns once data is stored, in messages of up to 256 KiB. While NATS is away it tries
// until ctx's deadline or, if it has none, for 30 s. It does not keep data. offset is where data starts in
// its output, so that the same call within two minutes, from any process, stores nothing twice.
func (c *Conn) AppendLog(ctx context.Context, of wire.ContainerSpec, out wire.Output, offset int64, data []byte) error {
	if err := errors.Join(of.App.Validate(), of.ID.Validate(), out.Validate()); err != nil {
		return err
	}
	limit := failoverPatience
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline)
	}
	for chunk := range slices.Chunk(data, maxLogChunk) {
		msg := &nats.Msg{Subject: of.App.LogSubject(of.ID, out), Header: traceHeader(ctx), Data: chunk}
		patience, cancel := context.WithTimeout(ctx, limit)
		err := c.store(patience, msg, logID(of, out, offset))
		cancel()
		offset += int64(len(chunk))
		if err != nil {
			return fmt.Errorf("store the %s of %s: %w", out, of.ID, err)
		}
	}
	return nil
}

// logID is known only within the application. JetStream drops a repeated id on any subject of the stream, so
// another application could otherwise use it first.
func logID(of wire.ContainerSpec, out wire.Output, offset int64) string {
	return fmt.Sprint(identityOf(of.Credentials.JWT).issuer, of.App, ".", of.ID, ".", out, "@", offset)
}

// ReadLogs visits chunks in the order in which they were stored. With a nil until it reads what is
// there. Otherwise it follows until that closes, and then reads what is left.
func (c *Conn) ReadLogs(ctx context.Context, q LogQuery, until <-chan struct{}, visit func(LogChunk) error) error {
	err := q.App.Validate()
	if q.Container != "" {
		err = errors.Join(err, q.Container.Validate())
	}
	if q.Output != "" {
		err = errors.Join(err, q.Output.Validate())
	}
	if err != nil {
		return err
	}
	subject := q.App.LogSubject(cmp.Or(q.Container, "*"), cmp.Or(q.Output, "*"))
	return c.read(ctx, logStream, subject, until, func(msg jetstream.Msg) error {
		container, out, _ := strings.Cut(strings.TrimPrefix(msg.Subject(), q.App.Subject("logs.")), ".")
		chunk := LogChunk{Container: wire.ContainerID(container), Output: wire.Output(out), Data: msg.Data()}
		if chunk.Container.Validate() != nil || chunk.Output.Validate() != nil {
			return nil // the end of a log, or nothing that a node wrote
		}
		return visit(chunk)
	})
}

// EndLog records that no more of a container's output is to be stored. While NATS is away it tries until ctx ends.
func (c *Conn) EndLog(ctx context.Context, of wire.ContainerSpec, sizes wire.LogSizes) error {
	data, err := json.Marshal(sizes)
	if err := errors.Join(err, of.App.Validate(), of.ID.Validate()); err != nil {
		return err
	}
	msg := &nats.Msg{Subject: of.App.LogEndSubject(of.ID), Header: traceHeader(ctx), Data: data}
	return c.store(ctx, msg, fmt.Sprint(logID(of, "end", sizes.Stdout), "+", sizes.Stderr))
}

// LogEnd returns what [Conn.EndLog] recorded, or [wire.CodeNotFound].
func (c *Conn) LogEnd(ctx context.Context, app wire.AppID, container wire.ContainerID) (sizes wire.LogSizes, err error) {
	if err := errors.Join(app.Validate(), container.Validate()); err != nil {
		return sizes, err
	}
	stream, err := c.stream(ctx, logStream)
	if err != nil {
		return sizes, explainMissing(logStream, err)
	}
	msg, err := lastMessage(ctx, stream, app.LogEndSubject(container))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return sizes, wire.Errorf(wire.CodeNotFound, "the end of the log of %s is not stored", container)
	}
	if err == nil {
		err = json.Unmarshal(msg.Data, &sizes)
	}
	if err != nil {
		return sizes, fmt.Errorf("read the end of the log of %s: %w", container, err)
	}
	return sizes, nil
}
