package files_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type order struct {
	OrderID int
	Item    string    `csv:"item name"`
	Price   float64   `csv:"price"`
	Day     time.Time `csv:"day"`
	Paid    *bool     `csv:"paid"`
}

const cleanOrders = "OrderID,item name,price,day,paid\n1,\"5\"\" nail\",1234.5,2024-01-31,true\n2,\"café\nnoir\",-0.25,2024-03-04,\n"

var orders = []order{{1, `5" nail`, 1234.5, date(2024, 1, 31), new(true)}, {2, "café\nnoir", -0.25, date(2024, 3, 4), nil}}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	with := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(cleanOrders) }
	for name, file := range map[string]struct {
		content string
		option  rdd.Option
	}{
		"clean":           {content: cleanOrders},
		"byte order mark": {content: "\ufeff" + cleanOrders},
		"UTF-16":          {content: encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with(",", "\t", "\n", "\r\n"))},
		"Windows-1252":    {encoded(t, charmap.Windows1252, "Café über alles\n"+cleanOrders), files.Encoding("windows-1252")},
		"CRLF":            {content: with("\n", "\r\n")},
		"CR":              {content: with("\n", "\r")},
		"no last ending":  {content: strings.TrimSuffix(cleanOrders, "\n")},
		"bars":            {content: with(",", "|")},
		"colons":          {with(",", ":"), files.Delimiter(':')},
		"decimal commas":  {content: with(",", ";", "1234.5", "1.234,5", ".", ",")},
		"grouped digits":  {content: with("1234.5", `"1,234.50"`, "-0.25", "(0.25)")},
		"titles":          {content: "sep=,\n\"Orders, all of them\nprice,in euros\n\n" + cleanOrders},
		"other header":    {content: with("OrderID,item name,price", ` order_id ,"ITEM-NAME", Price`)},
		"spaces":          {content: with(",", ", ")},
		"empty rows":      {content: with("true\n", "true\n\n,,,,\n  \n\"\",\"\",\"\",\"\",\"\"\n") + "\n\n"},
		"last delimiter":  {content: with("true\n", "true,\n", "04,\n", "04,,\n")},
		"stray quote":     {content: with(`"5"" nail"`, `5" nail`)},
		"undoubled quote": {content: with(`"5"" nail"`, `"5" nail"`)},
		"backslashes":     {with(`5""`, `5\"`), files.BackslashEscapes()},
		"other spellings": {content: with("2024-01-31", `"Jan 31, 2024"`, "2024-03-04,", "2024/3/4,NULL", "true", "Yes")},
		"day first":       {with("2024-01-31", "31.01.2024", "2024-03-04", "04.03.2024"), files.DayFirst()},
		"month first":     {with("2024-01-31", "1/31/24", "2024-03-04", "3/4/24"), files.MonthFirst()},
		"layout":          {with("2024-01-31", "2024 031", "2024-03-04", "2024 064"), files.TimeLayout("2006 002")},
		"no header":       {with("OrderID,item name,price,day,paid\n", "", ",", ";"), files.NoHeader()},
		"other columns":   {content: "paid,x,day,price,item name,x,OrderID\n1,,2024-01-31,1234.5,5\" nail,\xff,1\n,,2024-03-04,-.25,\"café\nnoir\",,2\n"},
		"in members.gz":   {content: gzipped(t, cleanOrders[:40], cleanOrders[40:])},
		"compressed.zstd": {content: zstded(t, cleanOrders)},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, dir, name, file.content)
			for _, size := range []int64{1, 7, 50, 1000} {
				wantEqual(t, mustRead(t, s, files.CSV[order], path, files.SplitSize(size), file.option), orders)
			}
		})
	}
	for _, content := range []string{"\ufeff", "\n,,\n\n", "OrderID,item name,price,day,paid"} {
		wantRecords(t, mustRead(t, s, files.CSV[order], save(t, dir, "no rows", content), files.SplitSize(2)), nil)
	}
}

// An ambiguous file fails even where bad rows are set aside, since its rows are not bad.
func TestAmbiguityNamesItsOption(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	type row struct {
		Name   string    `csv:"name,missingok"`
		Amount float64   `csv:"amount,missingok"`
		Day    time.Time `csv:"day,missingok"`
	}
	for _, c := range []struct {
		content, mention string
		option           rdd.Option
		want             row
	}{
		{"day\n31/01/2024\n01/02/2024\n", "files.DayFirst()", files.DayFirst(), row{Day: date(2024, 2, 1)}},
		{"day\n01/31/2024\n01/02/2024\n", "files.MonthFirst()", files.MonthFirst(), row{Day: date(2024, 1, 2)}},
		{"amount\n1\n\"1,234\"\n", "files.DecimalPoint()", files.DecimalPoint(), row{Amount: 1234}},
		{"amount|x\n1|\n1,234|\n", "files.DecimalComma()", files.DecimalComma(), row{Amount: 1.234}},
		{"amount;x\n1;\n1.234;\n", "files.DecimalComma()", files.DecimalComma(), row{Amount: 1234}},
		{"amount\tx\n1,5\t\n1.234\t\n", "files.DecimalComma()", files.DecimalComma(), row{Amount: 1234}},
		{"name\nplain\ncaf\xe9\n", "files.Encoding", files.Encoding("latin1"), row{Name: "café"}},
	} {
		path := save(t, dir, "in.csv", c.content)
		for _, size := range []int64{3, 1000} {
			for _, rejects := range []rdd.Option{{}, files.Rejects(dir + "/rejects")} {
				_, err := tryRead(s, files.CSV[row], path, files.SplitSize(size), rejects)
				wantMention(t, err, "in.csv, line 3, column", c.mention)
			}
			wantEqual(t, mustRead(t, s, files.CSV[row], path, files.SplitSize(size), c.option)[1], c.want)
		}
	}
	shown := save(t, dir, "in.csv", "amount;x\n1.234;\n0.5;\n")
	wantEqual(t, mustRead(t, s, files.CSV[row], shown, files.SplitSize(3)), []row{{Amount: 1.234}, {Amount: 0.5}})
}

func TestBackslashEscapes(t *testing.T) {
	s := rddtest.Session(t)
	type row struct{ A, B string }
	path := save(t, t.TempDir(), "in.csv", `a,b
"say \"hi\" now",C:\dir
"\"x\", y\\","5\"
\""
`)
	for _, size := range []int64{1, 7, 1000} {
		wantEqual(t, mustRead(t, s, files.CSV[row], path, files.SplitSize(size), files.BackslashEscapes()),
			[]row{{`say "hi" now`, `C:\dir`}, {`"x", y\`, "5\"\n\""}})
	}
	_, err := tryRead(s, files.CSV[row], path)
	wantMention(t, err, "in.csv, line 2", "files.BackslashEscapes()")
	wantEqual(t, mustRead(t, s, files.CSV[row], save(t, t.TempDir(), "in.csv", `a,b`+"\n"+`"C:\dir\",x`)), []row{{`C:\dir\`, "x"}})
}

func TestLastDelimiterMakesNoRoomForACell(t *testing.T) {
	_, err := tryRead(rddtest.Session(t), files.CSV[struct{ Amount int }], save(t, t.TempDir(), "in.csv", "x,amount\na,1,\nb,1,234\n"))
	wantMention(t, err, "line 3", "should have 2 cells")
}

// A fault in the data ends the job at once, with no further try.
func TestBadRowSaysWhere(t *testing.T) {
	s, dir := rddtest.SessionWith(t, rdd.Set("wick.master", "local[2,4]")), t.TempDir()
	for row, mention := range map[string]string{
		"3,x,cheap,2024-01-01,":              `line 6, column "price": "cheap" is not a number`,
		",x,1,2024-01-01,":                   `line 6, column "OrderID": "" is empty`,
		"3,x,1,2024-02-30,":                  `line 6, column "day": "2024-02-30" is not a day`,
		"3,x,1":                              `line 6: the row "3,x,1" should have 5 cells`,
		"3,x,1,5,2024-01-01,":                "and has 6",
		"3,\"x,1,2024-01-01,\n4,y":           "line 6: the row \"3,\\\"x,1,2024-01-01,\\n4,y\" has a quote that is never closed",
		"3,\"x,1,\n4,\"y\",1,2024-01-01,yes": `line 6: the row "3,\"x,1," has a quote that is never closed`,
		"3,\"x\ny \"z\"\",1,2024-01-01,yes":  "has a quote that is not closed on its line",
	} {
		path := save(t, dir, "in.csv", "Title\n"+cleanOrders+row+"\n")
		for _, size := range []int64{5, 1000} {
			_, err := tryRead(s, files.CSV[order], path, files.SplitSize(size))
			wantMention(t, err, path, mention, "files.Rejects", "tried once")
		}
	}
}

func TestOpenQuoteIsRefusedAtTheSizeLimit(t *testing.T) {
	s := rddtest.Session(t)
	path := save(t, t.TempDir(), "in.csv", cleanOrders+"3,\"open\n"+strings.Repeat("4,x,1,2024-01-01,\n", 100))
	for _, size := range []int64{64, 1 << 20} {
		_, err := tryRead(s, files.CSV[order], path, files.SplitSize(size), files.MaxRecordSize(200))
		wantMention(t, err, "line 5:", "quote", "files.MaxRecordSize")
	}
}

func TestHeaderThatDoesNotFit(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for content, mention := range map[string]string{
		"Title\nOrderID;item name;cost;day;paid\n":  `line 2: the header has no column "price", only ["OrderID" "item name" "cost"`,
		"OrderID,item name,price,day,paid,price\n":  `names the column "price" twice`,
		"1,nail,2.5,2024-01-01,true\n":              "files.NoHeader()",
		"OrderID,item name,pr\xefce,day,paid\n":     "files.Encoding",
		"O\x00r\x00d\x00e\x00r\x00I\x00D\x00\n\x00": "utf-16le",
	} {
		_, err := tryRead(s, files.CSV[order], save(t, dir, "in.csv", content))
		wantMention(t, err, "in.csv", mention)
	}
}

func TestRecordTypeThatDoesNotFit(t *testing.T) {
	s := rddtest.Session(t)
	_, err := tryRead(s, files.CSV[int], "unread")
	wantMention(t, err, "CSV", "use a struct")
	_, err = tryRead(s, files.CSV[struct{ name string }], "unread")
	wantMention(t, err, "no exported field")
	_, err = tryRead(s, files.CSV[struct{ Extra any }], "unread")
	wantMention(t, err, "field struct.Extra", "no column can hold")
	_, err = tryRead(s, files.CSV[struct {
		A, B int `csv:"n"`
	}], "unread")
	wantMention(t, err, `the column "n"`)
	_, err = tryRead(s, files.CSV[order], "unread", files.Delimiter('"'))
	wantMention(t, err, "Delimiter")
}

func TestRejectsAreExactUnderRetries(t *testing.T) {
	s, dir := rddtest.SessionWith(t, rdd.Set("wick.master", "local[2,3]")), t.TempDir()
	path := save(t, dir, "in.csv", cleanOrders+"3,\"two\nlines\",free,2024-01-01,\n\nshort\n4,\xff,1,2024-01-01,\n5,x,1,2024-01-01,no\n")
	var failed [6]atomic.Bool
	ids := datasetOf(s, func(p *rdd.Plan) rdd.RDD[int] {
		good := files.CSV[order](p, path, files.SplitSize(100), files.Encoding("utf-8"), files.Rejects(dir+"/rejects"))
		return rdd.TryMap(good, func(o order) (int, error) {
			if !failed[o.OrderID].Swap(true) {
				return 0, errors.New("try again")
			}
			return o.OrderID, nil
		})
	})
	for range 2 {
		got, err := ids.Collect(t.Context())
		must(t, err)
		wantEqual(t, got, []int{1, 2, 5})
		rejected, err := ids.Counter("rejected")
		must(t, err)
		wantEqual(t, rejected, 3)
	}
	wantEqual(t, mustRead(t, s, files.JSONL[files.Reject], dir+"/rejects"), []files.Reject{
		{Path: path, Line: 5, Column: "price", Value: "free", Reason: `"free" is not a number`, Text: "3,\"two\nlines\",free,2024-01-01,"},
		{Path: path, Line: 8, Reason: `the row "short" should have 5 cells with ',' between them, and has 1`, Text: "short"},
		{Path: path, Line: 9, Column: "item name", Value: `\xff`, Reason: `"\xff" is not UTF-8`, Text: `4,\xff,1,2024-01-01,`},
	})
}

func TestRejectsOfNoInput(t *testing.T) {
	s, rejects := rddtest.Session(t), t.TempDir()+"/rejects"
	wantRecords(t, mustRead(t, s, files.CSV[order], t.TempDir(), files.Rejects(rejects)), nil)
	wantRecords(t, mustRead(t, s, files.JSONL[files.Reject], rejects), nil)
}

type twoTexts struct{ A, B string }

// Whatever quotes and line breaks a file has, its records and its rejects do not depend on the cuts.
func TestCSVIsTheSameAtEverySplitSize(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"x", "a,b\n", ",", `"`, `"`, `""`, `,"`, `",`, "\n", "\n", "\r\n", "\r", " "})
		top := rapid.SampledFrom([]string{"a,b\n", "\ufeff\"a title\n\na,b\r\n", "\"a\n\",b\r"}).Draw(t, "top")
		path := save(t, dir, "in.csv", top+strings.Join(rapid.SliceOfN(pieces, 10, 80).Draw(t, "pieces"), ""))
		read := func(size int64) ([]twoTexts, []files.Reject) {
			must(t, os.RemoveAll(dir+"/rejects"))
			records := mustRead(t, s, files.CSV[twoTexts], path, files.SplitSize(size), files.Rejects(dir+"/rejects"))
			return records, mustRead(t, s, files.JSONL[files.Reject], dir+"/rejects")
		}
		wantGood, wantBad := read(1 << 20)
		good, bad := read(rapid.Int64Range(1, 40).Draw(t, "split"))
		wantRecords(t, good, wantGood)
		wantRecords(t, bad, wantBad)
	})
}

var awkwardText = rapid.StringOfN(rapid.RuneFrom([]rune("ab1,;\t|\"'\\\n\r =+-[]{}:é\u00a0\ufeff\ufffd")), 0, 6, -1)

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var content strings.Builder
		w := csv.NewWriter(&content)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "delimiter")
		rows := [][]string{{"b", "n", "a"}}
		var want []twoTexts
		for i := range rapid.IntRange(0, 10).Draw(t, "rows") {
			want = append(want, twoTexts{awkwardText.Draw(t, "a"), awkwardText.Draw(t, "b")})
			rows = append(rows, []string{want[i].B, fmt.Sprint(i), want[i].A})
		}
		must(t, w.WriteAll(rows))
		path := save(t, dir, "in.csv", content.String())
		wantRecords(t, mustRead(t, s, files.CSV[twoTexts], path, files.SplitSize(rapid.Int64Range(1, 100).Draw(t, "split"))), want)
	})
}

type (
	stamp struct{ At time.Time }
	place struct {
		City *string
		Zip  int
		Seen *time.Time
	}
	everything struct {
		stamp
		Text   string
		Maybe  *string
		Small  int8
		Large  *uint64
		Float  float64
		Single *float32
		Flag   bool
		Took   time.Duration
		List   []*string
		Counts map[string][]float64
		Place  *place
	}
)

func anyTime(t *rapid.T) time.Time {
	zone := time.FixedZone("", rapid.SampledFrom([]int{0, 19800, -18000, 1172}).Draw(t, "offset"))
	return time.Unix(rapid.Int64Range(-6e10, 2e11).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).In(zone)
}

func anyEverything(t *rapid.T) everything {
	floats := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{1.234, -12.345, 1000, math.NaN(), math.Inf(1), math.Inf(-1)}))
	text := rapid.OneOf(awkwardText, rapid.Just("NULL"))
	e := everything{
		stamp:  stamp{anyTime(t)},
		Text:   text.Draw(t, "text"),
		Maybe:  rapid.Ptr(text, true).Draw(t, "maybe"),
		Small:  rapid.Int8().Draw(t, "small"),
		Large:  rapid.Ptr(rapid.Uint64(), true).Draw(t, "large"),
		Float:  floats.Draw(t, "float"),
		Single: rapid.Ptr(rapid.Float32(), true).Draw(t, "single"),
		Flag:   rapid.Bool().Draw(t, "flag"),
		Took:   time.Duration(rapid.Int64().Draw(t, "took")),
	}
	if rapid.Bool().Draw(t, "nested") {
		e.List = rapid.SliceOfN(rapid.Ptr(text, true), 0, 3).Draw(t, "list")
		e.Counts = rapid.MapOfN(text, rapid.SliceOfN(floats, 0, 2), 0, 2).Draw(t, "counts")
		e.Place = &place{City: rapid.Ptr(text, true).Draw(t, "city"), Seen: new(anyTime(t))}
	}
	return e
}

// exported lets cmp see the embedded struct.
func exported(records []everything) (pairs []rdd.Pair[time.Time, []any]) {
	for _, e := range records {
		pairs = append(pairs, rdd.KV(e.At, []any{e.Text, e.Maybe, e.Small, e.Large, e.Float, e.Single, e.Flag, e.Took, e.List, e.Counts, e.Place}))
	}
	return pairs
}

func TestCSVReadsBackEqual(t *testing.T) {
	s, out := rddtest.Session(t), t.TempDir()+"/out"
	rapid.Check(t, func(t *rapid.T) {
		must(t, os.RemoveAll(out))
		records := rapid.SliceOfN(rapid.Custom(anyEverything), 0, 4).Draw(t, "records")
		// A reader needs no word of the first of these options.
		found := rapid.SampledFrom([]rdd.Option{{}, files.Delimiter(';'), files.Delimiter('\t'), files.DecimalComma(), files.Gzip()}).Draw(t, "found")
		told := rapid.SampledFrom([]rdd.Option{{}, files.NoHeader(), files.EscapeFormulas(), files.DecimalComma()}).Draw(t, "told")
		mustWrite(t, s, files.WriteCSV, records, out, found, told)
		got := mustRead(t, s, files.CSV[everything], out, told, files.SplitSize(rapid.Int64Range(20, 2000).Draw(t, "split")))
		wantRecords(t, exported(got), exported(records))
	})
}

func readsBack[T any](t *testing.T, s *rdd.Session, records ...T) {
	t.Helper()
	out := t.TempDir() + "/out"
	mustWrite(t, s, files.WriteCSV, records, out)
	wantEqual(t, mustRead(t, s, files.CSV[T], out), records)
}

func TestRecordsThatLookLikeEmptyRowsReadBack(t *testing.T) {
	s := rddtest.Session(t)
	type one struct{ A *string }
	type two struct {
		A *int
		B string
	}
	readsBack(t, s, one{}, one{new("")}, one{new(" ")}, one{})
	readsBack(t, s, two{}, two{A: new(0)}, two{})
	readsBack(t, s, twoTexts{}, twoTexts{"A", "B"})
}

func TestTypeWithItsOwnText(t *testing.T) {
	s, out := rddtest.Session(t), t.TempDir()+"/out"
	type visit struct {
		From   netip.Addr
		Secret string `csv:"-"`
	}
	home := netip.MustParseAddr("::1")
	mustWrite(t, s, files.WriteCSV, []visit{{home, "kept out"}, {}}, out)
	wantEqual(t, contents(t, out)["part-00000.csv"], "From\n::1\n\"\"\n")
	got := mustRead(t, s, files.CSV[visit], out)
	wantEqual(t, len(got) == 2 && got[0] == visit{From: home} && got[1] == visit{}, true)
}

func TestValueThatCannotBeWritten(t *testing.T) {
	s, out := rddtest.Session(t), t.TempDir()+"/out"
	_, err := tryWrite(s, files.WriteCSV, []twoTexts{{}, {B: "caf\xe9"}}, out)
	wantMention(t, err, "record 2", `column "B"`, "not UTF-8")
	_, err = tryWrite(s, files.WriteJSONL, []twoTexts{{A: `\ufffd` + "\ufffd"}, {B: "caf\xe9"}}, out)
	wantMention(t, err, "record 2", "not UTF-8")
	_, err = tryWrite(s, files.WriteJSONL, []float64{math.NaN()}, out)
	wantMention(t, err, "record 1", "NaN")
	wantAbsent(t, out)
}

// DuckDB 1.5.1 wrote testdata/duckdb.csv with COPY. It reads testdata/for-duckdb.csv as the same table.
func TestCSVOfDuckDB(t *testing.T) {
	type row struct {
		ID                  int
		Name                *string
		Price               *float64
		Ratio               float64
		OK                  *bool
		Day, Local, Instant *time.Time
		Tags                []*string
		Address             *place
		Counts              map[string]int
	}
	want := []row{
		{
			1, new("plain"), new(12.5), 1e20, new(true),
			new(date(2024, 1, 2)), new(time.Date(2024, 1, 2, 3, 4, 5, 5e8, time.UTC)), new(time.Date(2024, 1, 2, 1, 4, 5, 0, time.UTC)),
			[]*string{new("a"), new("b c"), new(""), new("it's, x"), new("NULL"), nil, new(`q"\z`), new("l\nb")},
			&place{new("x}y"), 150, new(time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC))}, map[string]int{"k": 1, "a=b": 2},
		},
		{ID: 2, Name: new("a,\"b\"\nc"), Price: new(-0.01), Ratio: math.Inf(1), OK: new(false), Tags: []*string{}, Address: &place{}, Counts: map[string]int{}},
		{ID: 3, Name: new(""), Ratio: 1.234},
		{ID: 4, Ratio: -0.5},
	}
	s, out := rddtest.Session(t), t.TempDir()+"/out"
	wantEqual(t, mustRead(t, s, files.CSV[row], "testdata/duckdb.csv"), want)
	mustWrite(t, s, files.WriteCSV, want, out)
	wantEqual(t, contents(t, out)["part-00000.csv"], contents(t, "testdata")["for-duckdb.csv"])
}

func TestFilesWithOneHeaderAreEachLaidOutByThemselves(t *testing.T) {
	s, dir := rddtest.SessionWith(t, rdd.Set("wick.master", "local[1]")), t.TempDir()
	save(t, dir, "a=x/1.csv", "b\n1\n")
	save(t, dir, "a=y/1.csv", "b\r\n\"2\r\n\"\r\n")
	save(t, dir, "a=y/2.csv", "b\n3,\n")
	save(t, dir, "a=y/3.csv", "b;a\n4;z\n")
	wantEqual(t, mustRead(t, s, files.CSV[twoTexts], dir), []twoTexts{{"x", "1"}, {"y", "2\n"}, {"y", "3"}, {"z", "4"}})
	_, err := tryRead(s, files.CSV[twoTexts], dir+"/a=x/1.csv,"+save(t, dir, "other.csv", "b\n5\n"))
	wantMention(t, err, "other.csv", `no column "A"`)
}
