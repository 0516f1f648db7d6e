package files_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type article struct {
	ID     int64   `json:"id"`
	Name   string  `json:"name"`
	Amount float64 `json:"amount"`
}

const firstArticle, secondArticle = `{"id":1,"name":"a\"]}","amount":1}`, `{"id":2,"name":"b","amount":2}`

var twoArticles = []article{{1, `a"]}`, 1}, {2, "b", 2}}

// withArticles puts them in the places of A and B.
var withArticles = strings.NewReplacer("A", firstArticle, "B", secondArticle).Replace

func indented(t *testing.T, v any) string {
	text, err := json.MarshalIndent(v, "", "  ")
	must(t, err)
	return string(text) + "\n"
}

func rejectedLines(t *testing.T, s *rdd.Session, dir string) (lines []int64) {
	for _, r := range mustRead(t, s, files.JSONL[files.Reject], dir) {
		lines = append(lines, r.Line)
	}
	return lines
}

func TestJSONInEveryLayoutGivesTheSameRecords(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	pretty := indented(t, twoArticles[0]) + indented(t, twoArticles[1])
	for _, content := range []string{
		withArticles("[A,B]"), withArticles("\n [\nA,\nB\n]\n"), withArticles("[A\n,\nB]"), withArticles("[A]\n[]\n[B]\n"), withArticles("[A,B,]"),
		withArticles("AB"), withArticles("A B\n"), withArticles("[]\n\ufeff[A][B]"),
		indented(t, twoArticles), pretty, "\ufeff" + strings.ReplaceAll(pretty, "\n", "\r\n"), indented(t, twoArticles[0]) + secondArticle,
		encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), indented(t, twoArticles)),
	} {
		for _, size := range []int64{7, 1000} {
			got, err := tryRead(s, files.JSONL[article], save(t, dir, "in.json", content), files.SplitSize(size))
			if err != nil {
				t.Fatalf("%q: %v", content, err)
			}
			wantEqual(t, got, twoArticles)
		}
		wantEqual(t, mustRead(t, s, files.JSONL[article], save(t, dir, "in.json.gz", gzipped(t, content))), twoArticles)
	}
	wantRecords(t, mustRead(t, s, files.JSONL[article], save(t, dir, "in.json", "[ ]")), nil)
	wantEqual(t, mustRead(t, s, files.JSONL[int], save(t, dir, "in.json", "[1, 2]")), []int{1, 2})
}

func TestJSONArraysStayRecordsOfATypeThatHoldsThem(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	wantEqual(t, mustRead(t, s, files.JSONL[[]int], save(t, dir, "a", "[1,2]\n[]\n[3]\n"), files.SplitSize(3)), [][]int{{1, 2}, {}, {3}})
	wantEqual(t, mustRead(t, s, files.JSONL[[]article], save(t, dir, "b", indented(t, twoArticles))), [][]article{twoArticles})
	path := save(t, dir, "c", "[[1],[2]]")
	wantEqual(t, mustRead(t, s, files.JSONL[any], path), []any{[]any{[]any{1.0}, []any{2.0}}})
	wantEqual(t, mustRead(t, s, files.JSONL[[]int], path, files.RecordsIn()), [][]int{{1}, {2}})
}

func TestJSONRecordsUnderAKey(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	filler := `[` + strings.Repeat(`{"x":"]\\"},`, 5000) + `1]`
	for content, keys := range map[string][]string{
		`{"Records":[A,B]}`: {"Records"},
		`{"Records":[A]}` + "\n" + `{"Records":null}{"Records":[]}{"Records":B}`:           {"Records"},
		`{"n":2,"x":` + filler + `,"data":{"ok":true,"rows" : [A,` + "\n" + `B]},"z":"}"}`: {"data", "rows"},
	} {
		path := save(t, dir, "in.json", withArticles(content))
		wantEqual(t, mustRead(t, s, files.JSONL[article], path, files.RecordsIn(keys...), files.SplitSize(5), files.MaxRecordSize(100)), twoArticles)
		option := `files.RecordsIn("` + strings.Join(keys, `", "`) + `")`
		_, err := tryRead(s, files.JSONL[article], path, files.SplitSize(4000), files.Rejects(t.TempDir()+"/rejects"))
		wantMention(t, err, path, "has no key for any field", option)
	}
	path := save(t, dir, "in.json", withArticles(`{"Records":[A,B]}`))
	_, err := tryRead(s, files.JSONL[article], path, files.MaxRecordSize(50))
	wantMention(t, err, "longer than the limit of 50 bytes", `files.RecordsIn("Records")`)
	_, err = tryRead(s, files.JSONL[article], path, files.RecordsIn("records"))
	wantMention(t, err, `line 1: the object has no key "records"`, `it has "Records"`)
	_, err = tryRead(s, files.JSONL[article], save(t, dir, "in.json", "\n[]"), files.RecordsIn("Records"))
	wantMention(t, err, "line 2", `an object with the key "Records"`)
}

func TestJSONFileThatSharesNoNameIsRefused(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	others := "{}\n" + strings.Repeat(`{"sku":"x","qty":1}`+"\n", 5)
	for _, size := range []int64{1, 30, 1000} {
		_, err := tryRead(s, files.JSONL[article], save(t, dir, "in.jsonl", others), files.SplitSize(size))
		wantMention(t, err, "in.jsonl has no key for any field", `its first record has "sku", "qty", and the fields are "id", "name", "amount"`)
		wantEqual(t, len(mustRead(t, s, files.JSONL[article], save(t, dir, "in.jsonl", others+`{"ID":1}`), files.SplitSize(size))), 7)
	}
	_, err := tryRead(s, files.JSONL[*article], save(t, dir, "in.json", `[{"sku":"x"}]`))
	wantMention(t, err, "has no key for any field")
	wantEqual(t, len(mustRead(t, s, files.JSONL[struct{ Day int }], save(t, dir, "day=1/in.jsonl", others))), 6)
}

func TestJSONLinesWithABrokenFirstLineAreStillLines(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for _, first := range []string{`{"id":0,"name":`, `{"id":0,"name":"cut`, `{`, `[`, `{"id":0,"tags":[`, `[INFO] started`, `[1,2]`, `{"id":0},`, `me":"x"}`, `{"id":0,`} {
		for _, size := range []int64{9, 1000} {
			rejects := t.TempDir() + "/rejects"
			path := save(t, dir, "in.jsonl", first+withArticles("\nA\n{\"id\":\nB\n"))
			got, err := tryRead(s, files.JSONL[article], path, files.SplitSize(size), files.Rejects(rejects))
			if err != nil {
				t.Fatalf("%s: %v", first, err)
			}
			wantEqual(t, got, twoArticles)
			wantEqual(t, rejectedLines(t, s, rejects), []int64{1, 3})
		}
	}
}

func TestBadJSONRecordsHaveTrueLines(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for content, lines := range map[string][]int64{
		"[\n  A,\n  {\n    \"id\": \"x\"\n  },\n\n  {\"id\" 1}, null,\n  B\n]": {3, 7, 7},
		"{\n\"id\": null\n}\nA\n{\n  'id': 1\n}\nB":                            {1, 5},
		"\nA{\"id\":true}\n{\"id\" 1}B{\"id\":":                                {2, 3, 3},
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			path, rejects := save(t, dir, "in.json", strings.ReplaceAll(withArticles(content), "\n", ending)), t.TempDir()+"/rejects"
			wantEqual(t, mustRead(t, s, files.JSONL[article], path, files.SplitSize(11), files.Rejects(rejects)), twoArticles)
			wantEqual(t, rejectedLines(t, s, rejects), lines)
			_, err := tryRead(s, files.JSONL[article], path)
			wantMention(t, err, fmt.Sprintf("%s, line %d", path, lines[0]))
		}
	}
}

func TestJSONWhoseRecordsCannotBeToldApartFailsEvenWithRejects(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for content, mention := range map[string]string{
		"[\nA,\nB,\n":                  `line 4: the file ends where "]" should be; the file is cut short`,
		"[A,{\"id\":2":                 "line 1: the value that starts here never ends",
		"[\nA,\n{\"id\":2,\nB\n]":      `line 5: "]" stands where "}" should, in the value that starts on line 3`,
		"[\nA,\n{\"name\":\"x},\nB]":   "line 3: a string is still open",
		"[\nA,\nA,\nA\nB,\nB\n]":       `line 5: "{\"id\":2,\"name\":\"b\",\"" stands where "," or "]" should`,
		"{\n\"id\":1\n}\n}\n{\n\"id\"": `line 4: "}" stands where a value should`,
	} {
		_, err := tryRead(s, files.JSONL[article], save(t, dir, "in.json", withArticles(content)), files.Rejects(t.TempDir()+"/rejects"))
		wantMention(t, err, mention)

		aside := t.TempDir() + "/aside"
		save(t, dir, "whole.json", withArticles("[A,B]"))
		wantEqual(t, mustRead(t, s, files.JSONL[article], dir, files.RejectFiles(aside)), twoArticles)
		wantEqual(t, mustRead(t, s, files.JSONL[files.Reject], aside)[0].Path, dir+"/in.json")
	}
}

func TestLargeJSONIsStreamed(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	want, items := make([]article, 30_000), make([]string, 30_000)
	for i := range want {
		want[i] = article{ID: int64(i), Name: strings.Repeat("n", i%50+40_000*(1-min(i%9000, 1)))}
		items[i] = fmt.Sprintf(`{"id":%d,"name":%q}`, i, want[i].Name)
	}
	var threes strings.Builder
	for i := 0; i < len(items); i += 3 {
		threes.WriteString(strings.Join(items[i:i+3], "") + "\n")
	}
	for _, content := range []string{"[" + strings.Join(items, ",") + "]", strings.Join(items, ""), threes.String()} {
		for name, content := range map[string]string{"in.json": content, "in.json.zst": zstded(t, content)} {
			got := mustRead(t, s, files.JSONL[article], save(t, dir, name, content), files.SplitSize(200_000), files.MaxRecordSize(50_000))
			if wantEqual(t, len(got), len(want)); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s that starts %.20s has other records", name, content)
			}
		}
	}
	path := save(t, dir, "in.json", "[\r\n"+strings.Join(items, ",\r\n")+",\r\n{\"id\":\"x\"}]")
	_, err := tryRead(s, files.JSONL[article], path)
	wantMention(t, err, `line 30002, column "id"`)
	_, err = tryRead(s, files.JSONL[article], path, files.MaxRecordSize(20_000))
	wantMention(t, err, "line 2: the record is longer than the limit of 20000 bytes")
}

func TestJSONAsOtherToolsWriteIt(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	type record struct {
		ID     int64
		Items  []struct{ Qty int64 }
		Props  map[string]any
		At     time.Time `wick:"unixmilli"`
		Amount float64
		Perf   struct{ LatencyMS int }
		Region string `wick:"required"`
	}
	path := save(t, dir, "region=eu/in.jsonl", `{"id":"1","items":[{"qty":"2"}],"props":{"user":9007199254740993},"at":1709633472000,"amount": NaN,"perf":{"latency_ms":12}}`)
	wantEqual(t, mustRead(t, s, files.JSONL[record], path), []record{{1, []struct{ Qty int64 }{{2}}, map[string]any{"user": int64(9007199254740993)},
		time.Date(2024, 3, 5, 10, 11, 12, 0, time.UTC), math.NaN(), struct{ LatencyMS int }{12}, "eu"}})

	_, err := tryRead(s, files.JSONL[record], save(t, dir, "in.jsonl", `{"id":1}`))
	wantMention(t, err, "line 1", `lacks the key "Region", which is required`)
	_, err = tryRead(s, files.JSONL[struct{ Perf struct{ Latency int } }], path)
	wantMention(t, err, "nothing in the input fills field struct.Perf.Latency", `"latency_ms"`)
	type lacking struct {
		Perf struct {
			Latency int `wick:"missingok"`
		}
	}
	wantEqual(t, mustRead(t, s, files.JSONL[lacking], path), []lacking{{}})
}

func TestJSONLHasOptionalAsAValueOrANull(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	type record struct {
		ID   int
		N    rdd.Optional[int]
		Name sql.NullString
	}
	records := []record{{ID: 1}, {2, rdd.Optional[int]{Present: true}, sql.NullString{String: "a", Valid: true}}}
	_, err := datasetOf(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
		return files.WriteJSONL(rdd.Map(rdd.Range(p, 0, 2, rdd.Partitions(1)), func(i int64) record { return records[i] }), dir+"/out")
	}).Collect(context.Background())
	must(t, err)
	wantEqual(t, contents(t, dir+"/out")["part-00000.jsonl"], `{"ID":1,"N":null,"Name":null}`+"\n"+`{"ID":2,"N":0,"Name":"a"}`+"\n")
	mustWrite(t, s, files.WriteJSONL, records, dir+"/folders", files.PartitionBy("N"))
	released := save(t, dir, "released.jsonl", `{"ID":1,"N":{"Value":0,"Present":false},"Name":{"String":"","Valid":false}}`+"\n"+
		`{"ID":2,"N":{"Value":0,"Present":true},"Name":{"String":"a","Valid":true}}`+"\n")
	for _, path := range []string{dir + "/out", released} {
		wantEqual(t, mustRead(t, s, files.JSONL[record], path), records)
	}
	for _, path := range []string{dir + "/out", released, dir + "/folders"} {
		wantEqual(t, mustRead(t, s, files.JSONL[record], path, files.Equal("N", 0)), records[1:])
	}
}
