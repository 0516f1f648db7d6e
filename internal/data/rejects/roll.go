package rejects

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/wick/wick/internal/base/spelling"
	"github.com/wick/wick/internal/data/schema"
)

const (
	// maxListed bounds the fields that the summary lists for a reader.
	maxListed = 20
	// maxNearBytes bounds the names that are compared with a field's.
	maxNearBytes = 200
)

// Roll is the fields, at any depth, that an input could leave unfilled without an error, and what has been seen of
// them. A field is filled once the input has its name, even with a null.
//
// A format declares the fields as its reader is built, in the same order in every process. It then notes each name
// when it binds it: once for a header or a schema, or when a decoder first meets a key. What is noted lasts as long
// as the reader, and only ever grows, so it holds whatever becomes of the task. Any goroutine may note a name.
type Roll struct {
	fields []*Field
	// unfilled counts the fields, and doubted those of them that are not missingok.
	unfilled, doubted atomic.Int32
}

// Struct is the fields among which one name is looked up.
type Struct struct {
	roll   *Roll
	fields []*Field
	met    atomic.Bool // the input has one; if not, only the field that holds it is worth a word
}

// Field is one of a [Struct].
type Field struct {
	in            *Struct
	folded, where string
	missingOK     bool

	filled atomic.Bool
	near   atomic.Pointer[nearName]
}

// nearName is an unread name that is nearly a field's. Path is a file that has it, once the driver has heard of it.
type nearName struct{ Name, Path string }

// Struct declares a struct.
func (r *Roll) Struct() *Struct { return &Struct{roll: r} }

// Field declares a field that has that name in the input. where names it to the user: "Order.Items.Price".
func (s *Struct) Field(name, where string, missingOK bool) *Field {
	f := &Field{in: s, folded: schema.Fold(name), where: where, missingOK: missingOK}
	s.fields, s.roll.fields = append(s.fields, f), append(s.roll.fields, f)
	if s.roll.unfilled.Add(1); !missingOK {
		s.roll.doubted.Add(1)
	}
	return f
}

// Filled notes that the input, or a folder above a file, has the field's name.
func (f *Field) Filled() {
	if f.filled.Load() || f.filled.Swap(true) {
		return
	}
	f.in.meet()
	if f.in.roll.unfilled.Add(-1); !f.missingOK {
		f.in.roll.doubted.Add(-1)
	}
}

// Unread notes a name that no field of the struct takes. It does not keep name.
func (s *Struct) Unread(name string) {
	s.meet()
	var folded string
	for i := 0; i < len(s.fields) && s.roll.isInDoubt() && len(name) <= maxNearBytes; i++ {
		if f := s.fields[i]; f.isInDoubt() && f.near.Load() == nil {
			if folded == "" {
				folded = schema.Fold(name)
			}
			if isNear(f.folded, folded) {
				f.near.CompareAndSwap(nil, &nearName{Name: strings.Clone(name)})
			}
		}
	}
}

// RollOf declares those fields of a record, at any depth, that the input may lack. The format then calls
// [schema.Type.Note] with the names that it finds.
func RollOf(record *schema.Type, mayLack func(in *schema.Type, f schema.Field) bool) *Roll {
	r := new(Roll)
	r.declare(record, mayLack)
	return r
}

func (r *Roll) declare(t *schema.Type, mayLack func(*schema.Type, schema.Field) bool) {
	if t.Elem != nil {
		r.declare(t.Elem, mayLack)
	}
	s, byName := r.Struct(), map[string][]*Field{}
	for _, f := range t.Fields {
		name := schema.Fold(f.Name)
		alike := byName[name]
		if mayLack(t, f) {
			alike = append(alike, s.Field(f.Name, f.Where, f.MissingOK))
		}
		byName[name] = alike
		r.declare(f.Type, mayLack)
	}
	if len(s.fields) == 0 {
		return
	}
	t.Witness = func(name string) {
		if r.isFull() {
			return
		}
		fields, taken := byName[name]
		if !taken {
			fields, taken = byName[schema.Fold(name)]
		}
		if s.meet(); !taken {
			s.Unread(name)
		}
		for _, f := range fields {
			f.Filled()
		}
	}
}

func (s *Struct) meet() {
	if !s.met.Load() { // which spares other cores the write
		s.met.Store(true)
	}
}

func (r *Roll) isFull() bool { return r == nil || r.unfilled.Load() == 0 }

// isInDoubt reports whether more input could still fail the job.
func (r *Roll) isInDoubt() bool { return r != nil && r.doubted.Load() > 0 }

func (f *Field) isInDoubt() bool { return !f.missingOK && !f.filled.Load() }

// isNear takes folded names. They are near if one has a short ending more, as a unit is, or if they differ by a slip
// of the hand. A false alarm fails a sound job on the day that a rare key is absent, so what more often makes another
// word is no slip: other digits (line1, line2), another start (code, node), another last letter (client_id, client_ip),
// or another letter in a short word (size, site).
func isNear(a, b string) bool {
	const shortest, longestEnding, long = 4, 3, 8
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case a == b:
		return true
	case len(b) < shortest || len(b)-len(a) > longestEnding || len(b) > maxNearBytes || digitsOf(a) != digitsOf(b):
		return false
	case len(a) >= shortest && strings.HasPrefix(b, a):
		return true
	}
	edits := spelling.Edits(a, b)
	if len(a) != len(b) {
		return a[0] == b[0] && (edits == 1 || edits == 2 && len(b) >= long)
	}
	last, swapped := len(a)-1, slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	return edits == 1 && (swapped || len(a) > shortest && a[0] == b[0] && a[last] == b[last])
}

func digitsOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, name)
}

// sighting is what a task tells the driver of a field.
type sighting struct {
	Met, Filled bool
	Near        string
}

func (r *Roll) sightings() []sighting {
	if r == nil {
		return nil
	}
	all := make([]sighting, len(r.fields))
	for i, f := range r.fields {
		all[i] = sighting{Met: f.in.met.Load(), Filled: f.filled.Load()}
		if near := f.near.Load(); near != nil && !all[i].Filled {
			all[i].Near = near.Name
		}
	}
	return all
}

// merge takes in what a slot has seen up to a file.
func (r *Roll) merge(sightings []sighting, path string) {
	for i, s := range sightings {
		f := r.fields[i]
		if s.Met {
			f.in.meet()
		}
		if s.Filled {
			f.Filled()
		} else if near := f.near.Load(); s.Near != "" && (near == nil || near.Path == "") {
			f.near.Store(&nearName{strings.Clone(s.Near), strings.Clone(path)})
		}
	}
}

// isMissed goes only by what tasks have told, and not by a file at which the driver has looked itself.
func (f *Field) isMissed() bool {
	near := f.near.Load()
	return f.isInDoubt() && near != nil && near.Path != ""
}

// nearMiss is the verdict, if what has been seen is the whole input.
func (r *Roll) nearMiss(tag string) error {
	if !r.isInDoubt() {
		return nil
	}
	i := slices.IndexFunc(r.fields, (*Field).isMissed)
	if i < 0 {
		return nil
	}
	near := r.fields[i].near.Load()
	return fmt.Errorf("nothing in the input fills field %s, and %s has %q, which no field reads; "+
		"if they are the same, tag the field `%s:%[3]q`, and if not, tag it `%[5]s:\"missingok\"`",
		r.fields[i].where, near.Path, near.Name, tag, schema.OptionsTag)
}

// absent names, for the summary, the fields that are unfilled and fail nothing.
func (r *Roll) absent() (names []string) {
	if r.isFull() {
		return nil
	}
	for _, f := range r.fields {
		if f.in.met.Load() && !f.filled.Load() && !f.isMissed() {
			names = append(names, f.where)
		}
	}
	if more := len(names) - maxListed; more > 1 {
		names = append(names[:maxListed], fmt.Sprintf("%d other fields", more))
	}
	return names
}
