package jsonl

import (
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/base/embedding"
	"github.com/wick/wick/internal/data/schema"
)

// isTime reports whether t is coded as a time. A wrapper keeps such methods of its own, unless a tag gives it a unit.
func isTime(t reflect.Type, epoch time.Duration, methods ...embedding.Method) bool {
	declares := func(m embedding.Method) bool {
		owner := m.Owner(t)
		return owner != reflect.TypeFor[time.Time]() && m.In(owner)
	}
	return schema.WrapsTime(t) && (epoch != 0 || !slices.ContainsFunc(methods, declares))
}

// flagged is the layout of a type that is [schema.Flagged]. Its value is at its start.
//
// Such a type is a value or a null. It also has a literal form, {"Value":1,"Present":true}, which is how encoding/json
// writes it, and the only way to say that a null is present.
type flagged struct {
	value  reflect.Type
	flagAt uintptr
	// The literal form has opening before the value, and present or absent after it.
	opening, present, absent string
}

func flaggedOf(t reflect.Type) (flagged, bool) {
	value, flag, ok := schema.Flagged(t)
	if !ok {
		return flagged{}, false
	}
	label := `,"` + flag.Name + `":`
	return flagged{value.Type, flag.Offset, `{"` + value.Name + `":`, label + "true}", label + "false}"}, true
}

func (f *flagged) flag(p unsafe.Pointer) *bool { return (*bool)(unsafe.Add(p, f.flagAt)) }

// literalAt returns where the value starts in a literal form at i, its flag, and where the form ends. If there is
// none, end is stopped.
func (f *flagged) literalAt(s string, i, depth int) (value int, flag bool, end int) {
	if value = skipSpace(s, skipTokens(s, i, f.opening)); value == stopped {
		return stopped, false, stopped
	}
	after := skipValue(s, value, depth+1)
	if end = skipTokens(s, after, f.present); end != stopped {
		return value, true, end
	}
	return value, false, skipTokens(s, after, f.absent)
}

func (f *flagged) isLiteral(value string) bool {
	if value[0] != '{' {
		return false
	}
	_, _, end := f.literalAt(value, 0, 0)
	return end != stopped
}

// skipTokens passes over some compact JSON, which s may have with spaces round its punctuation.
func skipTokens(s string, i int, compact string) int {
	for j := range len(compact) {
		if strings.IndexByte(",:}", compact[j]) >= 0 || j > 0 && strings.IndexByte("{,:", compact[j-1]) >= 0 {
			i = skipSpace(s, i)
		}
		if at(s, i) != compact[j] {
			return stopped
		}
		i++
	}
	return i
}

// flagged stores a value other than null.
func (d *decoder) flagged(n *node, s string, i int, dst unsafe.Pointer) int {
	if at(s, i) == '{' {
		if value, flag, end := n.flagged.literalAt(s, i, d.depth); end != stopped {
			d.depth++
			if d.value(n.elem, s, value, dst) == stopped {
				return stopped
			}
			d.depth--
			*n.flagged.flag(dst) = flag
			return end
		}
	}
	end := d.value(n.elem, s, i, dst)
	*n.flagged.flag(dst) = d.nullAt != i
	return end
}
