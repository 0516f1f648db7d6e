package bus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Notes is what one attempt of an application leaves for the next. Notes are kept, and removed, with
// the application's staged files.
type Notes struct {
	conn *Conn
	app  AppID
}

// Notes returns those of an application.
func (c *Conn) Notes(app AppID) Notes { return Notes{c, app} }

func (n Notes) name(key string) string {
	return fmt.Sprintf("%s%s/note-%x", stagedPrefix, n.app, sha256.Sum256([]byte(key)))
}

// Put replaces the note under a key, which may be any text. It waits up to 15 minutes for NATS.
func (n Notes) Put(ctx context.Context, key string, note []byte) error {
	ctx, cancel := context.WithTimeout(ctx, maxOutage)
	defer cancel()
	_, err := insist(ctx, func(try context.Context) (*jetstream.ObjectInfo, error) {
		store, err := n.conn.objects(try)
		if err != nil {
			return nil, err
		}
		return store.PutBytes(try, n.name(key), note)
	})
	return err
}

// Get returns nothing if there is no such note.
func (n Notes) Get(ctx context.Context, key string) ([]byte, error) {
	var note bytes.Buffer
	err := n.conn.GetObject(ctx, n.name(key), &note)
	if errors.Is(err, CodeNotFound) {
		return nil, nil
	}
	return note.Bytes(), err
}
