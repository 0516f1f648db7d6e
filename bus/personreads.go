package bus

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
)

// errCodeForbidden is Wick's own, and above all of JetStream's.
const errCodeForbidden jetstream.ErrorCode = 40300

// ReadCheck says why a person may not read what is stored of an application, or with no application, the audit stream.
type ReadCheck func(ctx context.Context, from wire.CredentialID, app wire.AppID) error

// ServeReads passes on the three calls to JetStream's API by which a person's connection reads a stream. Each is
// built afresh from the few fields that a reader needs, so nothing else in it reaches JetStream.
func (c *Conn) ServeReads(check ReadCheck) (*Subscription, error) {
	return c.listenToPeople(personAPI+">", func(ctx context.Context, from wire.CredentialID, msg *nats.Msg) {
		call, subject, body, err := narrowRead(strings.TrimPrefix(msg.Subject, personAPI), msg.Data)
		if err == nil && subject != "" {
			err = checkRead(ctx, from, subject, check)
		}
		if err != nil {
			refuseAsJetStream(msg, err)
			return
		}
		try, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		if answer, err := c.nats.RequestWithContext(try, ownAPI+call, body); err == nil {
			_ = msg.Respond(answer.Data) // with no answer, the reader asks again
		}
	})
}

var errNotARead = wire.Errorf(wire.CodeForbidden, "a person's credentials reach only the logs, events and replays of one application at a time")

// narrowRead returns the call to make in place of one that a person asked for, and the subject that it reads.
func narrowRead(asked string, data []byte) (call, subject string, body []byte, err error) {
	var req struct {
		Last   string `json:"last_by_subj"`
		Config struct {
			Name   string `json:"name"`
			Filter string `json:"filter_subject"`
			Start  uint64 `json:"opt_start_seq"`
		} `json:"config"`
	}
	if len(data) > 0 && json.Unmarshal(data, &req) != nil {
		return "", "", nil, errNotARead
	}
	for _, stream := range readableStreams {
		create := "CONSUMER.CREATE." + stream + "." + req.Config.Name
		switch {
		case asked == "STREAM.INFO."+stream:
			return asked, "", nil, nil
		case asked == "STREAM.MSG.GET."+stream && req.Last != "":
			body, err = json.Marshal(map[string]string{"last_by_subj": req.Last})
			return asked, req.Last, body, err
		case strings.HasPrefix(asked, create+".") && req.Config.Filter != "" && wire.ValidateID("consumer", req.Config.Name) == nil:
			body, err = json.Marshal(struct {
				Stream string                   `json:"stream_name"`
				Config jetstream.ConsumerConfig `json:"config"`
				Action string                   `json:"action"`
			}{stream, readerConfig(req.Config.Name, req.Config.Filter, req.Config.Start), "create"})
			return create, req.Config.Filter, body, err
		}
	}
	return "", "", nil, errNotARead
}

func checkRead(ctx context.Context, from wire.CredentialID, subject string, check ReadCheck) error {
	app, ok := wire.AppOfSubject(subject)
	if ok && app.Validate() == nil {
		return check(ctx, from, app)
	}
	if strings.HasPrefix(subject, wire.Root+"audit.") {
		return check(ctx, from, "")
	}
	return errNotARead
}

// refuseAsJetStream answers in the form that the client of JetStream's API expects. Trouble that may pass gets no answer.
func refuseAsJetStream(msg *nats.Msg, err error) {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, wire.CodeForbidden) || errors.Is(err, wire.CodeUnauthorized) {
		refusal, ok = &jetstream.APIError{Code: http.StatusForbidden, ErrorCode: errCodeForbidden, Description: err.Error()}, true
	}
	if ok {
		data, _ := json.Marshal(map[string]*jetstream.APIError{"error": refusal}) // numbers and a string
		_ = msg.Respond(data)
	}
}

// unwrapForbidden undoes [refuseAsJetStream].
func unwrapForbidden(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == errCodeForbidden {
		return &wire.Error{Code: wire.CodeForbidden, Message: refusal.Description}
	}
	return err
}
