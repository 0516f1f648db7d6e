package files_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func rowsOf(good, bad int) string {
	return strings.Repeat("\"good\"\n", good) + strings.Repeat("true\n", bad)
}

func TestARejectsFolderIsReplacedOnlyIfItHoldsNothingElse(t *testing.T) {
	const reject = `{"path":"/in","line":1,"column":"","value":"","reason":"bad","text":"x"}` + "\n"
	for name, content := range map[string]string{
		"notes.txt": "keep", ".hidden": "keep", "t/part-00000.jsonl": reject, "mine.jsonl": reject,
		"part-00001.jsonl": `{"path":"/in","line":1}` + "\n", "part-00002.jsonl": reject + "{}\n", "part-00003.jsonl": strings.Repeat("x", 100_000),
	} {
		s, _ := site(t, map[string]string{"in": someRows, "bad/_SUCCESS": "", "bad/part-00000.jsonl": reject, "bad/" + name: content})
		wantRefused(t, s, sifts("in", "bad", files.Replace()), "not a file of rejects", strings.Split(name, "/")[0])
	}
	for _, rows := range []string{strings.Repeat("x", 100_000), strings.Repeat(strings.Repeat("\"\\", 1000)+"\n", 100), `"none is bad"`} {
		s, _ := site(t, map[string]string{"in": rows})
		for range 2 {
			mustCollect(t, s, sifts("in", "bad", files.Replace()))
		}
	}
}

// The samples were written by the first release, with and without Replace. They must never be changed.
func TestRejectsOfVersion1AreReplaced(t *testing.T) {
	samples, err := filepath.Abs("testdata/rejects-v1")
	must(t, err)
	s, dir := site(t, map[string]string{"in": someRows})
	must(t, os.CopyFS(dir, os.DirFS(samples)))
	for _, folder := range []string{"created", "replaced"} {
		wantEqual(t, len(mustRead(t, s, files.JSONL[files.Reject], folder)), 3)
		mustCollect(t, s, sifts("in", folder, files.Replace()))
		wantEqual(t, len(mustRead(t, s, files.JSONL[files.Reject], folder)), 1)
	}
}

func TestTooManyRejectsFailTheJobBeforeAnythingCommits(t *testing.T) {
	for _, c := range []struct {
		good, bad int
		share     rdd.Option
		mention   string // if it fails
	}{
		{good: 1, bad: 100},
		{good: 909, bad: 101},
		{good: 908, bad: 101, mention: "rejected 101 of 1,009 rows"},
		{good: 200, bad: 200, share: files.MaxRejectShare(0.5)},
		{good: 199, bad: 200, share: files.MaxRejectShare(0.5), mention: "in, line 200"},
		{good: 9000, bad: 101, share: files.MaxRejectShare(0.01), mention: "files.MaxRejectShare"},
		{bad: 200, share: files.MaxRejectShare(1)},
		{bad: 1, mention: "rejected every row"},
		{bad: 1, share: files.MaxRejectShare(0.99), mention: "is not replaced"},
		{},
		{share: files.MaxRejectShare(10), mention: "from 0 to 1"},
		{share: files.MaxRejectShare(math.NaN()), mention: "from 0 to 1"},
	} {
		s, _ := site(t, map[string]string{"in": rowsOf(c.good, c.bad), "table/part-00000": "old"})
		job := inOrder(writes(fresh, "first"), writes(sifts("in", "bad", c.share, rdd.Partitions(3)), "table", files.Replace()))
		if c.mention != "" {
			wantRefused(t, s, job, c.mention)
			continue
		}
		mustCollect(t, s, job)
		wantEqual(t, len(mustRead(t, s, files.Text, "table")), c.good)
		wantEqual(t, len(mustRead(t, s, files.Text, "bad")), c.bad)
	}
}

func TestRowsThatABadRowSwallowsCountAsRejected(t *testing.T) {
	s, _ := site(t, map[string]string{"in": "Shop,Day,Amount\n\"open,,1\nprose\nand\nmore\na,,1\na,,1\n"})
	_, err := tryRead(s, files.CSV[sale], "in")
	wantMention(t, err, "line 2", "mend the file")
	rows := datasetOf(s, func(p *rdd.Plan) rdd.RDD[sale] { return files.CSV[sale](p, "in", files.Rejects("bad")) })
	must(t, rows.Run(t.Context()))
	rejected, err := rows.Counter("rejected")
	must(t, err)
	wantEqual(t, rejected, 3)
}

func TestAReaderThatRejectedEveryRowReplacesNothingLater(t *testing.T) {
	s, _ := site(t, map[string]string{"in": rowsOf(0, 3), "table/part-00000": "old"})
	none := datasetOf(s, sifts("in", "bad"))
	must(t, none.Run(t.Context()))
	type args struct {
		From rdd.Dataset[string]
		Out  string
	}
	store := rdd.Define("store", func(p *rdd.Plan, a args) rdd.RDD[files.Part] {
		return files.WriteText(a.From.In(p), a.Out, files.Replace())
	})
	wantMention(t, store.On(s, args{none, "table"}).Run(t.Context()), "is not replaced", "rejected every row (3 of 3 rows)")
	wantEqual(t, mustRead(t, s, files.Text, "table"), []string{"old"})
	must(t, store.On(s, args{none, "new"}).Run(t.Context()))

	cached := datasetOf(s, func(p *rdd.Plan) rdd.RDD[string] { return sifts("in", "worse")(p).Cache() })
	must(t, cached.Run(t.Context()))
	wantMention(t, store.On(s, args{cached, "table"}).Run(t.Context()), "is not replaced", "JSONL at", "rejected every row")
}

func TestRejectsAreAdvisedOnlyWhereTheRowsAreAtFault(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	const good, text = "a,,1\n", "a,,x1\n"
	for rows, advice := range map[string]string{
		good + text + good: "add files.Rejects",
		strings.Repeat(text+strings.Repeat(good, 20), 200): "add files.Rejects",
		good + "short\n" + good:                            "add files.Rejects",
		text:                                               "check that the record type fits",
		good + text + text:                                 "2 of the 2 rows from there on fail in this column",
		strings.Repeat("a,,\n"+good+good+good, 2000):           "250 of the 1000 rows from there on fail in this column",
		strings.Repeat(good, 5000) + strings.Repeat(text, 200): "give its field a type",
		good + "a,,1.5\n" + good:                               "give its field a type",
		strings.Repeat("a,,1,2\n", 5):                          "the record type and the reader's options",
	} {
		_, err := tryRead(s, files.CSV[sale], save(t, dir, "in.csv", "Shop,Day,Amount\n"+rows), rdd.Partitions(1))
		wantMention(t, err, "in.csv, line ", advice)
		wantEqual(t, strings.Contains(err.Error(), "files.Rejects"), advice == "add files.Rejects")
	}
}
