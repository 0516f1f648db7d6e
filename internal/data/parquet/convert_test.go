package parquet_test

import (
	"math"
	"math/big"
	"os"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// Records of one column, named V, under each tag.
type (
	plain[T any] struct{ V T }
	cents[T any] struct {
		V T `parquet:",decimal(2:9)"`
	}
	mills[T any] struct {
		V T `parquet:",decimal(3:30)"`
	}
	days[T any] struct {
		V T `parquet:",date"`
	}
	millis[T any] struct {
		V T `parquet:",timestamp(millisecond)"`
	}
	nanos[T any] struct {
		V T `parquet:",timestamp(nanosecond)"`
	}
	clock[T any] struct {
		V T `parquet:",timestamp(millisecond:local)"`
	}
	optional[T any] struct {
		V T `parquet:",optional"`
	}
)

type conversion func(t *testing.T, s *rdd.Session)

func becomes[From, To any](from From, want To) conversion {
	return func(t *testing.T, s *rdd.Session) {
		equal(t, collect(t, reading[To](s, written(t, s, from))), []To{want})
	}
}

func unreadable[To, From any](from From, phrases ...string) conversion {
	return func(t *testing.T, s *rdd.Session) {
		path := written(t, s, from)
		fails(t, reading[To](s, path), append(phrases, path, `column "V`)...)
	}
}

func unwritable[T any](record T, phrases ...string) conversion {
	return func(t *testing.T, s *rdd.Session) {
		dir := newDir(t)
		fails(t, writing(s, dir, []T{record}), phrases...)
		if _, err := os.Stat(dir); err == nil {
			t.Error("the failed write left its folder")
		}
	}
}

func runAll(t *testing.T, cases map[string]conversion) {
	s := rddtest.Session(t)
	for name, run := range cases {
		t.Run(name, func(t *testing.T) { run(t, s) })
	}
}

var (
	midnight = time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC)
	landing  = time.Date(1969, 7, 20, 20, 17, 40, 123_000_000, time.UTC)
	tokyo    = time.FixedZone("", 9*3600)
)

func TestExactConversions(t *testing.T) {
	runAll(t, map[string]conversion{
		"whole float":              becomes(plain[float64]{1 - 1<<53}, plain[int64]{1 - 1<<53}),
		"whole float32":            becomes(plain[float32]{-128}, plain[int8]{-128}),
		"narrower integer":         becomes(plain[int64]{-128}, plain[int8]{-128}),
		"large uint32 widens":      becomes(plain[uint32]{math.MaxUint32}, plain[int64]{math.MaxUint32}),
		"integer to float":         becomes(plain[int64]{1 << 53}, plain[float64]{1 << 53}),
		"narrower float":           becomes(plain[float64]{0.5}, plain[float32]{0.5}),
		"value to pointer":         becomes(plain[int64]{0}, plain[*int64]{new(int64(0))}),
		"pointer to value":         becomes(plain[*string]{new("a")}, plain[string]{"a"}),
		"null to optional":         becomes(plain[*int64]{}, optional[int64]{}),
		"optional zero to null":    becomes(optional[int64]{}, plain[*int64]{}),
		"larger scale":             becomes(cents[int32]{-5}, mills[int64]{-50}),
		"smaller scale":            becomes(mills[int64]{-1230}, cents[int32]{-123}),
		"decimal to text":          becomes(cents[int32]{-5}, plain[string]{"-0.05"}),
		"wide decimal to text":     becomes(mills[string]{"-123456789012345678901234567.8"}, plain[string]{"-123456789012345678901234567.800"}),
		"decimal to float":         becomes(cents[int32]{1990}, plain[float64]{19.9}),
		"float to decimal":         becomes(cents[float64]{19.9}, cents[int64]{1990}),
		"big.Int to decimal":       becomes(mills[*big.Int]{big.NewInt(7)}, plain[string]{"7.000"}),
		"finer unit":               becomes(millis[int64]{-1}, nanos[int64]{-1_000_000}),
		"coarser unit":             becomes(nanos[int64]{-1_000_000}, millis[int64]{-1}),
		"ticks to time":            becomes(millis[int64]{landing.UnixMilli()}, plain[time.Time]{landing}),
		"zero time":                becomes(plain[time.Time]{}, plain[time.Time]{}),
		"no tag drops nanoseconds": becomes(plain[[]time.Time]{[]time.Time{landing.Add(1999)}}, plain[[]time.Time]{[]time.Time{landing.Add(1000)}}),
		"date to time":             becomes(days[int32]{-165}, plain[time.Time]{midnight}),
		"date in another zone":     becomes(days[time.Time]{time.Date(1969, 7, 20, 0, 0, 0, 0, tokyo)}, days[int32]{-165}),
		"no zone keeps the hour":   becomes(clock[time.Time]{landing.In(tokyo)}, plain[time.Time]{landing.Add(9 * time.Hour)}),
		"map to sorted entries":    becomes(plain[map[string]int]{map[string]int{"b": 2, "a": 1}}, plain[[]rdd.Pair[string, int]]{[]rdd.Pair[string, int]{rdd.KV("a", 1), rdd.KV("b", 2)}}),
	})
}

func TestInexactConversionsFail(t *testing.T) {
	runAll(t, map[string]conversion{
		"integer too large":    unreadable[plain[int8]](plain[int64]{128}, "row 1", "128 does not fit", "an int64"),
		"negative to unsigned": unreadable[plain[uint64]](plain[int32]{-1}, "-1 does not fit"),
		"uint64 to int64":      unreadable[plain[int64]](plain[uint64]{1 << 63}, "9223372036854775808", "a uint64"),
		"integer to float":     unreadable[plain[float64]](plain[int64]{1<<53 + 1}, "9007199254740993"),
		"float to float32":     unreadable[plain[float32]](plain[float64]{0.1}, "a float64"),
		"float to integer":     unreadable[plain[int64]](plain[float64]{1.5}, "1.5 does not fit", "a float64"),
		"rounded float":        unreadable[plain[int64]](plain[float64]{1 << 53}, "does not fit"),
		"rounded float32":      unreadable[plain[int64]](plain[float32]{-1 << 24}, "does not fit"),
		"float too large":      unreadable[plain[int8]](plain[float64]{128}, "does not fit"),
		"NaN to integer":       unreadable[plain[int64]](plain[float64]{math.NaN()}, "NaN does not fit"),
		"text to integer":      unreadable[plain[int64]](plain[string]{"1"}, "a string"),
		"null":                 unreadable[plain[int64]](plain[*int64]{}, "row 1", "null", "*int64"),
		"null element":         unreadable[plain[[]string]](plain[[]*string]{[]*string{nil}}, "*string"),
		"null struct":          unreadable[plain[plain[int]]](plain[*plain[int]]{}, "null"),
		"decimal with no tag":  unreadable[plain[int64]](cents[int32]{100}, "decimal(2:9)"),
		"lost places":          unreadable[cents[int64]](mills[int64]{1234}, "1.234 has more places"),
		"decimal too large":    unreadable[mills[int64]](mills[string]{"99999999999999999999"}, "does not fit", "a string"),
		"decimal to float":     unreadable[plain[float64]](mills[string]{"12345678901234567.891"}, "does not fit"),
		"timestamp, no tag":    unreadable[plain[int64]](millis[int64]{1}, "timestamp(millisecond)"),
		"integer to time":      unreadable[plain[time.Time]](plain[int64]{1}, "holds int64"),
		"lost nanoseconds":     unreadable[millis[int64]](nanos[int64]{1}, "time.Time"),
		"too many nanoseconds": unreadable[nanos[int64]](plain[time.Time]{}, "time.Time"),
		"list to value":        unreadable[plain[int]](plain[[]int]{}, "slice"),
		"value to list":        unreadable[plain[[]int]](plain[int]{}, "an int64"),
		"struct to value":      unreadable[plain[int]](plain[plain[int]]{}, "a struct"),
		"array of other size":  unreadable[plain[[2]byte]](plain[string]{"abc"}, "3 bytes"),
		"missing column":       unreadable[plain[int]](struct{ W, X int }{}, "only W, X", "a pointer", "missingok"),
		"missing inner column": unreadable[plain[plain[int]]](plain[struct{ W int }]{}, `"V.V"`),
	})
}

type tree struct{ Children []tree }

func TestWhatCannotBeWrittenExactlyFails(t *testing.T) {
	runAll(t, map[string]conversion{
		"nanoseconds":          unwritable(millis[time.Time]{landing.Add(1)}, "record 1", `column "V"`, "timestamp(nanosecond)"),
		"nanoseconds in a key": unwritable(plain[map[time.Time]bool]{map[time.Time]bool{landing.Add(1): true}}, "truncate it"),
		"year 1 in nanos":      unwritable(nanos[time.Time]{}, "outside the range"),
		"date with time":       unwritable(days[time.Time]{landing}, "midnight"),
		"too many days":        unwritable(days[int64]{1 << 40}, "outside the range"),
		"too many digits":      unwritable(cents[int64]{1_000_000_000}, "10000000.00 has more digits"),
		"too many places":      unwritable(cents[float64]{0.125}, "more places"),
		"not a number":         unwritable(cents[string]{"1,5"}, "not a decimal"),
		"not UTF-8":            unwritable(plain[string]{"\xff"}, "[]byte"),
		"not a struct":         unwritable("line", "use a struct"),
		"no columns":           unwritable(struct{ hidden int }{1}, "no exported field"),
		"recursive":            unwritable(tree{}, "holds itself"),
		"complex number":       unwritable(plain[complex128]{}, "field plain.V", `parquet:"-"`),
		"wrong tag":            unwritable(days[string]{}, "cannot hold date"),
		"unknown option": unwritable(struct {
			V int `parquet:",decimal"`
		}{}, "unknown tag option"),
	})
}

func TestNamesMatchLooselyUnlessThatIsAmbiguous(t *testing.T) {
	s := rddtest.Session(t)
	type stored struct {
		A int `parquet:"user_id"`
		B int `parquet:"x"`
		C int `parquet:"_X"`
	}
	type wanted struct {
		UserID int
		Exact  int    `parquet:"_X"`
		Added  string `parquet:",missingok"`
	}
	path := written(t, s, stored{1, 2, 3})
	equal(t, collect(t, reading[wanted](s, path)), []wanted{{1, 3, ""}})
	fails(t, reading[struct{ X int }](s, path), path, `"x" or "_X"`)
}

func TestAColumnThatOlderFilesLack(t *testing.T) {
	s := rddtest.Session(t)
	type address struct {
		City string
		Zip  *string
	}
	type newer struct {
		ID     int
		Coupon *string
		Home   address
		Work   *address
	}
	type older struct {
		ID   int
		Home struct{ City string }
	}
	full := newer{2, new("half"), address{"Oslo", new("0150")}, &address{City: "Bergen"}}
	old, recent := written(t, s, older{ID: 1}), written(t, s, full)
	equal(t, collect(t, reading[newer](s, old+","+recent)), []newer{{ID: 1}, full})
	fails(t, reading[struct{ Coupon *string }](s, recent+","+old), old, "none of the columns", "only ID, Home")
	fails(t, reading[struct {
		ID     int
		Coupon *string `wick:"required"`
	}](s, old), old, `"Coupon"`, "required")
	fails(t, reading[struct{ Coupon string }](s, recent+","+old), old, `"Coupon"`)
}

func TestDeltasOfInt32ThatWrapRound(t *testing.T) {
	type deltas struct {
		V int32  `parquet:",delta"`
		U uint32 `parquet:",delta"`
	}
	type wanted struct{ V, U int64 }
	path := foreign(t, []deltas{{math.MinInt32, math.MaxUint32}, {math.MaxInt32, 0}, {-1, 1 << 31}}, pq.MaxRowsPerRowGroup(2))
	equal(t, collect(t, reading[wanted](rddtest.Session(t), path)), []wanted{{math.MinInt32, math.MaxUint32}, {math.MaxInt32, 0}, {-1, 1 << 31}})
}

func TestLayoutsOfOlderWriters(t *testing.T) {
	type stored struct {
		At     deprecated.Int96
		Bare   []int32 // repeated, with no LIST group
		Groups []plain[string]
	}
	type wanted struct {
		At     time.Time
		Bare   []int
		Groups []*plain[string]
	}
	sinceMidnight := uint64(landing.Sub(midnight))
	at := deprecated.Int96{uint32(sinceMidnight), uint32(sinceMidnight >> 32), 2440423}
	path := foreign(t, []stored{{at, []int32{1, 2}, nil}, {at, nil, []plain[string]{{"a"}, {"b"}}}}, pq.DataPageVersion(2))
	equal(t, collect(t, reading[wanted](rddtest.Session(t), path)), []wanted{
		{landing, []int{1, 2}, []*plain[string]{}},
		{landing, []int{}, []*plain[string]{{"a"}, {"b"}}},
	})
}
