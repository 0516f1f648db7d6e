package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
)

// The staged stream holds small things for a live application, one message under each name:
//
//	holder           JSON: the version, and the credential of the person who was given the id
//	secrets          JSON: the version, and the values of the variables that are hidden
//	note.KEY         JSON: the version, the write that made the note, its pieces, and the first of them
//	note.KEY.WRITE.N the bytes of a further piece
const (
	holderName  = "holder"
	secretsName = "secrets"
	notePiece   = 384 << 10 // leaves room for base64, twice
)

// Staged returns nothing if the application has no message of that name. An application, which may not
// read streams, has the ResourceManager do this through its [wire.StagedRoute].
func (c *Conn) Staged(ctx context.Context, app wire.AppID, ref wire.StagedRef) ([]byte, error) {
	msg, _, err := c.lastStaged(ctx, app, ref.Name)
	if msg == nil {
		return nil, err
	}
	return msg.Data, nil
}

func (c *Conn) lastStaged(ctx context.Context, app wire.AppID, name string) (*jetstream.RawStreamMsg, jetstream.Stream, error) {
	subject := app.StagedSubject(name)
	if app.Validate() != nil || !stateKeyForm.MatchString(name) {
		return nil, nil, wire.Errorf(wire.CodeInvalid, "%.300q cannot hold a staged message", subject)
	}
	stream, err := c.stream(ctx, stagedStream)
	if err != nil {
		return nil, nil, explainMissing(stagedStream, err)
	}
	msg, err := lastMessage(ctx, stream, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	return msg, stream, err
}

// readStaged takes whichever way the connection may. Through the ResourceManager it waits up to 15 minutes.
func (c *Conn) readStaged(ctx context.Context, app wire.AppID, name string) ([]byte, error) {
	if c.Credentials().App == "" {
		return c.Staged(ctx, app, wire.StagedRef{Name: name})
	}
	return callPatiently(ctx, c, wire.StagedRoute(app), wire.StagedRef{Name: name})
}

func (c *Conn) putStaged(ctx context.Context, app wire.AppID, name string, data []byte) error {
	if err := app.Validate(); err != nil {
		return err
	}
	return c.store(ctx, &nats.Msg{Subject: app.StagedSubject(name), Data: data}, rand.Text())
}

// removeStagedMessages overwrites the secrets on the server's disk, where a purge would leave them.
func (c *Conn) removeStagedMessages(ctx context.Context, app wire.AppID) error {
	secrets, stream, err := c.lastStaged(ctx, app, secretsName)
	if err != nil {
		return err
	}
	if secrets != nil {
		err = stream.SecureDeleteMsg(ctx, secrets.Sequence)
	}
	return errors.Join(err, stream.Purge(ctx, jetstream.WithPurgeSubject(app.StagedSubject(">"))))
}

type storedHolder struct {
	Version    int               `json:"version"`
	Credential wire.CredentialID `json:"credential"`
}

// Reserve records that an id was given to a person, until [Conn.RemoveStaged].
func (c *Conn) Reserve(ctx context.Context, app wire.AppID, to wire.CredentialID) error {
	data, _ := json.Marshal(storedHolder{wire.Version, to}) // a number and a string
	ctx, cancel := context.WithTimeout(ctx, failoverPatience)
	defer cancel()
	return c.putStaged(ctx, app, holderName, data)
}

// ReservedFor returns what [Conn.Reserve] recorded, or nothing. An application that runs can change it.
func (c *Conn) ReservedFor(ctx context.Context, app wire.AppID) (wire.CredentialID, error) {
	data, err := c.Staged(ctx, app, wire.StagedRef{Name: holderName})
	var stored storedHolder
	if json.Unmarshal(data, &stored) != nil || stored.Version != wire.Version {
		return "", err
	}
	return stored.Credential, nil
}

type storedSecrets struct {
	Version int               `json:"version"`
	Env     map[string]string `json:"env"`
}

// PutSecrets stores the values of an application's hidden variables, until [Conn.RemoveStaged]. So they are
// in no submit event, record or order.
func (c *Conn) PutSecrets(ctx context.Context, app wire.AppID, env map[string]string) error {
	data, err := json.Marshal(storedSecrets{wire.Version, env})
	if err == nil {
		err = checkSubmissionSize(data)
	}
	if err != nil {
		return err
	}
	if c.mediated() {
		_, err := callManager(ctx, c, wire.SecretsRoute, wire.Secrets{App: app, Env: env})
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, failoverPatience)
	defer cancel()
	return c.putStaged(ctx, app, secretsName, data)
}

// Secrets returns what [Conn.PutSecrets] stored.
func (c *Conn) Secrets(ctx context.Context, app wire.AppID) (map[string]string, error) {
	data, err := c.readStaged(ctx, app, secretsName)
	if err != nil {
		return nil, err
	}
	var stored storedSecrets
	if json.Unmarshal(data, &stored) != nil || stored.Version != wire.Version {
		return nil, wire.Errorf(wire.CodeNotFound, "JetStream no longer has the values that --env passed; submit again")
	}
	return stored.Env, nil
}

// Notes is what one attempt of an application leaves for the next, until [Conn.RemoveStaged].
type Notes struct {
	conn *Conn
	app  wire.AppID
}

// Notes returns those of an application.
func (c *Conn) Notes(app wire.AppID) Notes { return Notes{c, app} }

// noteHead is written last, so a note is there whole or not at all.
type noteHead struct {
	Version int    `json:"version"`
	Write   string `json:"write"`
	Pieces  int    `json:"pieces"`
	First   []byte `json:"first"`
}

func noteName(key string) string { return fmt.Sprintf("note.%x", sha256.Sum256([]byte(key))) }

func (h noteHead) piece(key string, i int) string {
	return strings.Join([]string{noteName(key), h.Write, fmt.Sprint(i)}, ".")
}

// Put replaces the note under a key, which may be any text. It waits up to 15 minutes for NATS.
func (n Notes) Put(ctx context.Context, key string, note []byte) error {
	ctx, cancel := context.WithTimeout(ctx, maxOutage)
	defer cancel()
	head := noteHead{Version: wire.Version, Write: rand.Text()}
	for piece := range slices.Chunk(note, notePiece) {
		if head.Pieces++; head.Pieces == 1 {
			head.First = piece
		} else if err := n.conn.putStaged(ctx, n.app, head.piece(key, head.Pieces-1), piece); err != nil {
			return err
		}
	}
	data, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return n.conn.putStaged(ctx, n.app, noteName(key), data)
}

// Get returns nothing if there is no such note.
func (n Notes) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := n.conn.readStaged(ctx, n.app, noteName(key))
	if len(data) == 0 {
		return nil, err
	}
	var head noteHead
	if err := json.Unmarshal(data, &head); err != nil || head.Version != wire.Version {
		return nil, fmt.Errorf("an earlier attempt's note on %s is damaged", key)
	}
	note := head.First
	for i := 1; i < head.Pieces; i++ {
		piece, err := n.conn.readStaged(ctx, n.app, head.piece(key, i))
		if err != nil {
			return nil, err
		}
		if len(piece) == 0 {
			return nil, fmt.Errorf("a piece of an earlier attempt's note on %s has expired", key)
		}
		note = append(note, piece...)
	}
	return note, nil
}
