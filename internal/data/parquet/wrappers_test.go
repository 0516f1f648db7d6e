package parquet_test

import (
	"database/sql"
	"math"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type (
	unix[T any] struct {
		V T `wick:"unix"`
	}
	unixMilli[T any] struct {
		V T `wick:"unixmilli"`
	}
	lenient[T any] struct {
		V T `wick:"optional"`
	}

	stamp   struct{ time.Time }
	ownDate time.Time
)

func (d ownDate) Equal(other ownDate) bool { return time.Time(d).Equal(time.Time(other)) }
func (s stamp) Equal(other stamp) bool     { return s.Time.Equal(other.Time) }
func (d ownDate) MarshalText() ([]byte, error) {
	return time.Time(d).AppendFormat(nil, "2 Jan 2006"), nil
}
func (d *ownDate) UnmarshalText(text []byte) error {
	t, err := time.Parse("2 Jan 2006", string(text))
	*d = ownDate(t)
	return err
}

func present[T any](v T) rdd.Optional[T] { return rdd.Optional[T]{Value: v, Present: true} }

func TestTheWickTag(t *testing.T) {
	runAll(t, map[string]conversion{
		"null":              becomes(plain[*int64]{}, lenient[int64]{}),
		"zero":              becomes(lenient[time.Time]{}, plain[*time.Time]{}),
		"null elements":     becomes(plain[[]*int]{[]*int{nil, new(1)}}, lenient[[]int]{[]int{0, 1}}),
		"zero elements":     becomes(lenient[[]int]{[]int{0}}, plain[[]*int]{[]*int{new(0)}}),
		"before 1970":       becomes(plain[[]int64]{[]int64{landing.UnixMilli()}}, unixMilli[[]time.Time]{[]time.Time{landing}}),
		"unsigned seconds":  becomes(plain[uint32]{math.MaxUint32}, unix[sql.NullTime]{sql.NullTime{Time: time.Unix(math.MaxUint32, 0), Valid: true}}),
		"still a timestamp": becomes(unix[time.Time]{landing}, plain[time.Time]{landing}),
		"timestamp's unit":  becomes(plain[time.Time]{landing}, unix[time.Time]{landing}),
		"wrong unit":        unreadable[unix[time.Time]](plain[int64]{1709633472000}, "row 1", "outside the years"),
		"largest unsigned":  unreadable[unix[time.Time]](plain[uint64]{math.MaxUint64}, "outside the years"),
		"no tag":            unreadable[plain[time.Time]](plain[int64]{1709633472000}, `wick:"unixmilli"`),
	})
}

// flagged and pointed are the same columns.
type (
	flagged struct {
		ID    int
		Name  sql.NullString
		Cents sql.NullInt32 `parquet:",decimal(2:9)"`
		At    sql.NullTime
		Stamp rdd.Optional[stamp]
		Each  []rdd.Optional[int8]
		All   rdd.Optional[[]string]
		ByKey map[string]sql.Null[lap[sql.NullBool]]
	}
	pointed struct {
		ID        int
		Name      *string
		Cents     *int32 `parquet:",decimal(2:9)"`
		At, Stamp *time.Time
		Each      []*int8
		All       []string
		ByKey     map[string]*lap[*bool]
	}
)

func TestFlaggedTypesAreAValueOrANull(t *testing.T) {
	s := rddtest.Session(t)
	flags := []flagged{{ID: 1}, {
		2, sql.NullString{Valid: true}, sql.NullInt32{Int32: 5, Valid: true}, sql.NullTime{Time: landing, Valid: true}, present(stamp{landing}),
		[]rdd.Optional[int8]{{}, present[int8](0), present[int8](-3)}, present([]string{}),
		map[string]sql.Null[lap[sql.NullBool]]{"a": {}, "b": {V: lap[sql.NullBool]{N: sql.NullBool{Valid: true}}, Valid: true}},
	}}
	pointers := []pointed{{ID: 1}, {
		2, new(""), new(int32(5)), &landing, &landing, []*int8{nil, new(int8(0)), new(int8(-3))}, []string{},
		map[string]*lap[*bool]{"a": nil, "b": {N: new(false)}},
	}}
	equal(t, collect(t, reading[pointed](s, written(t, s, flags...))), pointers)
	equal(t, collect(t, reading[flagged](s, written(t, s, pointers...))), flags)
	equal(t, collect(t, reading[lap[sql.NullBool]](s, written(t, s, struct{ N *bool }{}))), []lap[sql.NullBool]{{}})

	dir := newDir(t)
	collect(t, writing(s, dir, flags, files.PartitionBy("Cents", "Stamp")))
	equal(t, collect(t, reading[flagged](s, dir, files.Below("ID", 2))), flags[:1])
	equal(t, collect(t, reading[flagged](s, dir, files.Equal("Stamp", landing))), flags[1:])

	type same = plain[rdd.Optional[struct {
		Value   plain[int]
		Present bool
	}]]
	var confusing same
	confusing.V.Present, confusing.V.Value.Value.V = true, 3
	runAll(t, map[string]conversion{
		"only the flag counts": becomes(plain[sql.NullInt64]{sql.NullInt64{Int64: 4}}, plain[*int64]{}),
		"a nil slice is empty": becomes(plain[rdd.Optional[[]int]]{present[[]int](nil)}, plain[[]int]{[]int{}}),
		"two kinds of null":    becomes(plain[rdd.Optional[*int]]{present[*int](nil)}, plain[rdd.Optional[*int]]{present[*int](nil)}),
		"fields of its names":  becomes(confusing, confusing),
		"wrapper":              becomes(days[ownDate]{ownDate(midnight)}, plain[*stamp]{&stamp{midnight}}),
	})
}

func TestFiltersOnFlaggedTypesAndWrappers(t *testing.T) {
	each := pq.MaxRowsPerRowGroup(1)
	path := foreign(t, []plain[*int64]{{}, {new(int64(0))}, {new(int64(5))}}, each)
	skips(t, path, files.Below[int64]("V", 5), plain[rdd.Optional[int64]]{present[int64](0)})
	five := sql.NullInt64{Int64: 5, Valid: true}
	skips(t, path, files.Equal("V", five), plain[sql.NullInt64]{five})
	fails(t, reading[plain[sql.NullInt64]](rddtest.Session(t), path, files.Equal("V", sql.NullInt64{})), "a null fails every filter")

	path = foreign(t, []plain[time.Time]{{midnight}, {landing}}, each)
	skips(t, path, files.AtLeast("V", landing), plain[stamp]{stamp{landing}})
	skips(t, path, files.Below("V", stamp{landing}), plain[ownDate]{ownDate(midnight)})
}

func TestAWrapperNamesItsFolderWithItsOwnText(t *testing.T) {
	type row struct {
		Day ownDate
		N   int
	}
	s, dir, rows := rddtest.Session(t), newDir(t), []row{{ownDate(midnight), 1}}
	if path := collect(t, writing(s, dir, rows, files.PartitionBy("Day")))[0].Path; !strings.Contains(path, "Jul") {
		t.Errorf("the file is %s", path)
	}
	equal(t, collect(t, reading[row](s, dir, files.Equal("Day", midnight))), rows)
}

// Earlier releases wrote these types just as they write any struct that has the same fields.
func TestFlaggedTypesAndWrappersThatWereWrittenAsStructs(t *testing.T) {
	type group[T any] struct {
		Value   T
		Present bool
	}
	type timeGroup struct{ Time time.Time }
	type stored struct {
		N    group[int]
		Name struct {
			String string
			Valid  bool
		}
		Laps []group[lap[group[timeGroup]]]
		At   *timeGroup
		Day  string
	}
	type wanted struct {
		N    rdd.Optional[int]
		Name sql.NullString
		Laps []rdd.Optional[lap[rdd.Optional[stamp]]]
		At   *stamp
		Day  ownDate
	}
	full := stored{N: group[int]{0, true}, At: &timeGroup{landing}, Day: "20 Jul 1969", Laps: make([]group[lap[group[timeGroup]]], 2)}
	full.Name.String, full.Name.Valid = "a", true
	full.Laps[1].Present, full.Laps[1].Value.Took = true, group[timeGroup]{timeGroup{landing}, true}
	want := []wanted{{}, {
		present(0), sql.NullString{String: "a", Valid: true},
		[]rdd.Optional[lap[rdd.Optional[stamp]]]{{}, present(lap[rdd.Optional[stamp]]{Took: present(stamp{landing})})}, &stamp{landing}, ownDate(midnight),
	}}
	s := rddtest.Session(t)
	path := written(t, s, stored{Day: "1 Jan 0001"}, full)
	equal(t, collect(t, reading[wanted](s, path)), want)
	for _, filter := range []rdd.Option{files.Equal("N", 0), files.AtLeast("At", midnight), files.AtLeast("Day", midnight)} {
		equal(t, collect(t, reading[wanted](s, path, filter)), want[1:])
	}
}
