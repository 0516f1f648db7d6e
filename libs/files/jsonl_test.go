package files_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// level refuses every value.
type level int

func (*level) UnmarshalJSON([]byte) error { return errors.New("unknown level") }

type event struct {
	User  string    `json:"user"`
	Count int64     `json:"count"`
	Score *float64  `json:"score"`
	At    time.Time `json:"at"`
	Place *place    `json:"place"`
	Level level     `json:"level,omitempty"`
}

func TestJSONLReadsBackEqual(t *testing.T) {
	s, out := rddtest.Session(t), t.TempDir()+"/out"
	anyEvent := rapid.Custom(func(t *rapid.T) event {
		return event{
			User:  rapid.OneOf(awkwardText, rapid.String()).Draw(t, "user"),
			Count: rapid.Int64().Draw(t, "count"),
			Score: rapid.Ptr(rapid.Float64(), true).Draw(t, "score"),
			At:    anyTime(t).UTC(),
			Place: rapid.Ptr(rapid.Just(place{Zip: 7}), true).Draw(t, "place"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		must(t, os.RemoveAll(out))
		events := rapid.SliceOfN(anyEvent, 0, 6).Draw(t, "events")
		mustWrite(t, s, files.WriteJSONL, events, out, rapid.SampledFrom([]rdd.Option{{}, {}, files.Gzip(), files.Zstd()}).Draw(t, "compression"))
		wantRecords(t, mustRead(t, s, files.JSONL[event], out, files.SplitSize(rapid.Int64Range(10, 500).Draw(t, "split"))), events)
	})
}

func TestJSONLAsPeopleSaveIt(t *testing.T) {
	s := rddtest.Session(t)
	path := save(t, t.TempDir(), "user=ann/in.jsonl", "\ufeff"+`{"Count": 12.0, "at": "2024-01-02 03:00:00", "score": "1.5", "other": []}`+
		"\r\n\r\n  \r\ufeff"+`{"user": "bob", "score": "", "count": "7"}`)
	want := []event{{User: "ann", Count: 12, Score: new(1.5), At: date(2024, 1, 2).Add(3 * time.Hour)}, {User: "bob", Count: 7}}
	for _, size := range []int64{1, 1000} {
		wantEqual(t, mustRead(t, s, files.JSONL[event], path, files.SplitSize(size)), want)
	}
	wantEqual(t, mustRead(t, s, files.JSONL[map[string]any], path)[1]["user"], any("bob"))
}

func TestBadJSONLineSaysWhere(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	good := strings.Repeat("{}\r\n\n", 10)
	for line, mention := range map[string]string{
		`{"user": "a", "count": "many"}`: `line 21, column "count": "many" is not a whole number`,
		`{"count": 1.5}`:                 `line 21, column "count": "1.5" is not a whole number`,
		`{"user": true}`:                 `line 21, column "user": "true" has a JSON bool that does not fit string`,
		`{"count": null}`:                `line 21, column "count": "null" does not fit int64; make that a *int64`,
		`{"at": "soon"}`:                 `line 21, column "at": "soon" is not a date`,
		`{"at": "01/02/2024"}`:           "files.DayFirst()",
		`{"place": {"Zip": "x"}}`:        "at place.Zip",
		`{"level": 3}`:                   "unknown level",
		`{"user": "a"} 1`:                "is not one whole JSON value",
		`null`:                           `line 21: the row "null" is not a JSON object`,
		`[1]`:                            "has a JSON array",
		"{\"user\": \"caf\xe9\"}":        "files.Encoding",
	} {
		path := save(t, dir, "in.jsonl", good+line+"\n"+good)
		for _, size := range []int64{7, 1000} {
			_, err := tryRead(s, files.JSONL[event], path, files.SplitSize(size))
			wantMention(t, err, path+", line 21", mention)
		}
	}
}

func TestJSONLRejectsHaveTrueLines(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	path := save(t, dir, "in.jsonl", strings.Repeat("1\n\n2\nbad\n", 3))
	wantEqual(t, mustRead(t, s, files.JSONL[int], path, files.SplitSize(3), files.Rejects(dir+"/rejects")), []int{1, 2, 1, 2, 1, 2})
	var lines []int64
	for _, r := range mustRead(t, s, files.JSONL[files.Reject], dir+"/rejects") {
		lines = append(lines, r.Line)
	}
	wantEqual(t, lines, []int64{4, 8, 12})
}

func TestJSONLKeyNeedsNoTag(t *testing.T) {
	s, path := rddtest.Session(t), save(t, t.TempDir(), "in.jsonl", `{"order_id": 7, "name": "x"}`)
	wantEqual(t, mustRead(t, s, files.JSONL[struct{ OrderID int }], path), []struct{ OrderID int }{{7}})
	type both struct {
		OrderID int
		Other   int `json:"order_id"`
	}
	wantEqual(t, mustRead(t, s, files.JSONL[both], path), []both{{Other: 7}})
}

func TestJSONLRefusesToLoseAField(t *testing.T) {
	s, out := rddtest.Session(t), t.TempDir()+"/out"
	type login struct {
		time.Time
		User string
	}
	_, err := tryWrite(s, files.WriteJSONL, []login{{User: "ann"}}, out)
	wantMention(t, err, "WriteJSONL", "MarshalJSON from its embedded Time", "lose its field User")
	_, err = tryRead(s, files.JSONL[login], save(t, t.TempDir(), "in.jsonl", "{}"))
	wantMention(t, err, "UnmarshalJSON from its embedded Time")
	_, err = collect(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
		return files.WriteJSONL(rdd.Map(rdd.Range(p, 0, 1), func(int64) map[string]any { return map[string]any{"a": login{}} }), out)
	})
	wantMention(t, err, "record 1", "lose its field User")
	wantAbsent(t, out)
}

func TestJSONLReadsIntoAFieldThatShadowsAnEmbeddedOne(t *testing.T) {
	type Base struct{ ID, Count int }
	type record struct {
		Base
		ID bool
	}
	s, dir := rddtest.Session(t), t.TempDir()
	wantEqual(t, mustRead(t, s, files.JSONL[record], save(t, dir, "a", `{"ID":true,"Count":"2"}`)), []record{{Base{Count: 2}, true}})
	_, err := tryRead(s, files.JSONL[record], save(t, dir, "b", `{"ID":7}`))
	wantMention(t, err, "line 1", `column "ID"`)
}
