package parquet

import (
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// edgeWords lie round each power of 2 and of 10, and on each multiple that a unit or a scale may divide.
func edgeWords() (words []int64) {
	r := rand.New(rand.NewPCG(1, 2))
	for shift := range 64 {
		for _, n := range []int64{1 << shift, int64(math.Pow10(shift % 19)), r.Int64() >> shift, r.Int64() >> shift / 86400_000 * 86400_000} {
			words = append(words, n-2, n-1, n, n+1, -n, -n-1, -n+1)
		}
	}
	return words
}

func TestQuickArithmeticAgreesWithTheExact(t *testing.T) {
	numbers, err := recordOf(reflect.TypeFor[struct {
		I8     int8
		I32    int32
		I64    int64
		U8     uint8
		U32    uint32
		U64    uint64
		F32    float32
		F64    float64
		Cents  int32  `parquet:",decimal(2:9)"`
		Fine   int64  `parquet:",decimal(18:18)"`
		Days   int64  `parquet:",date"`
		Millis int32  `parquet:",timestamp(millisecond)"`
		Nanos  int64  `parquet:",timestamp(nanosecond)"`
		Text   string `parquet:",decimal(2:9)"`
	}]())
	if err != nil {
		t.Fatal(err)
	}
	columns := []columnType{{Scalar: schema.Scalar{Class: schema.Date, Unit: schema.Day}, physical: pq.Int32}}
	for _, physical := range []pq.Kind{pq.Int32, pq.Int64} {
		columns = append(columns, columnType{Scalar: schema.Scalar{Class: schema.Signed}, physical: physical}, columnType{Scalar: schema.Scalar{Class: schema.Unsigned}, physical: physical})
	}
	for _, scale := range []int{0, 2, 5, 11, 23} {
		decimal := schema.Scalar{Class: schema.Decimal, Scale: scale}
		columns = append(columns, columnType{Scalar: decimal, physical: pq.Int64}, columnType{Scalar: decimal, physical: pq.ByteArray})
	}
	for _, unit := range []time.Duration{time.Millisecond, time.Nanosecond} {
		columns = append(columns, columnType{Scalar: schema.Scalar{Class: schema.Timestamp, Unit: unit}, physical: pq.Int64})
	}
	words := edgeWords()
	for _, from := range columns {
		for _, to := range numbers.Fields {
			c, err := newConverter(&from, to.Type)
			if err != nil {
				continue
			}
			var a arithmetic
			if to.Holds == schema.Float {
				a = toFloat(&from, to.Type)
			} else if from.Unit != 0 {
				a = toTicks(&from, to.Type)
			} else if to.Holds != schema.Text {
				a = toInteger(&from, to.Type)
			}
			for _, n := range words {
				v := from.integerValue(n)
				if from.physical == pq.ByteArray { // three times as large, so that some need more than 64 bits
					wide := new(big.Int).Mul(big.NewInt(n), big.NewInt(3))
					v = pq.ByteArrayValue(wide.Mod(wide, new(big.Int).Lsh(big.NewInt(1), 80)).FillBytes(make([]byte, 10)))
				}
				var got vector
				if c.convert(&got, rawOf(&from, v), false); to.Holds == schema.Text {
					if want := from.format(v); got.strings[0] != want {
						t.Fatalf("%s of %v is spelt %s", want, from, got.strings[0])
					}
				} else if want, err := a.exact(v); (err != nil) != (got.misfits != nil) || err == nil && got.words[0] != want {
					t.Fatalf("%s of %v gives %s %+v, want %d, %v", from.format(v), from, to.Name, got, want, err)
				}
			}
		}
	}
}
