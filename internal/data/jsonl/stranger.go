package jsonl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// maxWrappers is how deep a file's records are looked for.
const maxWrappers = 4

// shares reports whether a text is an object that has a key for one of the struct's fields.
func (n *node) shares(value string) bool {
	var scratch []byte
	for key := range Items(value) {
		if f, _ := n.names.find(key, &scratch); f != nil && value[0] == '{' {
			return true
		}
	}
	return false
}

// keysToRecords returns the keys under which an object, which may be cut short, has what looks like the struct.
func (n *node) keysToRecords(object string, depth int) []string {
	if at(object, 0) != '{' || depth == maxWrappers {
		return nil
	}
	for key, value := range Items(object) {
		if at(value, 0) == '[' && n.shares(value[skipSpace(value, 1):]) || n.shares(value) {
			return []string{key}
		}
		if inner := n.keysToRecords(value, depth+1); inner != nil {
			return append([]string{key}, inner...)
		}
	}
	return nil
}

// adviseKeys says how to read the records within a file's first object. It returns nothing if it sees none.
func (r *reader) adviseKeys(object string) string {
	keys := r.plan.root.content().keysToRecords(object, 0)
	if keys == nil {
		return ""
	}
	keys = slices.Concat(r.keys, keys)
	for i, key := range keys {
		keys[i] = strconv.Quote(key)
	}
	return fmt.Sprintf("its records seem to be under the key %s, so give files.RecordsIn(%s)", keys[len(keys)-1], strings.Join(keys, ", "))
}

// checkNames is for the split at the top of a file, whose first record nearly always has a key for the struct.
func (r *reader) checkNames(t *graph.Task, f fileio.File, lines *text.Lines) error {
	head, _, err := lines.Peek(windowBytes)
	if err != nil {
		return err
	}
	if head = trim(head); at(head, 0) == '[' {
		head = head[skipSpace(head, 1):]
	}
	record := r.plan.root.content()
	if len(r.keys) == 0 && record.shares(head) || len(r.keys) > 0 && slices.Equal(record.keysToRecords(head, 0), r.keys) {
		return nil
	}
	return r.mustShare(t, f, head)
}

// mustShare refuses a file that has keys, and none in any record for a field, since all its records would be zero.
// It reads only as far as the first key that it knows.
func (r *reader) mustShare(t *graph.Task, f fileio.File, head string) error {
	record := r.plan.root.content()
	var first string
	var shared bool
	err := r.each(t, f, func(value string) bool {
		if first == "" && value[0] == '{' && at(value, skipSpace(value, 1)) == '"' && isWhole(value) {
			first = value
		}
		shared = record.shares(value)
		return !shared
	})
	switch {
	case graph.IsFinal(err) && first == "" && !r.told && r.adviseKeys(head) != "": // it may be too long for a record
		return graph.Final(fmt.Errorf("%w; but %s", err, r.adviseKeys(head)))
	case graph.IsFinal(err):
		return nil // for the reader to report when it gets there
	case err != nil || shared || first == "":
		return err
	}
	advice := r.adviseKeys(first)
	if advice == "" {
		var keys, fields []string
		for key := range Items(first) {
			if keys = append(keys, key); len(keys) > maxNamed {
				break
			}
		}
		for _, f := range record.fields {
			fields = append(fields, f.name)
		}
		advice = fmt.Sprintf("its first record has %s, and the fields are %s; name their keys in json tags, or leave the file out of the pattern",
			quoteKeys(keys), quoteKeys(fields))
	}
	return graph.Final(fmt.Errorf("%s has no key for any field of the record; %s", f.Path, advice))
}
