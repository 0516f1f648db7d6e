package parquet

import (
	"reflect"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/schema"
)

// columnType is a leaf column's logical and physical type. Integers may have a Unit too; see [meaning.unitFor].
type columnType struct {
	schema.Scalar
	physical pq.Kind
	calendar calendar
	// truncates says that a time which is finer than the Unit is written all the same.
	truncates bool
}

// recordOf maps the type of a record, all of which must fit.
func recordOf(t reflect.Type) (*schema.Type, error) {
	record, err := schema.Format{Tag: "parquet", Typed: true}.Of(t)
	if err != nil {
		return nil, err
	}
	return record, record.Err
}

// columnOf returns the column that a leaf is written as.
func columnOf(leaf *schema.Type) *columnType {
	c := &columnType{Scalar: leaf.Column, physical: pq.Int32}
	switch {
	case c.Class == schema.Bool:
		c.physical = pq.Boolean
	case c.Class == schema.Float && c.Bits == 32:
		c.physical = pq.Float
	case c.Class == schema.Float:
		c.physical = pq.Double
	case c.Length > 0:
		c.physical = pq.FixedLenByteArray
	case c.Class == schema.Text || c.Class == schema.Binary:
		c.physical = pq.ByteArray
	case c.Precision > schema.MaxInt64Precision:
		c.physical, c.Length = pq.FixedLenByteArray, wideDecimalBytes
	case c.Precision > maxInt32Precision || c.Bits > 32 || c.Class == schema.Timestamp:
		c.physical = pq.Int64
	}
	return c
}

// typeOfColumn describes a column of a file.
func typeOfColumn(t pq.Type) columnType {
	c := columnType{physical: t.Kind()}
	switch c.physical {
	case pq.Boolean:
		c.Class = schema.Bool
	case pq.Int32, pq.Int64:
		c.Class, c.Bits = schema.Signed, t.Length()
	case pq.Float, pq.Double:
		c.Class, c.Bits = schema.Float, t.Length()
	case pq.Int96:
		c.Class, c.Unit = schema.Timestamp, time.Nanosecond
	case pq.FixedLenByteArray:
		c.Class, c.Length = schema.Binary, t.Length()
	default:
		c.Class = schema.Binary
	}
	annotation := t.LogicalType()
	if annotation == nil {
		return c
	}
	switch a := annotation.Value.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		c.Class = schema.Text
	case *format.UUIDType:
		c.Class = schema.UUID
	case *format.IntType:
		if c.Bits = int(a.BitWidth); !a.IsSigned {
			c.Class = schema.Unsigned
		}
	case *format.DecimalType:
		c.Class, c.Scale, c.Precision = schema.Decimal, int(a.Scale), int(a.Precision)
	case *format.DateType:
		c = columnType{Scalar: schema.Scalar{Class: schema.Date, Unit: schema.Day}, physical: pq.Int32}
	case *format.TimestampType:
		c.Class, c.Unit, c.Local = schema.Timestamp, a.Unit.Value.Duration(), !a.IsAdjustedToUTC
	case *format.TimeType:
		c.Class, c.Unit = schema.TimeOfDay, a.Unit.Value.Duration()
	case *format.NullType:
		c.Class = schema.OnlyNulls
	}
	return c
}

var timeUnits = map[time.Duration]pq.TimeUnit{time.Millisecond: pq.Millisecond, time.Microsecond: pq.Microsecond, time.Nanosecond: pq.Nanosecond}

// node returns the schema of a column that is to be written.
func (c columnType) node() pq.Node {
	switch c.Class {
	case schema.Signed:
		return pq.Int(c.Bits)
	case schema.Unsigned:
		return pq.Uint(c.Bits)
	case schema.Text:
		if c.JSON {
			return pq.JSON()
		}
		return pq.String()
	case schema.UUID:
		return pq.UUID()
	case schema.Decimal:
		return pq.Decimal(c.Scale, c.Precision, c.physicalType())
	case schema.Date:
		return pq.Date()
	case schema.Timestamp:
		return pq.TimestampAdjusted(timeUnits[c.Unit], !c.Local)
	}
	return pq.Leaf(c.physicalType())
}

func (c columnType) physicalType() pq.Type {
	if c.physical == pq.FixedLenByteArray {
		return pq.FixedLenByteArrayType(c.Length)
	}
	return map[pq.Kind]pq.Type{
		pq.Boolean: pq.BooleanType, pq.Int32: pq.Int32Type, pq.Int64: pq.Int64Type,
		pq.Float: pq.FloatType, pq.Double: pq.DoubleType, pq.ByteArray: pq.ByteArrayType,
	}[c.physical]
}

// integer returns a value that is stored as INT32 or INT64, with its sign.
func (c *columnType) integer(v pq.Value) int64 {
	if c.physical == pq.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// natural is integer for an unsigned column.
func (c *columnType) natural(v pq.Value) uint64 {
	if c.physical == pq.Int32 {
		return uint64(v.Uint32())
	}
	return v.Uint64()
}

func (c *columnType) real(v pq.Value) float64 {
	if c.physical == pq.Float {
		return float64(v.Float())
	}
	return v.Double()
}

// integerValue reverses integer and natural.
func (c *columnType) integerValue(n int64) pq.Value {
	if c.physical == pq.Int32 {
		return pq.Int32Value(int32(n))
	}
	return pq.Int64Value(n)
}

func (c *columnType) realValue(f float64) pq.Value {
	if c.physical == pq.Float {
		return pq.FloatValue(float32(f))
	}
	return pq.DoubleValue(f)
}
