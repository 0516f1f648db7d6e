package inspect

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/data/jsonl"
	"github.com/wick/wick/internal/engine/graph"
)

// maxWrappers is how many keys may lead to the records.
const maxWrappers = 4

// findRecords returns the keys for files.RecordsIn, if the first file seems to keep its records in an array.
func (r *Report) findRecords() (keys []string, found bool, err error) {
	if r.RecordsIn != nil {
		keys = slices.DeleteFunc(slices.Clone(r.RecordsIn), func(key string) bool { return key == "" })
		return keys, len(keys) > 0, nil
	}
	var head []byte
	err = r.open(r.sampled[0].File, func(_ *graph.Node, content io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(content, jsonl.HeadBytes))
		return err
	})
	text := strings.TrimSpace(string(head))
	first := jsonl.First(text)
	alone := len(first) == len(text)
	if strings.HasPrefix(first, "[") {
		// One short line of other values than objects may as well be a record.
		return nil, alone && (holdsObjects(first) || strings.ContainsAny(first, "\r\n") || len(head) == jsonl.HeadBytes) &&
			jsonl.IsDocument(text, len(head) < jsonl.HeadBytes, true), err
	}
	keys = keysToRecords(first, alone, 0)
	return keys, keys != nil, err
}

func holdsObjects(value string) bool {
	return strings.HasPrefix(value, "[") && strings.HasPrefix(strings.TrimSpace(value[1:]), "{")
}

// keysToRecords finds an array of objects that is all that an object has. If the file has nothing but that object, it
// is enough that the array has several items and is most of it.
func keysToRecords(object string, alone bool, depth int) []string {
	if !strings.HasPrefix(object, "{") || depth == maxWrappers {
		return nil
	}
	var key, largest string
	members := 0
	for name, value := range jsonl.Items(object) {
		if members++; len(value) > len(largest) {
			key, largest = name, value
		}
	}
	if members > 1 && (!alone || 2*len(largest) <= len(object)) {
		return nil
	}
	if inner := keysToRecords(largest, alone, depth+1); inner != nil {
		return append([]string{key}, inner...)
	}
	items := 0
	for range jsonl.Items(largest) {
		items++
	}
	if holdsObjects(largest) && (members == 1 || items > 1) {
		return []string{key}
	}
	return nil
}

func spellKeys(keys []string) string {
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = strconv.Quote(key)
	}
	return fmt.Sprintf("RecordsIn(%s)", strings.Join(quoted, ", "))
}
