package files_test

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// exportedRow takes whichever of its columns a file has.
type exportedRow struct {
	Tags   []*string     `wick:"missingok"`
	Took   time.Duration `wick:"missingok"`
	Amount float64       `wick:"missingok"`
	At     time.Time     `wick:"missingok"`
}

func TestCSVAsOtherToolsWriteIt(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	tags := func(all ...*string) exportedRow { return exportedRow{Tags: all} }
	for _, c := range []struct {
		content string
		option  rdd.Option
		want    []exportedRow
	}{
		{
			content: "id,tags\n1,\"['red', 'blue']\"\n2,\"[\"\"it's\"\", 'a\\nb']\"\n3,\"['x', None]\"\n4,[None]\n",
			want:    []exportedRow{tags(new("red"), new("blue")), tags(new("it's"), new("a\nb")), tags(new("x"), nil), tags(nil)},
		},
		{content: "id,tags\n1,[None]\n2,[red]\n", want: []exportedRow{tags(new("None")), tags(new("red"))}},
		{"id,tags\n1,[None]\n", files.PythonLists(), []exportedRow{tags(nil)}},
		{"id,tags\n1,[None]\n", files.DatabaseLists(), []exportedRow{tags(new("None"))}},
		{content: "id,tags\n1,\"{red,blue}\"\n", want: []exportedRow{tags(new("red"), new("blue"))}},
		{content: "id,took\n1,0 days 00:01:30\n", want: []exportedRow{{Took: 90 * time.Second}}},
		{content: "id,amount\n1,\"$1,234.50\"\n", want: []exportedRow{{Amount: 1234.5}}},
		{"id,amount\n1,12.5%\n", files.PercentAsFraction(), []exportedRow{{Amount: 0.125}}},
		{"id,amount\n1,12.5%\n", files.PercentAsWritten(), []exportedRow{{Amount: 12.5}}},
	} {
		for _, size := range []int64{7, 1000} {
			wantEqual(t, mustRead(t, s, files.CSV[exportedRow], save(t, dir, "in.csv", c.content), c.option, files.SplitSize(size)), c.want)
		}
	}
	_, err := tryRead(s, files.CSV[struct{ Tags []string }], save(t, dir, "in.csv", "tags\n\"['x', None]\"\n"))
	wantMention(t, err, "line 2", "None, which only a pointer can hold")
}

func TestASoundValueThatIsRefusedShowsTheWayOut(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for content, mention := range map[string]string{
		"amount\n1\n12.5%\n":              "files.PercentAsFraction()",
		"amount\n1\nUSD 5\n":              "read it into a string",
		"took\n1s\n1 mon\n":               "has months or years",
		"at\n20240131\n1709633472000\n":   "`wick:\"unixmilli\"`",
		"tags\n[]\n[None]\n":              "files.PythonLists()",
		"tags\n[]\n['a' 'b' ... 'y' 'z']": "numpy has left out",
	} {
		_, err := tryRead(s, files.CSV[exportedRow], save(t, dir, "in.csv", content))
		if wantMention(t, err, "line 3", mention); strings.Contains(err.Error(), "Rejects") {
			t.Errorf("it advises losing the row: %v", err)
		}
	}
}

func TestCSVThatSharesNoNameWithTheStruct(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for _, content := range []string{"x,y\n1,2\n", "x,y\n", "measure,value\namount,2\n3,4\n"} {
		_, err := tryRead(s, files.CSV[exportedRow], save(t, dir, "in.csv", content))
		wantMention(t, err, "in.csv", "shares no name with the struct")
	}
	wantEqual(t, mustRead(t, s, files.CSV[exportedRow], save(t, dir, "in.csv", "Sales,\namount,x\n2,3\n")), []exportedRow{{Amount: 2}})
}

func TestCSVIntoMapsAndLists(t *testing.T) {
	type byName = map[string]string
	s, dir := rddtest.Session(t), t.TempDir()
	for _, content := range []string{
		"id,Item Name\n1,\"a\nb\"\n\n,\n2,\n",
		"\ufeffid;Item Name\r\n1;\"a\r\nb\"\r\n2;\"\"",
		"Report,\n\nid,Item Name\n1,\"a\nb\",\n2,,\n",
		"sep=|\nid|Item Name\n1|\"a\nb\"\n2|\n",
	} {
		for _, size := range []int64{3, 1000} {
			path := save(t, dir, "in.csv", content)
			wantEqual(t, mustRead(t, s, files.CSV[byName], path, files.SplitSize(size)), []byName{{"id": "1", "Item Name": "a\nb"}, {"id": "2", "Item Name": ""}})
			wantEqual(t, mustRead(t, s, files.CSV[[]string], path, files.SplitSize(size)), [][]string{{"1", "a\nb"}, {"2", ""}})
		}
	}
	ragged := save(t, dir, "in.csv", "Title\na,b\n1,2,\"x\ny\"\n3,4\n")
	wantEqual(t, mustRead(t, s, files.CSV[[]string], ragged, files.NoHeader(), files.SplitSize(4)), [][]string{{"Title"}, {"a", "b"}, {"1", "2", "x\ny"}, {"3", "4"}})
	indexed := save(t, dir, "a=folder/day=1/in.csv", ",a\n0,x\n")
	wantEqual(t, mustRead(t, s, files.CSV[byName], indexed), []byName{{"": "0", "a": "x", "day": "1"}})

	for content, mention := range map[string]string{
		"a,a\n1,2\n":                     `names the column "a" twice`,
		"a,,c\n1,2,3\n":                  "a column that has no name",
		"a,b\n1,2\n3\n":                  "should have 2 cells",
		"a,b\n1,caf\xe9\n":               "files.Encoding",
		"name\nSmith; Ann\nJones; Bob\n": "say which with files.Delimiter",
	} {
		_, err := tryRead(s, files.CSV[byName], save(t, dir, "in.csv", content))
		wantMention(t, err, "in.csv, line", mention)
	}
	for mention, option := range map[string]rdd.Option{"NoHeader": files.NoHeader(), "DayFirst": files.DayFirst(), "Equal": files.Equal("a", "1")} {
		_, err := tryRead(s, files.CSV[byName], indexed, option)
		wantMention(t, err, mention)
	}
}

func TestCSVWithTheWickTagAndNullTypes(t *testing.T) {
	type row struct {
		At    time.Time `wick:"unixmilli"`
		Count int       `wick:"optional"`
		Name  rdd.Optional[string]
		Sizes []rdd.Optional[int]
		Seen  sql.NullTime `wick:"unix"`
	}
	s, dir, at := rddtest.Session(t), t.TempDir(), time.Date(2024, 3, 5, 10, 11, 12, 0, time.UTC)
	want := []row{
		{at, 1, rdd.Optional[string]{Present: true}, []rdd.Optional[int]{{Value: 2, Present: true}, {}}, sql.NullTime{Time: at, Valid: true}},
		{At: at},
	}
	const header = "At,Count,Name,Sizes,Seen\n"
	mustWrite(t, s, files.WriteCSV, want, dir+"/out")
	wantEqual(t, contents(t, dir+"/out")["part-00000.csv"], header+"1709633472000,1,\"\",\"[2, NULL]\",1709633472\n1709633472000,0,,,\n")
	wantEqual(t, mustRead(t, s, files.CSV[row], dir+"/out"), want)

	stored := save(t, dir, "stored.csv", header+
		`2024-03-05T10:11:12Z,1,"{'Value': '', 'Present': true}","[{'Value': 2, 'Present': true}, {'Value': 0, 'Present': false}]",`+
		`"{'Time': '2024-03-05T10:11:12Z', 'Valid': true}"`+"\n"+
		`2024-03-05T10:11:12Z,0,"{'Value': '', 'Present': false}",,"{'Time': '0001-01-01T00:00:00Z', 'Valid': false}"`+"\n")
	wantEqual(t, mustRead(t, s, files.CSV[row], stored), want)

	nulls := save(t, dir, "nulls.csv", header+"1709633472000,,,,\n1709633472000,NULL,,,NULL\n1709633472000,0,,,\n")
	wantEqual(t, mustRead(t, s, files.CSV[row], nulls), []row{want[1], want[1], want[1]})
	wantEqual(t, mustRead(t, s, files.CSV[row], nulls, files.Equal("Count", 0)), want[1:])
}
