package bus

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// State holds the ResourceManager's records. A key is made of letters, digits and "-_./="; a record
// is under 1 MiB and is kept for a year after it was last put.
type State struct {
	conn   *Conn
	bucket jetstream.KeyValue
}

// OpenState opens the bucket that [Conn.Provision] made.
func (c *Conn) OpenState(ctx context.Context) (*State, error) {
	bucket, err := c.js.KeyValue(ctx, stateBucket)
	if err != nil {
		return nil, explainMissing(stateBucket, err)
	}
	return &State{conn: c, bucket: bucket}, nil
}

// Put returns once the record is on disk.
func (s *State) Put(ctx context.Context, key string, record []byte) error {
	if _, err := s.bucket.Put(ctx, key, record); err != nil {
		return fmt.Errorf("save the record %q: %w", key, err)
	}
	return nil
}

// Delete removes a record, if there is one.
func (s *State) Delete(ctx context.Context, key string) error {
	if err := s.bucket.Delete(ctx, key); err != nil {
		return fmt.Errorf("delete the record %q: %w", key, err)
	}
	return nil
}

// All returns every record by its key.
func (s *State) All(ctx context.Context) (map[string][]byte, error) {
	const prefix = "$KV." + stateBucket + "."
	records := map[string][]byte{}
	err := s.conn.read(ctx, "KV_"+stateBucket, prefix+">", nil, func(msg jetstream.Msg) error {
		key := strings.TrimPrefix(msg.Subject(), prefix)
		if msg.Headers().Get("KV-Operation") == "" {
			records[key] = msg.Data()
		} else { // deleted or purged
			delete(records, key)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}
