package parquet

import (
	endian "encoding/binary"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// point is a place in the order of a column's values: a number in the column's own unit, or else bytes. Numbers are
// exact whatever their width and sign, and the two zeros are equal.
type point struct {
	number *big.Float
	bytes  string
}

func (p point) compare(q point) int {
	if p.number != nil {
		return p.number.Cmp(q.number)
	}
	return strings.Compare(p.bytes, q.bytes)
}

func wholePoint(n *big.Int) point { return point{number: new(big.Float).SetInt(n)} }

func (c *columnType) isBytes() bool {
	return c.Class == schema.Text || c.Class == schema.Binary || c.Class == schema.UUID
}

// pointOf returns the least value of the column that is not below v once it is read into the field, and whether it
// is then v. It fails for a conversion that does not keep the order, as from a decimal to a string. v is not NaN.
func (c *columnType) pointOf(v reflect.Value, to *schema.Type) (p point, exact, ok bool) {
	switch {
	case c.isBytes() && v.Kind() == reflect.String && c.Class != schema.UUID: // whose text is not its bytes
		return point{bytes: v.String()}, true, true
	case c.isBytes() && to.Holds == schema.Binary:
		return point{bytes: string(v.Bytes())}, true, true
	case c.Class == schema.Float && to.Holds == schema.Float:
		return point{number: big.NewFloat(v.Float())}, true, true
	}
	count := c.countOf(v, to)
	if count == nil {
		return point{}, false, false
	}
	floor, rest := new(big.Int).DivMod(count.Num(), count.Denom(), new(big.Int))
	return wholePoint(floor.Add(floor, big.NewInt(int64(rest.Sign())))), rest.Sign() == 0, true
}

// countOf returns how many of the column's units v is, or nil.
func (c *columnType) countOf(v reflect.Value, to *schema.Type) *big.Rat {
	count, tagged := new(big.Rat), to.Column.Class
	switch {
	case v.CanInt():
		count.SetInt64(v.Int())
	case v.CanUint():
		count.SetUint64(v.Uint())
	case to.Holds == schema.Bool && v.Bool():
		count.SetInt64(1)
	case to.Holds == schema.Timestamp:
		t := *(*time.Time)(v.Addr().UnsafePointer())
		count.Mul(big.NewRat(t.Unix(), 1), big.NewRat(int64(time.Second), 1)).Add(count, big.NewRat(int64(t.Nanosecond()), 1))
	case v.CanFloat():
		// A float takes only the decimal that it prints as. Where it is coarser than integers, that is not its value.
		if bits := to.Go.Bits(); math.Abs(v.Float()) >= map[int]float64{32: 1 << 24, 64: 1 << 53}[bits] {
			return nil
		}
		count.SetString(strconv.FormatFloat(v.Float(), 'f', -1, to.Go.Bits()))
	case to.Holds != schema.Bool:
		return nil
	}
	moment, class := isMoment(tagged), c.Class
	if c.countsUnits() && moment {
		class = schema.Timestamp
	} else if c.countsUnits() {
		class = schema.Duration
	}
	switch class {
	case schema.Bool:
		if to.Holds == schema.Bool {
			return count
		}
	case schema.Signed, schema.Unsigned, schema.Decimal:
		if moment || to.Holds == schema.Bool || c.Scale < 0 {
			return nil
		} else if to.Holds != schema.Float {
			count.Quo(count, powerOfTen(to.Column.Scale))
		}
		return count.Mul(count, powerOfTen(c.Scale))
	case schema.Date, schema.Timestamp:
		if !moment || c.physical == pq.Int96 || c.Unit <= 0 { // writers have never agreed on the order of INT96
			return nil
		} else if to.Holds != schema.Timestamp {
			count.Mul(count, big.NewRat(int64(to.Column.Unit), 1))
		}
		if c.calendar != gregorian && count.Cmp(new(big.Rat).Mul(big.NewRat(c.firstPlainDay(), 1), big.NewRat(int64(schema.Day), 1))) < 0 {
			return nil // the statistics are of the values as they are stored
		}
		return count.Quo(count, big.NewRat(int64(c.Unit), 1))
	case schema.TimeOfDay, schema.Duration:
		if isDuration(to) && c.Unit > 0 {
			return count.Quo(count, big.NewRat(int64(c.Unit), 1))
		}
	}
	return nil
}

func powerOfTen(n int) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
}

// parseBound reads a least or greatest value. It fails for one that is missing, cut short or NaN.
func (c *columnType) parseBound(plain []byte) (point, bool) {
	var f float64
	switch size := len(plain); {
	case c.isBytes():
		return point{bytes: string(plain)}, true
	case c.physical == pq.Boolean && size == 1:
		f = float64(plain[0] & 1)
	case c.physical == pq.Float && size == 4:
		f = float64(math.Float32frombits(endian.LittleEndian.Uint32(plain)))
	case c.physical == pq.Double && size == 8:
		f = math.Float64frombits(endian.LittleEndian.Uint64(plain))
	case c.physical == pq.Int32 && size == 4 && c.Class == schema.Unsigned:
		f = float64(endian.LittleEndian.Uint32(plain))
	case c.physical == pq.Int32 && size == 4:
		f = float64(int32(endian.LittleEndian.Uint32(plain)))
	case c.physical == pq.Int64 && size == 8 && c.Class == schema.Unsigned:
		return point{number: new(big.Float).SetUint64(endian.LittleEndian.Uint64(plain))}, true
	case c.physical == pq.Int64 && size == 8:
		return point{number: new(big.Float).SetInt64(int64(endian.LittleEndian.Uint64(plain)))}, true
	case size > 0 && (c.physical == pq.ByteArray || c.physical == pq.FixedLenByteArray && size == c.Length):
		return wholePoint(twosComplement(plain)), true
	default:
		return point{}, false
	}
	if math.IsNaN(f) {
		return point{}, false
	}
	return point{number: big.NewFloat(f)}, true
}

// spellings returns the plain encodings of the column's values that are at p, which a Bloom filter hashes. It
// returns none if they are not known.
func (c *columnType) spellings(p point) [][]byte {
	le := endian.LittleEndian
	switch {
	case c.isBytes():
		return [][]byte{[]byte(p.bytes)}
	case c.physical == pq.Int32 || c.physical == pq.Int64:
		n, _ := p.number.Int64()
		if c.Class == schema.Unsigned {
			u, _ := p.number.Uint64()
			n = int64(u)
		}
		if c.physical == pq.Int32 {
			return [][]byte{le.AppendUint32(nil, uint32(n))}
		}
		return [][]byte{le.AppendUint64(nil, uint64(n))}
	case c.Class != schema.Float:
		return nil
	}
	var all [][]byte
	f, _ := p.number.Float64()
	for _, f := range []float64{f, -f} {
		if c.physical == pq.Float {
			all = append(all, le.AppendUint32(nil, math.Float32bits(float32(f))))
		} else {
			all = append(all, le.AppendUint64(nil, math.Float64bits(f)))
		}
		if f != 0 {
			break
		}
	}
	return all
}
