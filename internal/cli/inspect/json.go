package inspect

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/jsonl"
	"github.com/wick/wick/internal/data/schema"
)

const (
	// manyKeys is how many keys, most of them rare, show that they are data and not names.
	manyKeys = 100
	// maxDepth is how far values are followed. Each level parses them again.
	maxDepth = 16
)

// sampleJSON reads the records as they are, and finds their type.
func (r *Report) sampleJSON() error {
	keys, inArray, err := r.findRecords()
	if err != nil {
		return err
	} else if inArray {
		r.variety, r.details = "JSON", append(r.details, "records in an array")
		r.give(jsonl.RecordsInOption.With(keys), spellKeys(keys))
	}
	var records []string
	for i := range r.sampled {
		r.sample(&r.sampled[i], rawLeaf.typ, func(record reflect.Value) int {
			records = append(records, string(record.Bytes()))
			return record.Len()
		})
	}
	if len(records) == 0 {
		return cmp.Or(r.Fault, r.errEmpty())
	}
	if slices.ContainsFunc(records, func(record string) bool { return strings.ContainsAny(record, "\r\n") }) {
		r.variety = "JSON"
	}
	var found typing
	r.record = found.of(records, "", 0)
	r.record.null = r.record.null && r.record.form != schema.Struct
	if inArray && len(keys) == 0 && r.record.form != schema.List && r.record.leaf != rawLeaf { // no other type could hold the array
		r.options, r.spelled = r.options[:len(r.options)-1], r.spelled[:len(r.spelled)-1]
	}
	spelled := r.settle(nil, found.texts, false)
	for i, s := range found.strings {
		s.leaf, s.note = spelled.ofTimes(found.texts[i])
	}
	return nil
}

// typing keeps the shapes of strings with their texts, which may be times in a style that only all of them show.
type typing struct {
	strings []*shape
	texts   [][]string
}

// of finds the type of values, each of which is valid, that have that key.
func (t *typing) of(all []string, key string, depth int) *shape {
	values := slices.DeleteFunc(slices.Clone(all), func(v string) bool { return kindOf(v) == 'n' })
	s := &shape{leaf: rawLeaf, null: len(values) < len(all)}
	switch {
	case len(values) == 0:
		s.note = "the sample has no value for it"
	case slices.ContainsFunc(values, func(v string) bool { return kindOf(v) != kindOf(values[0]) }):
		// A string takes a number as it is written.
		if s.note = "its values are of several kinds"; !slices.ContainsFunc(values, func(v string) bool { return v[0] != '"' && !isDigit(rune(v[len(v)-1])) }) {
			s.leaf, s.note = stringLeaf, "it has both numbers and strings"
		}
	case depth == maxDepth:
		s.note = "it is nested too deeply to follow"
	case kindOf(values[0]) == 't':
		s.leaf = boolLeaf
	case kindOf(values[0]) == '0':
		s.leaf, s.note = ofNumbers(values, column.Style{Decimal: '.'}, numberLeaf)
		s.note = cmp.Or(s.note, epochNote(key, values))
	case kindOf(values[0]) == '"':
		s.leaf, t.strings, t.texts = stringLeaf, append(t.strings, s), append(t.texts, textsOf(values))
	case kindOf(values[0]) == '[':
		var items []string
		for _, list := range values {
			for _, item := range jsonl.Items(list) {
				items = append(items, item)
			}
		}
		s.form, s.leaf, s.elem = schema.List, leaf{}, t.of(items, key, depth+1)
	default:
		t.ofObjects(s, values, depth)
	}
	return s
}

// ofObjects makes s a struct, or a map if the keys cannot be those of one.
func (t *typing) ofObjects(s *shape, objects []string, depth int) {
	members := membersOf(objects)
	var all []string
	var unspellable int
	for _, key := range members.names {
		if all = append(all, members.values[key]...); jsonFormat.unspellable(key) != "" {
			unspellable++
		}
	}
	keys := len(members.names)
	areData := keys > maxColumns || keys > manyKeys && len(all) < keys*len(objects)/10
	if s.leaf = (leaf{}); areData || unspellable == keys || unspellable > 0 && depth > 0 {
		s.form, s.key, s.elem = schema.Map, &shape{leaf: stringLeaf}, t.of(all, "", depth+1)
		return
	}
	s.form = schema.Struct
	for _, key := range members.names {
		f := &field{shape: t.of(members.values[key], key, depth+1), column: key}
		f.null = f.null || len(members.values[key]) < len(objects)
		s.fields = append(s.fields, f)
	}
}

// kindOf returns the first byte of a value of the same kind: one of n, t, 0, ", [ and {.
func kindOf(v string) byte {
	switch {
	case v[0] == 'f':
		return 't'
	case strings.IndexByte(`nt"[{`, v[0]) < 0:
		return '0'
	}
	return v[0]
}

// membersOf takes the spellings of a key as one, since a field does, unless some object has two of them.
func membersOf(objects []string) (members gathered[string]) {
	first, apart := map[string]string{}, map[string]bool{}
	for _, object := range objects {
		own := map[string]string{}
		for key := range jsonl.Items(object) {
			folded := schema.Fold(key)
			if other, met := own[folded]; met && other != key || folded == "" {
				apart[folded] = true
			}
			own[folded], first[folded] = key, cmp.Or(first[folded], key)
		}
	}
	for _, object := range objects {
		for key, value := range jsonl.Items(object) {
			if folded := schema.Fold(key); !apart[folded] {
				key = first[folded]
			}
			members.add(key, value)
		}
	}
	return members
}

// textsOf returns strings without their quotes.
func textsOf(values []string) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		_ = json.Unmarshal([]byte(v), &texts[i])
	}
	return texts
}
