package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
)

// Audit returns once the entry is stored. Entries with one id are stored once, if they come within two minutes.
func (c *Conn) Audit(ctx context.Context, id string, entry wire.AuditEntry) error {
	entry.Version = wire.Version
	subject := wire.AuditSubject(entry.Action, cmp.Or(entry.Target, "cluster"))
	data, err := json.Marshal(entry)
	if err := cmp.Or(err, wire.ValidateSubject(subject)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, failoverPatience)
	defer cancel()
	if err := c.store(ctx, &nats.Msg{Subject: subject, Header: traceHeader(ctx), Data: data}, id); err != nil {
		return fmt.Errorf("record it in %s: %w", auditStream, err)
	}
	return nil
}

// ReadAudit visits every entry, oldest first.
func (c *Conn) ReadAudit(ctx context.Context, visit func(wire.AuditEntry) error) error {
	return c.read(ctx, auditStream, wire.AuditSubject("*", "*"), nil, func(msg jetstream.Msg) error {
		entry, err := decodeAudit(msg.Data())
		if err != nil {
			return err
		}
		return visit(entry)
	})
}

// SubmissionOf returns the entry for an application's submission, which outlasts the ResourceManager's memory of
// it. If there is none, its Action is empty.
func (c *Conn) SubmissionOf(ctx context.Context, app wire.AppID) (entry wire.AuditEntry, err error) {
	stream, err := c.stream(ctx, auditStream)
	if err != nil {
		return entry, explainMissing(auditStream, err)
	}
	switch msg, err := lastMessage(ctx, stream, wire.AuditSubject(wire.Submitted, string(app))); {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return entry, nil
	case err != nil:
		return entry, err
	default:
		return decodeAudit(msg.Data)
	}
}

func decodeAudit(data []byte) (entry wire.AuditEntry, err error) {
	if err = json.Unmarshal(data, &entry); entry.Version > wire.Version {
		return entry, wire.Errorf(wire.CodeRefused, "an entry of %s has version %d, and this Wick reads up to version %d; upgrade it", auditStream, entry.Version, wire.Version)
	}
	if err != nil {
		return entry, fmt.Errorf("an entry of %s is damaged: %w", auditStream, err)
	}
	return entry, nil
}
