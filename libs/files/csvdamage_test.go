package files_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// sifted returns the records of a file, and the lines and texts of its bad rows.
func sifted[T any](t *testing.T, s *rdd.Session, path string, opts ...rdd.Option) (good []T, bad []string) {
	t.Helper()
	dir := t.TempDir() + "/bad"
	good = mustRead(t, s, files.CSV[T], path, append(opts, files.Rejects(dir))...)
	for _, r := range mustRead(t, s, files.JSONL[files.Reject], dir) {
		bad = append(bad, fmt.Sprint(r.Line, " ", r.Text))
	}
	return good, bad
}

func TestAnOpenQuoteCostsOnlyItsOwnRow(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for name, c := range map[string]struct {
		rest string
		want []twoTexts
		bad  []string
	}{
		"no later quote": {"", nil, nil},
		"quoted cell":    {"\"c\",d\ne,f\n", []twoTexts{{"c", "d"}, {"e", "f"}}, nil},
		"empty cell":     {"\"\",d\ne,\"\"\"f\"\"\"\n", []twoTexts{{"", "d"}, {"e", `"f"`}}, nil},
		"cell of lines":  {"\"c\nx,y\nz\",d\ne,f\n", []twoTexts{{"c\nx,y\nz", "d"}, {"e", "f"}}, nil},
		"inches":         {"5\" nail,d\n", []twoTexts{{`5" nail`, "d"}}, nil},
		"inches last":    {"c,5\"\n", []twoTexts{{"c", `5"`}}, nil},
		"another":        {"c,\"open\ne,f\n", []twoTexts{{"e", "f"}}, []string{`6 c,"open`}},
		"short row":      {"short\n", nil, []string{"6 short"}},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			t.Run(name, func(t *testing.T) {
				path := save(t, dir, "in.csv", strings.ReplaceAll("a,b\n1,2\n\"open,3\n4,5\n6,7\n"+c.rest, "\n", ending))
				for _, size := range []int64{1, 5, 16, 1000} {
					good, bad := sifted[twoTexts](t, s, path, files.SplitSize(size))
					wantEqual(t, good, append([]twoTexts{{"1", "2"}, {"4", "5"}, {"6", "7"}}, c.want...))
					wantEqual(t, bad, append([]string{`3 "open,3`}, c.bad...))
				}
			})
		}
	}
}

func TestTheProseOfABadCellMakesNoRecord(t *testing.T) {
	s := rddtest.Session(t)
	for _, row := range []string{"\"one\nsay \"hi\" now\",5", "1,\"one\nsay, \"hi\" now\"", "\"one\ntwo, three\nfour\",5,6", "1,\"cut\nshort, and\nnever\nended"} {
		good, bad := sifted[twoTexts](t, s, save(t, t.TempDir(), "in.csv", "a,b\n1,2\n"+row+"\n"))
		wantEqual(t, good, []twoTexts{{"1", "2"}})
		wantEqual(t, bad, []string{"3 " + row})
	}
}

// The quotes together span more than a row may, and more than the blocks that idle slots parse.
func TestManyOpenQuotesInALargeFile(t *testing.T) {
	s, dir := rddtest.SessionWith(t, rdd.Set("wick.master", "local[3]")), t.TempDir()
	var content strings.Builder
	var want []twoTexts
	var wantBad []string
	content.WriteString("a,b\n")
	for i := range 20_000 {
		if i%1500 == 7 {
			content.WriteString("x,\"open\n")
			wantBad = append(wantBad, fmt.Sprint(i+2, ` x,"open`))
			continue
		}
		want = append(want, twoTexts{fmt.Sprint(i), strings.Repeat("y", 100)})
		fmt.Fprintf(&content, "%d,%s\n", i, want[len(want)-1].B)
	}
	for _, path := range []string{save(t, dir, "in.csv", content.String()), save(t, dir, "in.gz", gzipped(t, content.String()))} {
		for _, size := range []int64{70_000, 1 << 30} {
			good, bad := sifted[twoTexts](t, s, path, files.SplitSize(size), files.MaxRecordSize(200_000))
			wantEqual(t, fmt.Sprint(good) == fmt.Sprint(want), true)
			wantEqual(t, bad, wantBad)
		}
	}
}

func TestAnOpenQuoteInAFileThatGrowsHidesNoRow(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	path := save(t, dir, "in.csv", "a,b\n\"open,1\n2,3\n4,5\n")
	rows := datasetOf(s, func(p *rdd.Plan) rdd.RDD[twoTexts] { return files.CSV[twoTexts](p, path, files.Rejects(dir+"/bad")) })
	for range 2 {
		got, err := rows.Collect(t.Context())
		must(t, err)
		wantEqual(t, got, []twoTexts{{"2", "3"}, {"4", "5"}})
		file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
		must(t, err)
		_, err = file.WriteString("6,7\n")
		must(t, err)
		must(t, file.Close())
	}
}

func TestAHeaderThatIsRepeatedInAnotherSpelling(t *testing.T) {
	type texts struct{ FirstName, Age string }
	type typed struct{ Age int }
	s, dir := rddtest.Session(t), t.TempDir()
	for _, again := range []string{
		"FIRST_NAME,AGE,ÉTAT", `"first_name","age","état"`, "\ufeff\"First Name\",\"Age\",\"État\"", "firstName, age, état", "age,état,first_name",
	} {
		path := save(t, dir, "in.csv", "first_name,age,état\nfine,36,état\n"+again+"\n")
		_, err := tryRead(s, files.CSV[texts], path, files.SplitSize(10))
		wantMention(t, err, "line 3", "repeats the header")
		_, err = tryRead(s, files.CSV[typed], path)
		wantMention(t, err, "line 3", "repeats the header")
		_, err = tryRead(s, files.CSV[[]string], path)
		wantMention(t, err, "line 3", "repeats the header")
	}
	wantEqual(t, mustRead(t, s, files.CSV[twoTexts], save(t, dir, "in.csv", "a,b\nb,a\n")), []twoTexts{{"b", "a"}})
	wantEqual(t, mustRead(t, s, files.CSV[twoTexts], save(t, dir, "part-00000.csv", "A,B\n\"A\",\"B\"\na,b\n")), []twoTexts{{"A", "B"}, {"a", "b"}})
}

func TestDamagedUTF16FailsText(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	wide := func(text string) string {
		return encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), text)
	}
	for _, damaged := range []string{
		wide("two") + "\x3d\xd8" + wide("\n"),
		wide("two") + "y",
		wide("two\nthree\n")[1:],
		wide("two\nthree")[1:] + wide("x\nfour\n")[1:], // a second lost byte puts the rest in step again
	} {
		path := save(t, dir, "in.txt", wide("\ufeffone\n")+damaged)
		_, err := tryRead(s, files.Text, path)
		wantMention(t, err, "in.txt, line 2", "files.Encoding", "files.AllowDamagedText()")
		_, err = tryRead(s, files.WholeText, path)
		wantMention(t, err, "in.txt, line 2", "files.AllowDamagedText()")
	}
	cut := save(t, dir, "in.txt", wide("\ufeffone")+"y")
	wantEqual(t, mustRead(t, s, files.Text, cut, files.AllowDamagedText()), []string{"one\ufffd"})
	wantEqual(t, mustRead(t, s, files.WholeText, cut, files.AllowDamagedText())[0].Value, "one\ufffd")

	unmarked := save(t, dir, "in.txt", wide("one\ntwo"))
	_, err := tryRead(s, files.Text, unmarked)
	wantMention(t, err, `files.Encoding("utf-16le")`)
	_, err = tryRead(s, files.WholeText, unmarked)
	wantMention(t, err, `files.Encoding("utf-16le")`)
	wantEqual(t, mustRead(t, s, files.Text, unmarked, files.Encoding("utf-8"))[0], wide("one"))
}
