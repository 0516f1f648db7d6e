package inspect

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/testutil"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree has the content of files by their paths.
type tree map[string]string

func (files tree) write(t *testing.T, dir string) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func (files tree) look(t *testing.T, request Request) (*Report, error) {
	request.WorkDir, request.Pattern = t.TempDir(), "in"
	files.write(t, filepath.Join(request.WorkDir, "in"))
	return Look(t.Context(), request)
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

func asParquet(t *testing.T, rows ...any) string {
	var out bytes.Buffer
	w := pq.NewWriter(&out, pq.SchemaOf(rows[0]))
	for _, row := range rows {
		must(t, w.Write(row))
	}
	must(t, w.Close())
	return out.String()
}

type item struct {
	SKU string `parquet:"sku"`
	Qty *int32 `parquet:"qty"`
}

type order struct {
	ID     int64            `parquet:"order_id"`
	Cents  int64            `parquet:"total,decimal(2:18)"`
	Day    int32            `parquet:"day,date"`
	At     time.Time        `parquet:"at"`
	Coupon *string          `parquet:"coupon"`
	Filled *float32         `parquet:"filled"`
	Items  []item           `parquet:"items,list"`
	Bare   []uint32         `parquet:"bare"`
	Labels map[string]int64 `parquet:"labels"`
	Gift   *item            `parquet:"gift"`
	Key    [16]byte         `parquet:"key,uuid"`
	Blob   []byte           `parquet:"blob"`
}

type older struct {
	N     int32  `parquet:"N"`
	Clash string `parquet:"clash"`
}

type newer struct {
	N     int64  `parquet:"n"`
	Clash int64  `parquet:"clash"`
	Added string `parquet:"added"`
}

func samples(t *testing.T) map[string]tree {
	at := time.Date(2024, 3, 5, 10, 11, 12, 0, time.UTC)
	return map[string]tree{
		"plain":       {"a.csv": "id,Unit Price,ok,day,name,n\n1,2.50,yes,2024-01-31,a,NA\n2,3,no,2024-02-01 10:00:00,,7\n"},
		"spreadsheet": {"a.csv": "\ufeffSales, by day;;\r\n\r\nDay;Amount;Units\r\n13.02.2024;1.234,5;1.200\r\n;;\r\n01.02.2024;1.000;3\r\n"},
		"lossy": {"a.csv": "zip,phone,big,huge,fine,when,sum,country\n" +
			"01234,+4712345678,18446744073709551615,18446744073709551616,0.12345678901234567891,01/02/2024,\"1,234\",NO\n"},
		"names": {"a.csv": "order_id,Order ID,1st,名前,\"a,b\",,twice,twice,\"x`\n\"\"y\",\x1b[2J,-,%\n" +
			"a,b,c,d,e,f,g,h,i,\x1b]0;t\a\u202e,k,l\n"},
		"headless": {"a.tsv.gz": gzipped("1\tbolt\t2.5\n2\tnut\t3\n")},
		"spark":    {"deep/part-0": "id,said\n1,\"say \\\"hi\\\", then go\"\n"},
		"folders": {
			"year=2024/month=01/day=2024-01-05/a.csv":                       "id\n1\n",
			"year=__HIVE_DEFAULT_PARTITION__/month=02/day=2024-02-05/a.csv": "ID,added\n2,3\n",
		},
		"events": {"k=a/a.jsonl": `{"id":9007199254740993,"day":"13/02/2024","code":"007","user":{"name":"a","seen":"2024-03-05T10:11:12Z"},` +
			`"items":[{"qty":1},{"qty":2.5,"tags":["x",null]}],"mixed":1,"odd":{"a\"b":1},"a'b":1,"-":1,"wide":9007199254740993,"none":null}` + "\n" +
			`{"id":2,"day":"01/02/2024","code":"8","user":null,"items":[],"mixed":"one","wide":0.5}` + "\n"},
		"lists": {"a.json": `[{"id":1},{"id":2}]` + "\n[]\n"},
		"trail": {"a": gzipped(`{"next":null,"Records":[{"event_time":1709633472000,"user_id":1,"user":{"day":"13/02/2024"}},` + "\n" +
			`{"eventTime":1709633473000,"userId":2,"user":{"day":"01/02/2024"}}]}`)},
		"orders": {"region=north/a.parquet": asParquet(t,
			order{1, -1205, 19787, at, new("x"), new(float32(0.1)), []item{{"a", new(int32(2))}, {"b", nil}}, []uint32{7}, map[string]int64{"k": 1}, nil, [16]byte{15: 1}, []byte{0xff}},
			order{ID: 2, At: at, Filled: new(float32(2)), Gift: &item{SKU: "g"}})},
		"evolved": {"a": asParquet(t, older{1, "x"}), "b": asParquet(t, newer{1 << 40, 2, "y"})},
	}
}

const programFrame = `package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/libs/rdd"
)

var jobs []func(context.Context, *rdd.Session) error

func add[T any](name string, read func(*rdd.Plan) rdd.RDD[T]) {
	pipeline := rdd.Define(name, func(p *rdd.Plan, _ int) rdd.RDD[T] { return read(p) })
	jobs = append(jobs, func(ctx context.Context, s *rdd.Session) error {
		records, err := pipeline.On(s, 0).Collect(ctx)
		text, _ := json.Marshal(records)
		fmt.Printf("%%s\n", text)
		return err
	})
}

func main() {
	%s
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		for _, job := range jobs {
			if err := job(ctx, s); err != nil {
				return err
			}
		}
		return nil
	})
}
`

// Each golden file has the report, the source, and the records that a job reads with that source.
func TestThePrintedStructCompilesAndReadsTheFiles(t *testing.T) {
	t.Parallel()
	dir, cases := t.TempDir(), samples(t)
	names, printed := slices.Sorted(maps.Keys(cases)), map[string]string{}
	sources, calls := tree{}, ""
	for _, name := range names {
		cases[name].write(t, filepath.Join(dir, name))
		r, err := Look(t.Context(), Request{WorkDir: dir, Pattern: name, Rows: 5})
		must(t, err)
		must(t, r.Fault)
		var report, source strings.Builder
		must(t, r.Print(&report))
		must(t, r.PrintGo(&source))
		printed[name] = report.String() + "\n" + source.String()
		sources[name+".go"] = strings.NewReplacer("record", name+"Record", "readRecords", name+"Read").Replace(source.String())
		calls += fmt.Sprintf("add(%q, %[1]sRead);", name)
	}
	sources["main.go"] = fmt.Sprintf(programFrame, calls)
	sources.write(t, dir)
	build := exec.Command("go", "build", "-o", filepath.Join(dir, "job"))
	for name := range sources {
		build.Args = append(build.Args, filepath.Join(dir, name))
	}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var stderr strings.Builder
	job := exec.Command(filepath.Join(dir, "job"))
	job.Dir, job.Env, job.Stderr = dir, []string{"TMPDIR=" + dir, "WICK_HOME=" + dir}, &stderr
	out, err := job.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	for i, records := range slices.Collect(strings.Lines(string(out)))[:len(names)] {
		testutil.CheckGolden(t, "testdata/"+names[i]+".golden", printed[names[i]]+"\n"+strings.ReplaceAll(records, "\u202e", `\u202e`))
	}
}

func TestATypeIsSuggestedOnlyIfItLosesNothing(t *testing.T) {
	for cells, want := range map[string]string{
		"1 -2 +3":                        "int64",
		"0 1":                            "int64",
		"12.0 13.0":                      "float64",
		"1e3 NaN 0.10000000000000001":    "float64",
		"1.234 5.678":                    "float64",
		"1,234.5 1,234":                  "float64 files.DecimalPoint()",
		"1,234,567 1,234":                "int64 files.DecimalPoint()",
		"2,5 1.234":                      "float64 files.DecimalComma()",
		"1 NULL":                         "*int64",
		"true true":                      "bool",
		"02/13/2024 01/02/2024":          "time.Time files.MonthFirst()",
		"1 -07":                          "string",
		"00.5":                           "string",
		"-1 9223372036854775808":         "string",
		"0.5 9007199254740993":           "string",
		"1e-400":                         "string",
		"1e400":                          "string",
		"1,234 5":                        "string",
		"a\x00 b":                        "string",
		"F F":                            "string",
		"NA NA":                          "string",
		"13/02/24":                       "string",
		"01/02/2024 03/03/2024":          "string",
		"13/02/2024 02/13/2024 1/2/2024": "string",
	} {
		r, err := tree{"a.csv": "v\n\"" + strings.ReplaceAll(cells, " ", "\"\n\"") + "\"\n"}.look(t, Request{})
		must(t, err)
		if got := strings.Join(append([]string{r.record.fields[0].String()}, r.spelled...), " "); got != want || r.Fault != nil {
			t.Errorf("%s: got %s and %v, want %s", cells, got, r.Fault, want)
		}
	}
}

func TestTheSampleIsBoundedAndReachesTheLastFile(t *testing.T) {
	files := tree{"z.csv": "n\n0.5\n"}
	for i := range 2 * maxFiles {
		files[fmt.Sprintf("%02d.csv", i)] = "n\n" + strings.Repeat("1\n", sampleRows/maxFiles) + "beyond\n"
	}
	r, err := files.look(t, Request{Rows: 3})
	must(t, err)
	want := "a sample of 18,751 rows at the top of 16 files"
	if got := r.record.fields[0].String(); got != "float64" || len(r.first) != 3 || !strings.Contains(r.basis(), want) {
		t.Errorf("got a %s, %d rows and %q", got, len(r.first), r.basis())
	}
}

func TestJSONRecordsAreFoundInAnyLayout(t *testing.T) {
	for content, want := range map[string]string{
		`[{"a":1},{"a":NaN}]`:                               "2 a float64 []",
		"{\n \"a\": 1\n}\n{\n \"a\": \"x\"\n}":              "2 a string []",
		`{"a":1}{"A":2}`:                                    "2 a int64 []",
		`{"_a":"x"}{"a":1,"_a":"y"}`:                        "2 _a string []",
		"[1,2]\n[3]":                                        "2 []int64 []",
		"[\n[1,2],\n[3]\n]":                                 "2 []int64 [files.RecordsIn()]",
		`{"Records":[{"a":1}]}{"Records":[{"a":2}]}`:        `2 a int64 [files.RecordsIn("Records")]`,
		`{"n":2,"data":{"rows":[{"a":10000},{"a":20000}]}}`: `2 a int64 [files.RecordsIn("data", "rows")]`,
		`{"id":1,"items":[{"a":100},{"a":200}]}{"id":2}`:    "2 id int64 []",
	} {
		r, err := tree{"a": content}.look(t, Request{})
		must(t, cmp.Or(err, r.Fault))
		first := r.record.String()
		if len(r.record.fields) > 0 {
			first = r.record.fields[0].column + " " + r.record.fields[0].String()
		}
		if got := fmt.Sprint(r.rows, " ", first, " ", r.spelled); got != want {
			t.Errorf("%s: got %s, want %s", content, got, want)
		}
	}
	for key, want := range map[string]string{"": "few", "few": "a"} {
		r, err := tree{"a": `{"few":[{"a":1}],"many":[{"b":10000},{"b":20000}]}`}.look(t, Request{RecordsIn: []string{key}})
		if must(t, err); r.record.fields[0].column != want {
			t.Errorf("with the key %q, the first column is %s", key, r.record.fields[0].column)
		}
	}
}

func TestNumbersThatMayBeTimesShowTheirTag(t *testing.T) {
	r, err := tree{"a.csv": "createdAt,ts,id,wait_time\n1709633472,1709633472000000,1709633472,12\n"}.look(t, Request{})
	must(t, err)
	for i, want := range []string{`wick:"unix"`, `wick:"unixmicro"`, "", ""} {
		if f := r.record.fields[i]; f.leaf != intLeaf || !strings.HasSuffix(f.note, want) || (f.note == "") != (want == "") {
			t.Errorf("%s is a %v, with the note %q", f.column, f.shape, f.note)
		}
	}
}

func TestKeysThatAreDataMakeAMap(t *testing.T) {
	var lines strings.Builder
	for i := range 2 * manyKeys {
		fmt.Fprintf(&lines, `{"by":{"user%d":1}}`+"\n", i)
	}
	r, err := tree{"a.jsonl": lines.String()}.look(t, Request{})
	if must(t, err); r.record.fields[0].String() != "map[string]int64" {
		t.Errorf("got a %v", r.record.fields[0].shape)
	}
}

func TestARequestOverrulesTheGuesses(t *testing.T) {
	r, err := tree{"a.csv": "1^\xe9\n2^b\n"}.look(t, Request{Encoding: "latin1", Delimiter: '^', Header: new(true)})
	must(t, err)
	if got := fmt.Sprint(r.record.fields[1].goName, r.spelled, r.rows); got != `É[files.Encoding("latin1") files.Delimiter('^')] 1` {
		t.Errorf("got %s", got)
	}
}

func TestWhatCannotBeReadIsExplained(t *testing.T) {
	for want, c := range map[string]struct {
		tree
		Request
	}{
		"is empty, so it has no columns":  {tree: tree{"a.csv": "", "b.csv": "\n,,\n"}},
		"picks one format":                {tree: tree{"a.csv": "a\n1\n", "b.jsonl": "{}"}},
		"has zero bytes":                  {tree: tree{"a.png": "\x89PNG\x00"}},
		"the flag --encoding":             {tree: tree{"a.csv": "name\n\xe9\n"}},
		"a.parquet is cut short":          {tree: tree{"a.parquet": asParquet(t, older{})[:20]}},
		"a.csv, line 3: the row":          {tree: tree{"a.csv": "a,b\n1,2\n3\n4,5\n"}},
		"a.jsonl, line 2: the row":        {tree: tree{"a.jsonl": "{\"a\":1}\n{\"a\":\n"}},
		"no column that a field can read": {tree: tree{"a.csv": "a,a\nb,c\n"}},
		"no such encoding":                {tree{"a.csv": "a\n"}, Request{Encoding: "ebcdic"}},
		"Delimiter('a'): give a tab":      {tree{"a.csv": "a\n"}, Request{Delimiter: 'a'}},
		"are for CSV":                     {tree{"a.jsonl": "{}"}, Request{Delimiter: ','}},
	} {
		r, err := c.look(t, c.Request)
		if err == nil {
			err = r.Fault
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
