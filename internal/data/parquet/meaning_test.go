package parquet_test

import (
	"encoding/base64"
	"math"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// What pyarrow 24 notes for one column, V, of each type.
const (
	arrowSeconds = "/////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAESEAAAABgAAAAEAAAA" +
		"AAAAAAEAAABWAAYACAAGAAYAAAAAAAAA"
	arrowMillis = "/////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAESEAAAABgAAAAEAAAA" +
		"AAAAAAEAAABWAAAABAAEAAQAAAAAAAAA"
	arrowMicros = "/////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAESEAAAABgAAAAEAAAA" +
		"AAAAAAEAAABWAAYACAAGAAYAAAAAAAIA"
	arrowTimestampSeconds = "/////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAEKEAAAABgAAAAEAAAA" +
		"AAAAAAEAAABWAAAABAAEAAQAAAAAAAAA"
	arrowDate64 = "/////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAEIEAAAABgAAAAEAAAA" +
		"AAAAAAEAAABWAAAABAAEAAQAAAAAAAAA"
	arrowPeriods = "/////xABAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAYAAAAAAASABgACAAGAAcADAAAABAAFAASAAAAAAABAhQAAACwAAAA" +
		"CAAAABAAAAAAAAAAAQAAAFYAAAACAAAATAAAAAQAAADE////HAAAAAQAAAANAAAAcGFuZGFzLnBlcmlvZAAAABQAAABBUlJPVzpleHRlbnNpb246bmFtZQAAAAAIAAwA" +
		"BAAIAAgAAAAcAAAABAAAAA0AAAB7ImZyZXEiOiAiTSJ9AAAAGAAAAEFSUk9XOmV4dGVuc2lvbjptZXRhZGF0YQAAAAAIAAwACAAHAAgAAAAAAAABQAAAAA=="
)

// arrowRace is ID: int64, Laps: large_list<struct<N: int64, Took: duration[s]>>, ByName: map<string, duration[ms]>, and
// Took: a dictionary of duration[us].
const arrowRace = "/////1ACAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAArP///wQAAAAEAAAA8AEAACABAABkAAAAFAAAABAAGAAIAAYABwAMABAAFAAQAAAAAAABEhQAAAA4AAAA" +
	"IAAAAAQAAAAAAAAABAAAAFRvb2sAAAAACAAIAAAABAAIAAAABAAAAEj+//8AAAABIAAAAL7+//8AAAIAjP7//wAAAREUAAAAHAAAAAQAAAABAAAAFAAAAAYAAABCeU5h" +
	"bWUAABj///+o////AAAADRgAAAAgAAAABAAAAAIAAABQAAAAFAAAAAcAAABlbnRyaWVzAEj////o/v//AAABEhAAAAAYAAAABAAAAAAAAAAFAAAAdmFsdWUAAABw////" +
	"EAAUAAgAAAAHAAwAAAAQABAAAAAAAAAFEAAAABQAAAAEAAAAAAAAAAMAAABrZXkApP///0T///8AAAEVFAAAABwAAAAEAAAAAQAAABQAAAAEAAAATGFwcwAAAADQ////" +
	"cP///wAAAQ0YAAAAJAAAAAQAAAACAAAATAAAABgAAAAEAAAAaXRlbQAAAAAEAAQABAAAAKT///8AAAESEAAAABwAAAAEAAAAAAAAAAQAAABUb29rAAAGAAgABgAGAAAA" +
	"AAAAANT///8AAAECEAAAABQAAAAEAAAAAAAAAAEAAABOAAAAxP///wAAAAFAAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAECEAAAABwAAAAEAAAAAAAAAAIAAABJRAAA" +
	"CAAMAAgABwAIAAAAAAAAAUAAAAAAAAAA"

func arrowNote(schema string) pq.WriterOption { return pq.KeyValueMetadata("ARROW:schema", schema) }

func sparkNote(fields string) pq.WriterOption {
	return pq.KeyValueMetadata("org.apache.spark.sql.parquet.row.metadata", `{"type":"struct","fields":[`+fields+`]}`)
}

func sparkColumn(typ string) pq.WriterOption { return sparkNote(`{"name":"V","type":"` + typ + `"}`) }

func noted[From, To any](note pq.WriterOption, from From, want To) conversion {
	return func(t *testing.T, s *rdd.Session) {
		equal(t, collect(t, reading[To](s, foreign(t, []plain[From]{{from}}, note))), []To{want})
	}
}

func notedUnreadable[To, From any](note pq.WriterOption, from From, phrases ...string) conversion {
	return func(t *testing.T, s *rdd.Session) {
		path := foreign(t, []plain[From]{{from}}, note)
		fails(t, reading[plain[To]](s, path), append(phrases, path, `column "V"`)...)
	}
}

type timeout time.Duration

func TestIntegersCountWhatTheNotesSay(t *testing.T) {
	took, second := plain[time.Duration]{90 * time.Second}, landing.Truncate(time.Second)
	runAll(t, map[string]conversion{
		"seconds":            noted(arrowNote(arrowSeconds), 90, took),
		"milliseconds":       noted(arrowNote(arrowMillis), 90_000, took),
		"microseconds":       noted(arrowNote(arrowMicros), 90_000_000, took),
		"Spark's interval":   noted(sparkColumn("interval minute"), 90_000_000, took),
		"no note":            noted(pq.KeyValueMetadata("other", ""), int64(90e9), took),
		"into an integer":    noted(arrowNote(arrowMillis), 90_000, plain[int64]{90_000}),
		"months as a count":  noted(sparkColumn("interval year to month"), int32(14), plain[int]{14}),
		"timestamp":          noted(arrowNote(arrowTimestampSeconds), second.Unix(), plain[time.Time]{second}),
		"timestamp as ticks": noted(arrowNote(arrowTimestampSeconds), second.Unix(), millis[int64]{second.UnixMilli()}),
		"date":               noted(arrowNote(arrowDate64), midnight.UnixMilli(), plain[time.Time]{midnight}),
		"damaged, not used":  noted(arrowNote("!"), 7, plain[int64]{7}),
		"Wick's own":         becomes(plain[time.Duration]{math.MinInt64}, plain[timeout]{math.MinInt64}),

		"too long":     notedUnreadable[time.Duration](arrowNote(arrowSeconds), int64(1e10), "row 1", "292 years"),
		"months":       notedUnreadable[time.Duration](sparkColumn("interval year"), int32(12), "months", "an int64"),
		"periods":      notedUnreadable[time.Duration](arrowNote(arrowPeriods), 648, "periods"),
		"as a time":    notedUnreadable[time.Time](arrowNote(arrowMicros), 1, "holds durations"),
		"defined type": notedUnreadable[timeout](arrowNote(arrowMicros), 1, "whose unit Wick cannot tell"),
		"damaged":      notedUnreadable[time.Duration](arrowNote(arrowMicros[:60]), 1, "metadata that Wick cannot read"),
		"other shape": notedUnreadable[time.Duration](
			sparkNote(`{"name":"V","type":{"type":"map","keyType":"long","valueType":"interval day"}}`), 1, "metadata that Wick cannot read"),
	})
}

type (
	lap[D any]  struct{ N, Took D }
	race[D any] struct {
		Took   *D
		ByName map[string]D
		Laps   []lap[D] `parquet:",list"`
	}
)

func TestDurationsAtAnyDepth(t *testing.T) {
	s := rddtest.Session(t)
	// The notes have a column that the file lacks, and another order.
	spark := sparkNote(`{"name":"ID","type":"long"},{"name":"Took","type":"interval day to second"},
		{"name":"Laps","type":{"type":"array","elementType":{"type":"struct","fields":[{"name":"N","type":"long"},{"name":"Took","type":"interval second"}]}}},
		{"name":"ByName","type":{"type":"map","keyType":"string","valueType":"interval hour"}}`)
	stored := []race[int64]{{new(int64(1)), map[string]int64{"a": -2}, []lap[int64]{{3, 4}}}}
	in := func(took, byName, ofLap time.Duration) race[time.Duration] {
		return race[time.Duration]{&took, map[string]time.Duration{"a": -2 * byName}, []lap[time.Duration]{{3, 4 * ofLap}}}
	}
	// One task reads files whose schemas differ in nothing but their notes.
	paths := foreign(t, stored, arrowNote(arrowRace)) + "," + foreign(t, stored) + "," + foreign(t, stored, spark)
	equal(t, collect(t, reading[race[time.Duration]](s, paths, rdd.Partitions(1))), []race[time.Duration]{
		in(time.Microsecond, time.Millisecond, time.Second), in(1, 1, 1), in(time.Microsecond, time.Microsecond, time.Microsecond),
	})
}

func TestWickMarksItsOwnDurations(t *testing.T) {
	s := rddtest.Session(t)
	type stored struct {
		At   time.Time
		Laps map[string][]lap[time.Duration]
	}
	path := written(t, s, stored{})
	fails(t, reading[struct{ Laps map[string][]lap[time.Time] }](s, path), "holds durations")
	equal(t, describe(t, path).Columns[1].Parts[1].Parts[0].Parts[0].Scalar.GoTypes(), "a time.Duration")
	if note, ok := open(t, written(t, s, plain[int64]{})).Lookup("ARROW:schema"); ok {
		t.Errorf("a file with no duration has the note %s", note)
	}
}

func TestADamagedNoteNeverStopsOtherFields(t *testing.T) {
	s := rddtest.Session(t)
	whole, err := base64.StdEncoding.DecodeString(arrowMicros)
	must(t, err)
	for i := range whole {
		whole[i] ^= 0xf4
		noted(arrowNote(base64.StdEncoding.EncodeToString(whole)), 7, plain[int]{7})(t, s)
		whole[i] ^= 0xf4
	}
}

// skips checks that a filter gives just those values, and reads no more than their row groups of one row each.
func skips[T any](t *testing.T, path string, filter rdd.Option, want ...T) {
	t.Helper()
	s, take := metered(t)
	equal(t, collect(t, reading[T](s, path, filter)), want)
	equal(t, take().InputRecords, int64(len(want)))
}

func TestFiltersCompareInTheFilesUnit(t *testing.T) {
	stored, each := []plain[int64]{{-1}, {89}, {90}, {91}}, pq.MaxRowsPerRowGroup(1)
	type took = plain[time.Duration]
	path := foreign(t, stored, each, arrowNote(arrowSeconds), pq.BloomFilters(pq.SplitBlockFilter(10, "V")))
	skips(t, path, files.Equal("V", 90*time.Second, 91*time.Second+1), took{90 * time.Second})
	skips(t, path, files.AtLeast("V", 90*time.Second+1), took{91 * time.Second})
	skips(t, path, files.Below("V", -time.Second+1), took{-time.Second})
	skips(t, path, files.Equal[int64]("V", 89), plain[int64]{89})

	path = foreign(t, stored, each)
	skips(t, path, files.AtLeast("V", time.UnixMicro(90_001)), unixMilli[time.Time]{time.UnixMilli(91)})
	skips(t, path, files.Equal("V", time.UnixMilli(-1)), unixMilli[time.Time]{time.UnixMilli(-1)})
}
