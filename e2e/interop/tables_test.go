//go:build interop

package interop

import (
	"math"
	"time"
)

// In these tables a column has its field's name. The tag peer gives its type where the field's leaves that open.
// Every column may be missing, since no peer has all the types in every format.

type everything struct {
	ID      int64
	Flag    *bool
	Int8    *int8
	Int16   *int16
	Int32   *int32
	Int64   *int64
	Uint32  *uint32 `wick:"missingok"`
	Uint64  *uint64 `wick:"missingok"`
	Float32 *float32
	Float64 *float64
	Endless *float64 `wick:"missingok"`
	Text    *string
	Bytes   []byte         `wick:"missingok" csv:"-"`
	Day     *time.Time     `wick:"missingok" peer:"date" parquet:",date"`
	Zoned   *time.Time     `wick:"missingok" peer:"time"`
	Naive   *time.Time     `wick:"missingok" peer:"naive" parquet:",timestamp(microsecond:local)"`
	Nanos   *time.Time     `wick:"missingok" peer:"nanos" parquet:",timestamp(nanosecond:local)"`
	Ancient *time.Time     `wick:"missingok" peer:"date" parquet:",date"`
	Epoch   *time.Time     `wick:"missingok,unixmilli" peer:"time"`
	Took    *time.Duration `wick:"missingok" peer:"duration"`
	Money   *string        `wick:"missingok" peer:"money" parquet:",decimal(2:18)"`
	Wide    *string        `wick:"missingok" peer:"wide" parquet:",decimal(10:38)"`

	Numbers []*int64          `wick:"missingok"`
	Texts   []*string         `wick:"missingok"`
	Grid    [][]float64       `wick:"missingok"`
	Lookup  map[string]*int64 `wick:"missingok"`
	Order   *order            `wick:"missingok"`
}

type order struct {
	Name  *string
	Items []*item
}

type item struct {
	Paid *bool
	At   *time.Time `peer:"time"`
}

var awkwardTexts = []string{
	"plain", "", " padded ", "a,b;c|d", `say "hi"`, `"`, "it's", "two\nlines", "cr\r\nlf", "tab\t", `back\slash`, `ends\`, `\"`, `\n`,
	"Zürich 日本 😀", "NULL", "NA", "None", "007", "true", "#note", "[x]", "{a=1}", "=1+1", "\u2028\u00a0\x01",
}

func at(text string) *time.Time {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		panic(err)
	}
	return &t
}

// everyValue has a row of ordinary values, two of extremes, one of zeros, and nulls beside each awkward text.
func everyValue() []everything {
	rows := []everything{{
		Flag: new(true), Int8: new(int8(1)), Int16: new(int16(2)), Int32: new(int32(3)), Int64: new(int64(1<<53 + 1)),
		Uint32: new(uint32(4)), Uint64: new(uint64(5)), Float32: new(float32(0.1)), Float64: new(1234.125), Endless: new(math.NaN()),
		Bytes: []byte("bytes"), Day: at("2024-02-29T00:00:00Z"), Zoned: at("2024-03-05T10:11:12.123456Z"),
		Naive: at("2024-03-05T10:11:12.123456Z"), Nanos: at("2024-03-05T10:11:12.123456789Z"), Ancient: at("1582-10-04T00:00:00Z"),
		Epoch: at("2024-03-05T10:11:12.123Z"), Took: new(90 * time.Second), Money: new("12.34"), Wide: new("1.5000000000"),
		Numbers: []*int64{new(int64(1)), nil, new(int64(1<<53 + 1))}, Texts: []*string{nil}, Grid: [][]float64{{1.5, 2}, {}, nil},
		Lookup: map[string]*int64{"a": new(int64(1)), "b, 'c'=": nil},
		Order:  &order{new(`it's "a", b`), []*item{{new(true), at("2024-03-05T10:11:12.123456Z")}, nil, {}}},
	}, {
		Flag: new(false), Int8: new(int8(math.MinInt8)), Int16: new(int16(math.MinInt16)), Int32: new(int32(math.MinInt32)),
		Int64: new(int64(math.MinInt64 + 1)), Float32: new(float32(-1.25e-7)), Float64: new(-2.2250738585072014e-308), Endless: new(math.Inf(-1)),
		Bytes: []byte{0xff, 0, '\\', '\'', '"', '\n'}, Day: at("1969-07-20T00:00:00Z"), Zoned: at("1969-07-20T20:17:40.000001Z"),
		Naive: at("1969-12-31T23:59:59.999999Z"), Nanos: at("1969-12-31T23:59:59.999999999Z"), Ancient: at("0001-01-01T00:00:00Z"),
		Epoch: at("1969-07-20T20:17:40.001Z"), Took: new(-1500 * time.Microsecond), Money: new("-0.01"), Wide: new("-1234567890123456789012345678.0123456789"),
	}, {
		Int8: new(int8(math.MaxInt8)), Int16: new(int16(math.MaxInt16)), Int32: new(int32(math.MaxInt32)), Int64: new(int64(math.MaxInt64)),
		Uint32: new(uint32(math.MaxUint32)), Uint64: new(uint64(math.MaxUint64)), Float32: new(float32(math.MaxFloat32)), Float64: new(1.5e308),
		Endless: new(math.Inf(1)), Day: at("2200-12-31T00:00:00Z"), Zoned: at("2200-12-31T23:59:59.999999Z"), Ancient: at("9999-12-31T00:00:00Z"),
		Took: new(400*24*time.Hour + time.Hour + time.Microsecond), Money: new("9999999999999999.99"), Wide: new("0.0000000001"),
	}, {
		Int8: new(int8), Int16: new(int16), Int32: new(int32), Int64: new(int64), Uint32: new(uint32), Uint64: new(uint64),
		Float32: new(float32), Float64: new(float64), Bytes: []byte{}, Day: at("1970-01-01T00:00:00Z"), Zoned: at("1970-01-01T00:00:00Z"),
		Epoch: at("1970-01-01T00:00:00Z"), Took: new(time.Duration), Money: new("0.00"), Wide: new("0.0000000000"),
		Numbers: []*int64{}, Texts: []*string{}, Grid: [][]float64{}, Lookup: map[string]*int64{}, Order: &order{Items: []*item{}},
	}, {
		Float64: new(1.0 / 3), Order: &order{},
	}}
	for _, text := range awkwardTexts {
		rows = append(rows, everything{Text: &text, Texts: []*string{&text, new("next")}})
	}
	for i := range rows {
		rows[i].ID = int64(i)
	}
	return rows
}

// filed is written into folders named for folderKeys.
type filed struct {
	ID    int64
	Note  string
	Place string
	Team  *string
	Day   *time.Time `peer:"date" parquet:",date"`
	Level *int32
}

var folderKeys = []string{"Place", "Team", "Day", "Level"}

func everyFolder() []filed {
	rows := []filed{{Place: "nulls"}}
	for _, place := range []string{
		"", "Zürich", "日本 😀", "a b", " padded ", "a+b", "a/b", `a\b`, "a=b", "a:b", "50%", "%41", "a,b", `'"`, "#?*[]{}", "two\nlines", "..", "_x", "007", "NULL",
	} {
		rows = append(rows, filed{Place: place, Team: new("blå"), Day: at("2026-03-01T00:00:00Z"), Level: new(int32(-7))})
	}
	for i := range rows {
		rows[i].ID, rows[i].Note = int64(i), "kept"
	}
	return rows
}
