package parquet_test

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// rising has columns that each rise with the row, through zero or through the bit of the sign.
type rising struct {
	ID    int64
	Flag  bool
	Small *int32
	U32   uint32
	U64   uint64
	Real  float32
	Text  string
	Fixed [3]byte
	Day   int32 `parquet:",date"`
	At    int64 `parquet:",timestamp(millisecond)"`
	Cents int64 `parquet:",decimal(2:18)"`
	Price int32 `parquet:",decimal(1:9)"`
	Wide  int64 `parquet:",decimal(2:30)"`
	List  []int32
}

// converted reads those columns into other types, scales and units.
type converted struct {
	ID    int64
	Flag  bool
	Small *int16
	U32   int64
	U64   uint64
	Real  float64
	Text  string
	Fixed [3]byte
	Day   time.Time
	At    int64 `parquet:",timestamp(microsecond)"`
	Cents int64 `parquet:",decimal(3:18)"`
	Price float64
	Wide  int64 `parquet:",decimal(2:30)"`
	List  []int32
}

func risingRows(count int) []rising {
	rows := make([]rising, count)
	for i := range rows {
		n := int64(i-count/2) / 3 * 2
		rows[i] = rising{
			ID: int64(i), Flag: n > 0, U32: uint32(1<<31 + n), U64: 1<<63 + uint64(n), Real: float32(n) / 10,
			Text:  fmt.Sprintf("%c%s%d", 'a'+i/100*2, strings.Repeat("語", i%2*12), i%7),
			Fixed: [3]byte{byte(i * 256 / count), byte(i / 3)}, Day: int32(n), At: n * 500, Cents: n, Price: int32(n), Wide: n, List: []int32{1, 2, 3}[:1+i%3],
		}
		if i > count/2 && i%4 > 0 || i < 10 {
			rows[i].Small = new(int32(n))
		}
	}
	rows[count/2].Real = float32(math.Copysign(0, -1))
	return rows
}

// near returns a value, or one beside it that no row need have.
func near(v reflect.Value, step int) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	switch out.Set(v); {
	case v.CanInt():
		out.SetInt(v.Int() + int64(step))
	case v.CanUint():
		out.SetUint(v.Uint() + uint64(step))
	case v.CanFloat():
		out.SetFloat(v.Float() + float64(step)/1000)
	case v.Kind() == reflect.String:
		out.SetString((v.String() + "!")[:v.Len()+step])
	case v.Kind() == reflect.Struct:
		out.Set(reflect.ValueOf(v.Interface().(time.Time).Add(time.Duration(step))))
	}
	return out
}

func compareValues(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.Kind() == reflect.Struct:
		return a.Interface().(time.Time).Compare(b.Interface().(time.Time))
	case a.Equal(b):
		return 0
	}
	return 1
}

func holds(op filter.Op, x, values reflect.Value) bool {
	for i := range values.Len() {
		if c := compareValues(x, values.Index(i)); op == filter.Equal && c == 0 || op == filter.AtLeast && c >= 0 || op == filter.Below && c < 0 {
			return true
		}
	}
	return false
}

// sameRow looks at a column of each layout, which shows whether they are in step after a skip.
func sameRow(a converted, b *converted) bool {
	return a.ID == b.ID && a.Text == b.Text && a.Wide == b.Wide && a.Flag == b.Flag && slices.Equal(a.List, b.List) &&
		(a.Small == nil) == (b.Small == nil) && (a.Small == nil || *a.Small == *b.Small)
}

// metered is a session that sums its tasks' metrics. take waits for a job to end, and returns that job's.
func metered(t *testing.T) (s *rdd.Session, take func() wire.TaskMetrics) {
	var sum wire.TaskMetrics
	s, jobs := rddtest.Session(t), make(chan wire.TaskMetrics, 1)
	s.Listen(func(e rdd.Event) {
		var event wire.Event
		if err := json.Unmarshal(e.JSON, &event); err != nil {
			t.Error(err)
		} else if event.Type == wire.TaskEnd && event.Task.Metrics != nil {
			m := event.Task.Metrics
			sum.InputBytes, sum.InputRecords, sum.SkippedRecords = sum.InputBytes+m.InputBytes, sum.InputRecords+m.InputRecords, sum.SkippedRecords+m.SkippedRecords
			sum.FilteredRecords += m.FilteredRecords
		} else if event.Type == wire.JobEnd {
			jobs <- sum
			sum = wire.TaskMetrics{}
		}
	})
	return s, func() wire.TaskMetrics { return <-jobs }
}

func TestSkippingKeepsTheRowsOfAPlainLoop(t *testing.T) {
	s, take := metered(t)
	own := written(t, rddtest.Session(t), risingRows(9000)...)
	var blooms []pq.BloomFilterColumn
	for f := range reflect.TypeFor[rising]().Fields() {
		blooms = append(blooms, pq.SplitBlockFilter(10, f.Name))
	}
	type copied struct {
		ID    int64
		Flag  bool
		Small *int32
		U32   uint32
		U64   uint64
		Real  float32
		Text  string
		Fixed [3]byte
		Day   int32 `parquet:",date"`
		At    int64 `parquet:",timestamp(millisecond)"`
		Cents int64 `parquet:",decimal(2:18)"`
		Price int32 `parquet:",decimal(1:9)"`
		Wide  int64 `parquet:",decimal(2:18)"` // parquet-go has no wider one for an int64
		List  []int32
	}
	var copies []copied
	for _, row := range risingRows(9000) {
		copies = append(copies, copied(row))
	}
	small := foreign(t, copies, pq.PageBufferSize(256), pq.MaxRowsPerRowGroup(2500), pq.BloomFilters(blooms...))

	rng := rand.New(rand.NewPCG(1, 2))
	for _, path := range []string{own, small} {
		all := collect(t, reading[converted](s, path))
		take()
		for field := range reflect.TypeFor[converted]().Fields() {
			if field.Name == "List" {
				continue
			}
			of := func(r *converted) reflect.Value {
				return reflect.Indirect(reflect.ValueOf(r).Elem().Field(field.Index[0]))
			}
			var skipped int64
			for round := range 6 {
				op := []filter.Op{filter.Equal, filter.AtLeast, filter.Below}[round%3]
				if field.Name == "Flag" || field.Name == "Fixed" {
					op = filter.Equal
				}
				values := reflect.Zero(reflect.SliceOf(of(&all[0]).Type()))
				for values.Len() == 0 || op == filter.Equal && rng.IntN(2) == 0 {
					edges := []int{0, 2499, 2500, 4095, 4096, len(all) / 2, 8191, 8192, len(all) - 1, rng.IntN(len(all))}
					if v := of(&all[edges[rng.IntN(len(edges))]]); v.IsValid() {
						values = reflect.Append(values, near(v, []int{0, 0, -1, 1}[rng.IntN(4)]))
					}
				}
				operands, low := filter.Operands{Column: field.Name, Values: values}, int64(rng.IntN(2)*rng.IntN(len(all)))
				var want []*converted
				for i := range all[low:] {
					row := &all[int(low)+i]
					if x := of(row); x.IsValid() && holds(op, x, values) {
						want = append(want, row)
					}
				}
				got := collect(t, reading[converted](s, path, rdd.Option(op.With(operands)), files.AtLeast("id", low), files.SplitSize(20_000+rng.Int64N(400_000))))
				m := take()
				if !slices.EqualFunc(got, want, sameRow) || m.InputRecords+m.SkippedRecords != int64(len(all)) {
					t.Fatalf("%s(%v) from row %d: got %d rows, want %d; %d were read and %d skipped", op, operands, low, len(got), len(want), m.InputRecords, m.SkippedRecords)
				}
				skipped = max(skipped, m.SkippedRecords-low)
			}
			if skipped <= 0 && path == own {
				t.Errorf("no filter on %s skipped a row", field.Name)
			}
		}
	}
}

// withMetadata returns a copy of a file whose footer has been changed.
func withMetadata(t *testing.T, path string, change func(*format.FileMetaData)) string {
	data, err := os.ReadFile(path)
	must(t, err)
	metadata := open(t, path).Metadata()
	change(metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	must(t, err)
	data = append(data[:len(data)-8-int(binary.LittleEndian.Uint32(data[len(data)-8:]))], footer...)
	changed := t.TempDir() + "/changed.parquet"
	must(t, os.WriteFile(changed, append(binary.LittleEndian.AppendUint32(data, uint32(len(footer))), "PAR1"...), 0o666))
	return changed
}

// Each file claims bounds that leave out its one row, so the row is lost if they are trusted.
func TestBoundsAreTrustedOnlyWhereTheyAreSound(t *testing.T) {
	s := rddtest.Session(t)
	row := rising{ID: 50, U32: 50, Real: 50, Text: "mm", Wide: 50}
	path := written(t, s, row)
	le := binary.LittleEndian
	i32 := func(n int32) []byte { return le.AppendUint32(nil, uint32(n)) }
	i64 := func(n int64) []byte { return le.AppendUint64(nil, uint64(n)) }
	f32 := func(f float64) []byte { return le.AppendUint32(nil, math.Float32bits(float32(f))) }
	wide := func(n byte) []byte { return append(make([]byte, 15), n) }
	filters := map[string]rdd.Option{
		"ID": files.Equal("id", row.ID), "U32": files.Equal("u32", row.U32), "Real": files.Equal("real", row.Real),
		"Text": files.Equal("text", row.Text), "Wide": files.Equal("wide", row.Wide),
	}
	const java, old, noOrders = "parquet-mr version 1.13.1 (build x)", "deprecated", "no orders"
	for _, c := range []struct {
		column, writer, form string
		least, greatest      []byte
		trusted              bool
	}{
		{"ID", "", "", i64(1), i64(2), true},
		{"ID", "", old, i64(1), i64(2), true},
		{"ID", java, noOrders, i64(1), i64(2), true},
		{"ID", java, "", i64(2), i64(1), false},
		{"ID", java, "", i32(1), i32(2), false},
		{"ID", java, "", nil, i64(2), false},
		{"U32", java, "", i32(1), i32(2), true},
		{"U32", java, "", i32(-1), i32(2), false},
		{"U32", java, old, i32(1), i32(2), false},
		{"U32", java, noOrders, i32(1), i32(2), false},
		{"U32", "Polars", "", i32(1), i32(2), false},
		{"Real", java, "", f32(1), f32(2), true},
		{"Real", java, "", f32(math.NaN()), f32(2), false},
		{"Real", java, "", f32(60), f32(math.NaN()), false},
		{"Text", java, "", []byte("a"), []byte("b"), true},
		{"Text", "Polars", "", []byte("a"), []byte("b"), true},
		{"Text", java, "", []byte("a"), []byte("m"), false},
		{"Text", java, "", []byte("x"), nil, false},
		{"Text", java, old, []byte("a"), []byte("b"), false},
		{"Text", java, noOrders, []byte("a"), []byte("b"), false},
		{"Text", "", "", []byte("a"), []byte("b"), false},
		{"Text", "parquet-mr", "", []byte("a"), []byte("b"), false},
		{"Text", "parquet-mr (build x)", "", []byte("a"), []byte("b"), false},
		{"Text", "parquet-mr version 1.6.0 (build x)", "", []byte("a"), []byte("b"), false},
		{"Text", "parquet-cpp version 1.2.0", "", []byte("a"), []byte("b"), false},
		{"Wide", java, "", wide(1), wide(2), true},
		{"Wide", java, "", wide(1)[1:], wide(2)[1:], false},
		{"Wide", java, old, wide(1), wide(2), false},
		{"Wide", "parquet-cpp version 1.5.1-SNAPSHOT", "", wide(1), wide(2), false},
	} {
		lying := withMetadata(t, path, func(file *format.FileMetaData) {
			if file.CreatedBy = c.writer; c.form == noOrders {
				file.ColumnOrders = nil
			}
			for i, chunk := range file.RowGroups[0].Columns {
				if stats := &file.RowGroups[0].Columns[i].MetaData.Statistics; chunk.MetaData.PathInSchema[0] == c.column {
					if *stats = (format.Statistics{MinValue: c.least, MaxValue: c.greatest}); c.form == old {
						*stats = format.Statistics{Min: c.least, Max: c.greatest}
					}
				}
			}
		})
		if got := collect(t, reading[rising](s, lying, filters[c.column])); (len(got) == 0) != c.trusted {
			t.Errorf("%+v: got %d rows", c, len(got))
		}
	}
}

func TestINT96IsFilteredWithoutItsBounds(t *testing.T) {
	type legacy struct{ Day deprecated.Int96 }
	type read struct{ Day time.Time }
	const epoch = 2440588
	path := foreign(t, []legacy{{deprecated.Int96{5, 0, epoch + 1}}, {deprecated.Int96{9, 0, epoch}}})
	equal(t, collect(t, reading[read](rddtest.Session(t), path, files.Below("day", time.Unix(1, 0)))), []read{{time.Unix(0, 9).UTC()}})
}

func TestABloomFilterSkipsTheRowGroupsThatLackAValue(t *testing.T) {
	type shuffled struct {
		ID   int64
		Real float32
		Text string
	}
	rows := make([]shuffled, 4000)
	for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(len(rows)) {
		rows[i] = shuffled{int64(n - 2000), -float32(n - 2000), fmt.Sprint(n)} // with a zero that is negative
	}
	path := foreign(t, rows, pq.MaxRowsPerRowGroup(1000), pq.BloomFilters(pq.SplitBlockFilter(20, "ID"), pq.SplitBlockFilter(20, "Real"), pq.SplitBlockFilter(20, "Text")))
	s := rddtest.Session(t)
	for _, filter := range []rdd.Option{files.Equal[int64]("id", 0, 9999), files.Equal[float32]("real", 0), files.Equal("text", "2000", "2000x")} {
		d := reading[shuffled](s, path, filter)
		equal(t, collect(t, d), []shuffled{{0, 0, "2000"}})
		if plan, err := d.Explain(t.Context()); !strings.Contains(plan, "skips 3 of 4 row groups and 3,") {
			t.Errorf("got %s, %v", plan, err)
		}
	}
}

func TestOneDayOfASortedYearReadsUnderAFiftieth(t *testing.T) {
	type sale struct {
		At       time.Time
		Customer int64
		Amount   float64
		Country  string
	}
	const perDay = 1500
	start, rng := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(1, 2))
	sales := make([]sale, 365*perDay)
	for i := range sales {
		sales[i] = sale{start.Add(time.Duration(i) * (24 * time.Hour / perDay)), rng.Int64N(1e9), float64(rng.IntN(1e6)) / 100, []string{"NO", "SE", "DK"}[rng.IntN(3)]}
	}
	s, take := metered(t)
	part := collect(t, writing(rddtest.Session(t), newDir(t), sales))[0]
	for _, day := range []int{0, 87, 200, 364} { // 87 is in two row groups
		got := collect(t, reading[sale](s, part.Path, files.AtLeast("at", start.AddDate(0, 0, day)), files.Below("at", start.AddDate(0, 0, day+1))))
		if !slices.Equal(got, sales[day*perDay:][:perDay]) {
			t.Errorf("day %d has other rows", day)
		}
		if read := take().InputBytes; read*50 >= part.Bytes {
			t.Errorf("day %d read %d of %d bytes", day, read, part.Bytes)
		} else {
			t.Logf("day %d read %d of %d bytes", day, read, part.Bytes)
		}
	}
}

func TestDamagedStatisticsGiveRowsOrAnErrorThatNamesTheFile(t *testing.T) {
	type row struct {
		ID   int64
		Text *string
	}
	rows := make([]row, 40)
	for i := range rows {
		rows[i] = row{int64(i), new(fmt.Sprint(i))}
	}
	path := foreign(t, rows, pq.PageBufferSize(64), pq.BloomFilters(pq.SplitBlockFilter(4, "ID"), pq.SplitBlockFilter(4, "Text")))
	sound, err := os.ReadFile(path)
	must(t, err)
	s, rng, start := rddtest.Session(t), rand.New(rand.NewPCG(1, 2)), int(open(t, path).Metadata().RowGroups[0].Columns[0].MetaData.BloomFilterOffset)
	for range 300 {
		damaged := slices.Clone(sound)
		damaged[start+rng.IntN(len(sound)-start)] ^= 1 << rng.IntN(8)
		must(t, os.WriteFile(path, damaged, 0o666))
		got, err := reading[row](s, path, files.Equal[int64]("id", 3, 30), files.Equal("text", "30", "31")).Collect(t.Context())
		if err != nil && !strings.Contains(err.Error(), path) || len(got) > 1 || len(got) == 1 && got[0].ID != 30 {
			t.Fatalf("got %v, %v", got, err)
		}
	}
}

func TestAUUIDInAStringIsFilteredWithoutItsStatistics(t *testing.T) {
	type stored struct {
		ID [16]byte `parquet:",uuid"`
	}
	type spelled struct{ ID string }
	const first, last = "00000000-0000-0000-0000-000000000001", "ff000000-0000-0000-0000-000000000000"
	s, low, high := rddtest.Session(t), stored{[16]byte{15: 1}}, stored{[16]byte{0xff}}
	equal(t, collect(t, reading[spelled](s, written(t, s, low), files.Equal("id", first))), []spelled{{first}})
	equal(t, collect(t, reading[spelled](s, written(t, s, low), files.AtLeast("id", "0"))), []spelled{{first}})
	equal(t, collect(t, reading[spelled](s, written(t, s, high), files.Below("id", "g"))), []spelled{{last}})
	withBloom := foreign(t, []stored{low, high}, pq.BloomFilters(pq.SplitBlockFilter(20, "ID")))
	equal(t, collect(t, reading[spelled](s, withBloom, files.Equal("id", last))), []spelled{{last}})
}

func TestWholeFloatsAreFilteredAsIntegers(t *testing.T) {
	s := rddtest.Session(t)
	path := foreign(t, []plain[float64]{{-2}, {3}}, pq.BloomFilters(pq.SplitBlockFilter(20, "V")))
	equal(t, collect(t, reading[plain[int64]](s, path, files.Equal[int64]("v", 3))), []plain[int64]{{3}})
	equal(t, collect(t, reading[plain[int64]](s, path, files.Below[int64]("v", 0))), []plain[int64]{{-2}})
}
