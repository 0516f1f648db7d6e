package rm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/services/rm/scheduler"
)

// The keys of the state bucket. Each value is the JSON of a record.
const (
	clusterKey    = "cluster"
	peopleKey     = "people"
	nodeKeyPrefix = "node."
	appKeyPrefix  = "app."
)

type record interface {
	scheduler.ClusterRecord | scheduler.NodeRecord | scheduler.AppRecord | peopleRecord
}

func put[R record](ctx context.Context, state *bus.State, key string, r R) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return state.Put(ctx, key, data)
}

// decodeSnapshot refuses a record that it cannot read rather than go on without it, since that could
// repeat an id or lose an application. It leaves alone a kind of key that it does not know.
func decodeSnapshot(records map[string][]byte) (snapshot scheduler.Snapshot, err error) {
	for _, key := range slices.Sorted(maps.Keys(records)) {
		switch data := records[key]; {
		case key == clusterKey:
			snapshot.Cluster = new(scheduler.ClusterRecord)
			err = decode(data, snapshot.Cluster)
		case strings.HasPrefix(key, nodeKeyPrefix):
			var r scheduler.NodeRecord
			if err = decode(data, &r); err == nil && key != nodeKeyPrefix+string(r.Node.ID) {
				err = errDamaged
			}
			snapshot.Nodes = append(snapshot.Nodes, r)
		case strings.HasPrefix(key, appKeyPrefix):
			var r scheduler.AppRecord
			if err = decode(data, &r); err == nil && (key != appKeyPrefix+string(r.ID) || !r.Whole()) {
				err = errDamaged
			}
			snapshot.Apps = append(snapshot.Apps, r)
		}
		if err != nil {
			return snapshot, unrecoverable(key, err)
		}
	}
	return snapshot, nil
}

func decodePeople(records map[string][]byte) (people peopleRecord, err error) {
	data, stored := records[peopleKey]
	if !stored {
		return newPeopleRecord(), nil
	}
	if err = decode(data, &people); err == nil && len(people.TokenKey) == 0 {
		err = errDamaged
	}
	if err != nil {
		return people, unrecoverable(peopleKey, err)
	}
	return people, nil
}

func unrecoverable(key string, err error) error {
	return fmt.Errorf("cannot recover the record %q of the ResourceManager's JetStream bucket: %w", key, err)
}

var errDamaged = errors.New("it is damaged; restore it, or delete that key to go on without it")

func decode[R record](data []byte, r *R) error {
	// The version is read first, since a later one may have given a field another type.
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil || header.Version < 1 {
		return errDamaged
	}
	if header.Version > scheduler.RecordVersion {
		return fmt.Errorf("it has version %d, and this wick-rm reads up to version %d; run the newer wick-rm that wrote it",
			header.Version, scheduler.RecordVersion)
	}
	if err := json.Unmarshal(data, r); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
