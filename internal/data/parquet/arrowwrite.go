package parquet

import (
	"encoding/base64"
	endian "encoding/binary"
	"slices"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/schema"
)

// arrowVersion is version 5 of Arrow's metadata.
const arrowVersion = 4

type flatOffset = flatbuffers.UOffsetT

// arrowWriter builds a schema. It must give every column the type that Arrow would infer, since some readers take it
// in place of Parquet's own.
type arrowWriter struct {
	*flatbuffers.Builder
	hasDuration bool
}

// arrowNotes marks a record's durations as such. A record without any needs no note.
func arrowNotes(record *schema.Type) []format.KeyValue {
	w := arrowWriter{Builder: flatbuffers.NewBuilder(0)}
	fields := w.vector(w.fields(record)...)
	if !w.hasDuration {
		return nil
	}
	header := w.table(func() { w.PrependUOffsetTSlot(schemaFields, fields, 0) })
	w.Finish(w.table(func() {
		w.PrependInt16Slot(messageVersion, arrowVersion, 0)
		w.PrependByteSlot(messageHeaderKind, arrowSchemaHeader, 0)
		w.PrependUOffsetTSlot(messageHeader, header, 0)
	}))
	message := w.FinishedBytes()
	padding := make([]byte, -len(message)&7)
	start := endian.LittleEndian.AppendUint32([]byte(arrowContinuation), uint32(len(message)+len(padding)))
	return []format.KeyValue{{Key: arrowSchemaKey, Value: base64.StdEncoding.EncodeToString(slices.Concat(start, message, padding))}}
}

// table makes one of the fields that fill adds. What those point to must have been built before.
func (w *arrowWriter) table(fill func()) flatOffset {
	w.StartObject(fieldNotes + 1) // no table has more
	fill()
	return w.EndObject()
}

func (w *arrowWriter) vector(tables ...flatOffset) flatOffset {
	w.StartVector(flatbuffers.SizeUOffsetT, len(tables), flatbuffers.SizeUOffsetT)
	for _, table := range slices.Backward(tables) {
		w.PrependUOffsetT(table)
	}
	return w.EndVector(len(tables))
}

func (w *arrowWriter) fields(s *schema.Type) (fields []flatOffset) {
	for _, f := range s.Fields {
		fields = append(fields, w.field(f.Name, f.Type))
	}
	return fields
}

func (w *arrowWriter) field(name string, s *schema.Type) flatOffset {
	var kind byte
	var children, notes []flatOffset
	parameters := func() {}
	switch s.Form {
	case schema.Struct:
		kind, children = arrowStruct, w.fields(s)
	case schema.List:
		kind, children = arrowList, []flatOffset{w.field("element", s.Elem)}
	case schema.Map:
		entry := &schema.Type{Form: schema.Struct, Fields: []schema.Field{{Name: "key", Type: s.Key}, {Name: "value", Type: s.Elem}}}
		kind, children = arrowMap, []flatOffset{w.field("key_value", entry)}
	case schema.Leaf:
		kind, parameters = w.leaf(s)
		notes = w.extension(s.Column)
	}
	nameAt, typeAt, childrenAt, notesAt := w.CreateString(name), w.table(parameters), w.vector(children...), w.vector(notes...)
	return w.table(func() {
		w.PrependUOffsetTSlot(fieldName, nameAt, 0)
		w.PrependBoolSlot(fieldNullable, s.Nullable, false)
		w.PrependByteSlot(fieldKind, kind, 0)
		w.PrependUOffsetTSlot(fieldType, typeAt, 0)
		w.PrependUOffsetTSlot(fieldChildren, childrenAt, 0)
		w.PrependUOffsetTSlot(fieldNotes, notesAt, 0)
	})
}

// leaf returns the kind of a type, and what fills its table. The last argument for each slot is the format's default.
func (w *arrowWriter) leaf(s *schema.Type) (kind byte, parameters func()) {
	unit := func(unit time.Duration) int16 { return int16(slices.Index(arrowUnits, unit)) }
	switch c := columnOf(s); {
	case isDuration(s):
		w.hasDuration = true
		return arrowDuration, func() { w.PrependInt16Slot(0, unit(time.Nanosecond), 1) }
	case c.isInteger():
		return arrowInt, func() {
			w.PrependInt32Slot(0, int32(c.Bits), 0)
			w.PrependBoolSlot(1, c.Class == schema.Signed, false)
		}
	case c.Class == schema.Float: // half is 0, single 1 and double 2
		return arrowFloat, func() { w.PrependInt16Slot(0, int16(c.Bits/32), 0) }
	case c.Class == schema.Decimal:
		return arrowDecimal, func() {
			w.PrependInt32Slot(0, int32(c.Precision), 0)
			w.PrependInt32Slot(1, int32(c.Scale), 0)
		}
	case c.Class == schema.Date: // in days
		return arrowDate, func() { w.PrependInt16Slot(0, 0, 1) }
	case c.Class == schema.Timestamp:
		var zone flatOffset
		if !c.Local {
			zone = w.CreateSharedString("UTC")
		}
		return arrowTimestamp, func() {
			w.PrependInt16Slot(0, unit(c.Unit), 0)
			w.PrependUOffsetTSlot(1, zone, 0)
		}
	case c.physical == pq.FixedLenByteArray:
		return arrowFixedBinary, func() { w.PrependInt32Slot(0, int32(c.Length), 0) }
	case c.Class == schema.Bool:
		return arrowBool, func() {}
	case c.Class == schema.Text:
		return arrowText, func() {}
	}
	return arrowBinary, func() {}
}

// extension returns the notes of a field whose type Arrow has only by name.
func (w *arrowWriter) extension(c schema.Scalar) []flatOffset {
	name := "arrow.json"
	if c.Class == schema.UUID {
		name = "arrow.uuid"
	} else if !c.JSON {
		return nil
	}
	note := func(key, value string) flatOffset {
		keyAt, valueAt := w.CreateSharedString(key), w.CreateSharedString(value)
		return w.table(func() {
			w.PrependUOffsetTSlot(noteKey, keyAt, 0)
			w.PrependUOffsetTSlot(noteValue, valueAt, 0)
		})
	}
	return []flatOffset{note(arrowExtensionKey, name), note("ARROW:extension:metadata", "")}
}
