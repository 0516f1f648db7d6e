package parquet

import (
	"bytes"
	"encoding/base64"
	"errors"
	"iter"
	"strings"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow keeps its schema in a note, in base64:
//
//	continuation mark (4 bytes, which old writers lack) | length (4 bytes) | a Message, as a flatbuffer
//
// The numbers here are those of the format's Message.fbs and Schema.fbs.
const (
	arrowSchemaKey    = "ARROW:schema"
	arrowContinuation = "\xff\xff\xff\xff"
	arrowExtensionKey = "ARROW:extension:name"
	arrowSchemaHeader = 1

	messageVersion, messageHeaderKind, messageHeader = 0, 1, 2
	schemaFields                                     = 1
	fieldName, fieldNullable, fieldKind, fieldType   = 0, 1, 2, 3
	fieldChildren, fieldNotes                        = 5, 6
	noteKey, noteValue                               = 0, 1
)

// The kinds of type.
const (
	arrowInt, arrowFloat, arrowBinary, arrowText, arrowBool, arrowDecimal = 2, 3, 4, 5, 6, 7
	arrowDate, arrowTime, arrowTimestamp, arrowList, arrowStruct          = 8, 9, 10, 12, 13
	arrowFixedBinary, arrowMap, arrowDuration, arrowRunEnds               = 15, 17, 18, 22
)

var arrowUnits = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}

// flatTable reads the fields of a table by their numbers. It panics where the buffer is damaged.
type flatTable struct{ flatbuffers.Table }

func slotOf(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

// find returns 0 for a field that is absent.
func (t flatTable) find(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOf(field)))
}

func (t flatTable) at(pointer flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

func (t flatTable) table(field int) flatTable { return t.at(t.Pos + t.find(field)) }

func (t flatTable) text(field int) string {
	if at := t.find(field); at != 0 {
		return borrowed(t.ByteVector(t.Pos + at))
	}
	return ""
}

// arrowReader walks a schema.
type arrowReader struct {
	// left bounds the tables that are visited, since any number of them may point to the same.
	left int
	err  error
}

func (r *arrowReader) tables(t flatTable, field int) iter.Seq[flatTable] {
	return func(yield func(flatTable) bool) {
		at := t.find(field)
		for i := 0; at != 0 && i < t.VectorLen(at) && r.err == nil; i++ {
			if r.left--; r.left < 0 {
				r.err = errors.New("the schema has more fields than its bytes hold")
			} else if !yield(t.at(t.Vector(at) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))) {
				return
			}
		}
	}
}

func arrowColumns(n notes) (declared, error) {
	if n[arrowSchemaKey] == "" {
		return nil, nil
	}
	encoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(n[arrowSchemaKey], "="))
	if err != nil {
		return nil, err
	}
	_, encoded = cut(bytes.TrimPrefix(encoded, []byte(arrowContinuation)), 4)
	columns, r := declared{}, arrowReader{left: len(encoded) / flatbuffers.SizeUOffsetT}
	return columns, guarded(func() error {
		message := flatTable{flatbuffers.Table{Bytes: encoded}}.at(0)
		if message.GetByteSlot(slotOf(messageHeaderKind), 0) != arrowSchemaHeader {
			return errors.New("the message is no schema")
		}
		var leaves []meaning
		for field := range r.tables(message.table(messageHeader), schemaFields) {
			leaves = r.appendLeaves(leaves[:0], field, 0)
			columns.declare(field.text(fieldName), leaves)
		}
		return r.err
	})
}

func (r *arrowReader) appendLeaves(leaves []meaning, field flatTable, depth int) []meaning {
	if depth > maxNesting {
		r.err = errNestedTooDeep
	}
	kind, before := field.GetByteSlot(slotOf(fieldKind), 0), len(leaves)
	for child := range r.tables(field, fieldChildren) {
		if kind == arrowRunEnds { // Parquet has only the last child, which is the values
			leaves = leaves[:before]
		}
		leaves = r.appendLeaves(leaves, child, depth+1)
	}
	if len(leaves) > before {
		return leaves
	}
	return append(leaves, r.meaningOf(field, kind))
}

// meaningOf covers times too, since Arrow's Rust library writes bare integers for those in seconds and for 64-bit dates.
func (r *arrowReader) meaningOf(field flatTable, kind byte) meaning {
	unit := func(unsaid int16) int16 {
		parameters := field.table(fieldType)
		return parameters.GetInt16Slot(slotOf(0), unsaid)
	}
	switch kind {
	case arrowDuration, arrowTime:
		return meaning{duration, arrowUnits[unit(1)]}
	case arrowTimestamp:
		return meaning{instant, arrowUnits[unit(0)]}
	case arrowDate:
		if unit(1) == 1 {
			return meaning{instant, time.Millisecond}
		}
	case arrowInt:
		for note := range r.tables(field, fieldNotes) {
			if note.text(noteKey) == arrowExtensionKey && note.text(noteValue) == "pandas.period" {
				return meaning{sense: periods}
			}
		}
	}
	return meaning{}
}
