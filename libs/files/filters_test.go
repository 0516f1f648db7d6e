package files_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type visit struct {
	ID    int
	Day   time.Time
	Site  *string
	Rank  int8
	Hits  *uint64
	Score float64
	Paid  bool
}

var visitFormats = map[string]struct {
	read  reader[visit]
	write writer[visit]
}{
	"csv":     {files.CSV[visit], files.WriteCSV[visit]},
	"jsonl":   {files.JSONL[visit], files.WriteJSONL[visit]},
	"parquet": {parquet.Read[visit], parquet.Write[visit]},
}

// visitFilter is a filter, and the same in plain Go.
type visitFilter struct {
	option rdd.Option
	passes func(visit) bool
}

// drawFilter takes how a value compares with another, which for NaN is not at all.
func drawFilter[V comparable](t *rapid.T, column string, values []V, of func(visit) *V, less, equal func(a, b V) bool) visitFilter {
	v, some := rapid.SampledFrom(values).Draw(t, column), rapid.SliceOfN(rapid.SampledFrom(values), 0, 10).Draw(t, column+"s")
	option, holds := files.Equal(column, some...), func(x V) bool { return slices.ContainsFunc(some, func(v V) bool { return equal(x, v) }) }
	switch op := rapid.IntRange(0, 2).Draw(t, "op"); {
	case less != nil && op == 1:
		option, holds = files.AtLeast(column, v), func(x V) bool { return less(v, x) || equal(x, v) }
	case less != nil && op == 2:
		option, holds = files.Below(column, v), func(x V) bool { return less(x, v) }
	}
	return visitFilter{option, func(r visit) bool { return of(r) != nil && holds(*of(r)) }}
}

func isLess[V int8 | uint64 | float64 | string](a, b V) bool { return a < b }
func isSame[V comparable](a, b V) bool                       { return a == b }

func TestFiltersGiveTheRecordsOfAPlainLoop(t *testing.T) {
	days := []time.Time{date(1969, 12, 31), date(2026, 3, 1), date(2026, 3, 1).Add(time.Hour), date(2026, 3, 2)}
	sites := []string{"", "a", "a b", "ab", "é/=%", "NULL", "__HIVE_DEFAULT_PARTITION__"}
	ranks, hits := []int8{-128, -1, 0, 2, 10, 127}, []uint64{0, 1, 1 << 63, math.MaxUint64}
	scores := []float64{-1.5, math.Copysign(0, -1), 0, 0.1, 2}
	drawVisit := rapid.Custom(func(t *rapid.T) visit {
		return visit{
			Day: rapid.SampledFrom(days).Draw(t, "day"), Site: rapid.Ptr(rapid.SampledFrom(sites), true).Draw(t, "site"),
			Rank: rapid.SampledFrom(ranks).Draw(t, "rank"), Hits: rapid.Ptr(rapid.SampledFrom(hits), true).Draw(t, "hits"),
			Score: rapid.SampledFrom(scores).Draw(t, "score"), Paid: rapid.Bool().Draw(t, "paid"),
		}
	})
	instants := append(slices.Clone(days), days[1].In(time.FixedZone("", -3600)), days[1].Add(1), time.Time{}, date(9999, 1, 1))
	drawAny := rapid.Custom(func(t *rapid.T) visitFilter {
		switch rapid.IntRange(0, 5).Draw(t, "column") {
		case 0:
			return drawFilter(t, "day", instants, func(v visit) *time.Time { return &v.Day }, time.Time.Before, time.Time.Equal)
		case 1:
			return drawFilter(t, "site", sites, func(v visit) *string { return v.Site }, isLess, isSame)
		case 2:
			return drawFilter(t, "rank", ranks, func(v visit) *int8 { return &v.Rank }, isLess, isSame)
		case 3:
			return drawFilter(t, "hits", hits, func(v visit) *uint64 { return v.Hits }, isLess, isSame)
		case 4:
			return drawFilter(t, "score", append([]float64{math.NaN(), math.Inf(1)}, scores...), func(v visit) *float64 { return &v.Score }, isLess, isSame)
		}
		return drawFilter(t, "paid", []bool{false, true}, func(v visit) *bool { return &v.Paid }, nil, isSame)
	})

	s, root, runs := rddtest.Session(t), t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		name := rapid.SampledFrom(slices.Sorted(maps.Keys(visitFormats))).Draw(t, "format")
		format, dir := visitFormats[name], fmt.Sprint(root, "/", runs)
		visits := rapid.SliceOfN(drawVisit, 4, 12).Draw(t, "visits")
		for i := range visits {
			if visits[i].ID = i; name != "jsonl" && i%5 == 4 {
				visits[i].Score = math.NaN()
			}
		}
		var layout []rdd.Option
		if keys := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"day", "site", "rank", "hits", "score", "paid"}), 0, 2, rapid.ID).Draw(t, "keys"); len(keys) > 0 {
			layout = append(layout, files.PartitionBy(keys...))
			visits = slices.DeleteFunc(visits, func(v visit) bool { return slices.Contains(keys, "site") && v.Site != nil && *v.Site == "" }) // which is refused
		}
		mustWrite(t, s, format.write, visits, dir, layout...)
		for range 3 {
			opts, want := []rdd.Option{files.SplitSize(rapid.Int64Range(100, 3000).Draw(t, "split"))}, slices.Clone(visits)
			for _, f := range rapid.SliceOfN(drawAny, 1, 3).Draw(t, "filters") {
				opts, want = append(opts, f.option), slices.DeleteFunc(want, func(v visit) bool { return !f.passes(v) })
			}
			got := mustRead(t, s, format.read, dir+rapid.SampledFrom([]string{"", "/*", "/**/part-*"}).Draw(t, "glob"), opts...)
			slices.SortFunc(got, func(a, b visit) int { return a.ID - b.ID })
			wantRecords(t, got, want)
		}
	})
}

// tagged can read every kind of null as zero.
type tagged struct {
	ID   int
	Name string `csv:",missingok" parquet:",optional,missingok"`
}

func idsOf(t *testing.T, s *rdd.Session, read reader[tagged], pattern string, opts ...rdd.Option) (ids []int) {
	t.Helper()
	for _, r := range mustRead(t, s, read, pattern, opts...) {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestANullFailsAFilterThatItsZeroWouldPass(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	save(t, dir, "csv/a", "id,name\n1,\"\"\n2,\n3,x\n")
	save(t, dir, "csv/b", "id\n4\n")
	save(t, dir, "csv/name=__HIVE_DEFAULT_PARTITION__/c", "id\n5\n")
	save(t, dir, "csv/name=y/d", "id,name\n6,\n")
	save(t, dir, "jsonl/a", `{"id":1,"name":""}`+"\n"+`{"id":2,"name":null}`+"\n"+`{"id":3,"name":"x"}`+"\n"+`{"id":4}`)
	save(t, dir, "jsonl/name=__HIVE_DEFAULT_PARTITION__/c", `{"id":5}`+"\n"+`{"id":6,"name":null}`)
	mustWrite(t, s, parquet.Write[tagged], []tagged{{2, ""}, {3, "x"}}, dir+"/parquet/a")
	mustWrite(t, s, parquet.Write[tagged], []tagged{{4, ""}}, dir+"/parquet/b", files.PartitionBy("name"))
	mustWrite(t, s, parquet.Write[struct{ ID int }], []struct{ ID int }{{5}}, dir+"/parquet/c")

	for _, filter := range []rdd.Option{files.Equal("name", "", "x"), files.Below("name", "y"), files.AtLeast("name", "")} {
		wantEqual(t, idsOf(t, s, files.CSV[tagged], dir+"/csv", filter), []int{1, 3, 5}) // whose folder is also that of the empty string
		wantEqual(t, idsOf(t, s, files.JSONL[tagged], dir+"/jsonl", filter), []int{1, 3, 5, 6})
		wantEqual(t, idsOf(t, s, parquet.Read[tagged], dir+"/parquet/*", filter), []int{3})
	}
}

func TestRowsThatFailAFilterAreNotRejects(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	in := save(t, dir, "in.csv", "id,name\n"+strings.Repeat("1,\n2,a\n", 1000)+strings.Repeat("x,a\n", 150)+"3,b\n")
	wantEqual(t, idsOf(t, s, files.CSV[tagged], in, files.Equal("name", "b"), files.Rejects(dir+"/rejects")), []int{3})
	wantEqual(t, len(mustRead(t, s, files.JSONL[files.Reject], dir+"/rejects")), 150)
}

type oddColumns struct {
	ID    *int64
	Paid  bool
	Tags  []string
	Addr  netip.Addr
	Large *big.Int
}

func TestFiltersCompareWhatPointersAndOwnTextHold(t *testing.T) {
	s := rddtest.Session(t)
	in := save(t, t.TempDir(), "in.csv", "id,paid,tags,addr,large\n1,t,,::1,7\n2,t,,127.0.0.1,8\n")
	for _, filter := range []rdd.Option{
		files.Equal("id", new(int64(2))), files.AtLeast[int64]("id", 2), files.Equal("addr", netip.MustParseAddr("127.0.0.1")), files.Equal("large", big.NewInt(8)),
	} {
		if got := mustRead(t, s, files.CSV[oddColumns], in, filter); len(got) != 1 || *got[0].ID != 2 {
			t.Errorf("got %v", got)
		}
	}
}

func TestAFilterThatDoesNotFitIsRefusedBeforeAnyFileIsListed(t *testing.T) {
	s := rddtest.Session(t)
	for want, filter := range map[string]rdd.Option{
		`Equal("ids", 1): there is no column "ids"; choose among ID, Paid`:                                 files.Equal("ids", 1),
		`its value is of type int, and field oddColumns.ID holds int64; write files.Below[int64]("id", …)`: files.Below("id", 1),
		`write files.Equal[int64]`:            files.Equal[any]("id", int64(1)),
		"a null fails every filter":           files.Equal[*int64]("id", nil),
		"is a bool, which has no order":       files.AtLeast("paid", true),
		"is a netip.Addr, which has no order": files.Below("addr", netip.Addr{}),
		"is a []string, not one value":        files.Equal("tags", "a"),
	} {
		for _, read := range []reader[oddColumns]{files.CSV[oddColumns], files.JSONL[oddColumns], parquet.Read[oddColumns]} {
			_, err := tryRead(s, read, "missing", filter)
			wantMention(t, err, want)
		}
	}
	_, err := tryRead(s, files.Text, "missing", files.Equal("id", 1))
	wantMention(t, err, `Equal("id", 1): its records have no columns`)
	_, err = tryRead(s, files.JSONL[map[string]any], "missing", files.Equal("id", 1))
	wantMention(t, err, "its records have no columns")
	_, err = tryWrite(s, files.WriteCSV[tagged], nil, t.TempDir()+"/out", files.Equal("id", 1))
	wantMention(t, err, "the option Equal does not apply here")
}

func TestFoldersThatFailAreNotListed(t *testing.T) {
	s := rddtest.Session(t)
	visits := []visit{{ID: 1, Day: date(2026, 3, 1), Site: new("a")}, {ID: 2, Day: date(2026, 3, 2), Site: new("a")}, {ID: 3, Day: date(2026, 3, 2), Site: new("b")}, {ID: 4, Day: date(2026, 3, 2)}}
	for _, format := range visitFormats {
		dir := t.TempDir() + "/visits"
		for _, part := range mustWrite(t, s, format.write, visits, dir, files.PartitionBy("day", "site")) {
			if !strings.Contains(part.Path, "02/Site=a") && !strings.Contains(part.Path, "00/Site=a") || strings.Contains(part.Path, "03-01") {
				save(t, part.Path+".folder", "stray", "") // at which a listing would fail
			}
		}
		_, err := tryRead(s, format.read, dir)
		wantMention(t, err, "files.Recursive")
		d := datasetOf(s, func(p *rdd.Plan) rdd.RDD[visit] {
			return format.read(p, dir, files.Equal("site", "a"), files.AtLeast("day", date(2026, 3, 2)))
		})
		plan, err := d.Explain(t.Context())
		must(t, err)
		if want := `where AtLeast("day", 2026-03-02T00:00:00Z) and Equal("site", "a"), skips 3 folders`; !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %s:\n%s", want, plan)
		}
		got, err := d.Collect(t.Context())
		must(t, err)
		wantEqual(t, got, visits[1:2])
	}
}

func TestNoRowIsLostToTheNameOfItsFolder(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	b := files.Equal("name", "b")
	for i, folder := range []string{"name=a", "name=b", "name=__HIVE_DEFAULT_PARTITION__"} {
		save(t, dir, "csv/"+folder+"/f", fmt.Sprintf("id,name\n%d,b\n", i))
		save(t, dir, "twice/"+folder+"/name=b/f", fmt.Sprintf("id\n%d\n", i))
		mustWrite(t, s, files.WriteJSONL[tagged], []tagged{{i, "b"}}, dir+"/jsonl/"+folder)
		mustWrite(t, s, parquet.Write[tagged], []tagged{{i, "b"}}, dir+"/parquet/"+folder)
	}
	save(t, dir, "jsonl/_SUCCESS", "")
	for name, read := range map[string]reader[tagged]{"csv": files.CSV[tagged], "twice": files.CSV[tagged], "jsonl": files.JSONL[tagged], "parquet": parquet.Read[tagged]} {
		wantEqual(t, idsOf(t, s, read, dir+"/"+name, b), []int{2, 0, 1})
		wantEqual(t, idsOf(t, s, read, dir+"/"+name+"/name=a", b), []int{0})
	}

	for _, folder := range []string{"id=7", "ID=007", "i_d=%37", "id=+7", "id=7.0", "id=70"} {
		save(t, dir, "spelled/"+folder+"/f", "name\nx\n")
	}
	wantEqual(t, idsOf(t, s, files.CSV[tagged], dir+"/spelled", files.Equal("id", 7)), []int{7, 7, 7, 7, 7})
	save(t, dir, "spelled/id=seven/f", "name\nx\n")
	_, err := tryRead(s, files.CSV[tagged], dir+"/spelled", files.Equal("id", 7))
	wantMention(t, err, "id=seven")

	// A day is 2026-03-01 in a folder's name, and longer in a line.
	type dated struct {
		ID   int
		Name time.Time
	}
	mustWrite(t, s, files.WriteJSONL[dated], []dated{{1, date(2026, 3, 1)}, {2, date(2026, 3, 2)}}, dir+"/dated", files.PartitionBy("name"))
	wantEqual(t, idsOf(t, s, files.JSONL[tagged], dir+"/dated", files.Equal("name", "2026-03-02T00:00:00Z")), []int{2})
}

func TestARowUnlikeItsFolderFailsAJobThatHasSkippedOthers(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	for name, content := range map[string]string{"name=a/f": "id\n1\n", "name=b/1": "id\n2\n", "name=b/2": "id,name\n3,c\n", "name=b/3": "id\n4\n"} {
		save(t, dir, name, content)
	}
	_, err := tryRead(s, files.CSV[tagged], dir, files.Equal("name", "b"))
	wantMention(t, err, `name=b/2 has a row whose column "Name" is "c", unlike its folder`)
}

func TestAFilterThatLeavesNoFileIsAnEmptyInput(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	save(t, dir, "name=a/f.csv", "id\nbad\n")
	save(t, dir, "name=b/f.csv", "id\nbad\n")
	for _, pattern := range []string{"", "/name=a", "/*/*.csv", "/name={a,b}/f.csv*", "/**/*.csv"} {
		wantRecords(t, idsOf(t, s, files.CSV[tagged], dir+pattern, files.Equal("name", "c")), nil)
	}
	_, err := tryRead(s, files.CSV[tagged], dir+"/*/*.tsv", files.Equal("name", "c"))
	wantMention(t, err, "matches nothing")

	save(t, dir, "resumable/_MANIFEST.json", "{}")
	save(t, dir, "resumable/name=a/part-00000.csv", "id\n1\n")
	_, err = tryRead(s, files.CSV[tagged], dir+"/resumable", files.Equal("name", "c"))
	wantMention(t, err, "has not finished")
}

// Each job runs with the option, and then with a function in its place.
func TestWritesGuardWhatAFilterSkipsAsTheyDoWithAFunction(t *testing.T) {
	s := rddtest.Session(t)
	for _, c := range []struct {
		out     string
		apart   bool // the write's records do not come from the reader
		mode    rdd.Option
		refused bool
	}{
		{"in", false, files.Replace(), false},
		{"in", false, files.ReplaceFolders(), false},
		{"in/Name=a", false, files.Replace(), false},
		{"in/Name=a", true, files.Replace(), true},
		{"in/Name=a", false, files.Resumable(), true},
		{"linked", true, files.Replace(), true},
	} {
		var outcomes [2][]tagged
		for i := range outcomes {
			dir := t.TempDir()
			mustWrite(t, s, files.WriteCSV[tagged], []tagged{{1, "a"}, {2, "b"}, {3, "c"}}, dir+"/in", files.PartitionBy("name"))
			if err := os.Symlink(save(t, dir, "linked/f.csv", "id\n4\n"), dir+"/in/Name=c/f.csv"); err != nil {
				t.Skip(err)
			}
			_, err := collect(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
				var kept rdd.RDD[tagged]
				if i == 0 {
					kept = files.CSV[tagged](p, dir+"/in", files.Equal("name", "b"))
				} else {
					kept = rdd.Filter(files.CSV[tagged](p, dir+"/in"), func(r tagged) bool { return r.Name == "b" })
				}
				if c.apart {
					return rdd.Union(files.WriteCSV(kept, dir+"/out"), files.WriteCSV(rdd.Parallelize(p, []tagged{{5, "e"}}), dir+"/"+c.out, c.mode))
				}
				return files.WriteCSV(kept, dir+"/"+c.out, c.mode, files.PartitionBy("name"))
			})
			if c.refused {
				wantMention(t, err, "an input of")
			} else {
				must(t, err)
			}
			outcomes[i] = mustRead(t, s, files.CSV[tagged], dir+"/in")
		}
		wantEqual(t, outcomes[0], outcomes[1])
	}
}

func TestAResumableWriteKnowsTheValuesOfItsFilters(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	in := save(t, dir, "in.csv", "id\n1\n")
	many := make([]int, 1000)
	for i := range many {
		many[i] = i
	}
	run := func() error {
		_, err := collect(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
			return files.WriteCSV(files.CSV[tagged](p, in, files.Equal("id", many...)), dir+"/out", files.Resumable())
		})
		return err
	}
	must(t, run())
	slices.Reverse(many)
	must(t, run())
	many[0] = 9999
	wantMention(t, run(), `Equal("id", 0, 1, 10,`, "of 1000 in all")
}

func TestEventsShowFiltersAndWhatTheySkipped(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()+"/in"
	visits := []visit{{ID: 1, Rank: 1}, {ID: 2, Rank: 2}, {ID: 5, Rank: 3}, {ID: 6, Rank: 3}, {ID: 1, Rank: 3}}
	mustWrite(t, s, parquet.Write[visit], visits, dir, files.PartitionBy("rank"))
	var reader wire.OperatorInfo
	var sum wire.TaskMetrics
	ended := make(chan struct{})
	s = rddtest.Session(t)
	s.Listen(func(e rdd.Event) {
		var event wire.Event
		must(t, json.Unmarshal(e.JSON, &event))
		switch event.Type {
		case wire.StageSubmitted:
			reader = event.Stage.Operators[0]
		case wire.TaskEnd:
			sum.FilteredRecords += event.Task.Metrics.FilteredRecords
			sum.SkippedRecords += event.Task.Metrics.SkippedRecords
			sum.SkippedRowGroups += event.Task.Metrics.SkippedRowGroups
		case wire.JobEnd:
			close(ended)
		}
	})
	wantEqual(t, len(mustRead(t, s, parquet.Read[visit], dir, files.AtLeast[int8]("rank", 2), files.AtLeast("id", 5))), 2)
	<-ended
	wantEqual(t, []any{reader.Filters, reader.SkippedFolders}, []any{`AtLeast("id", 5) and AtLeast("rank", 2)`, 1})
	wantEqual(t, sum, wire.TaskMetrics{FilteredRecords: 1, SkippedRecords: 1, SkippedRowGroups: 1})
}

// serveBucket serves the objects as s3://bucket, and returns a function that gives the keys that listings have shown.
func serveBucket(t *testing.T, objects map[string]string) (shown func() []string) {
	type object struct {
		Key, ETag string
		Size      int
	}
	type folder struct{ Prefix string }
	var mu sync.Mutex
	listed := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if content, there := objects[strings.TrimPrefix(r.URL.Path, "/bucket/")]; there {
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", date(2026, 1, 1), strings.NewReader(content))
			return
		} else if !query.Has("list-type") {
			http.NotFound(w, r)
			return
		}
		var result struct {
			XMLName        xml.Name `xml:"ListBucketResult"`
			Contents       []object
			CommonPrefixes []folder
		}
		mu.Lock()
		defer mu.Unlock()
		for _, key := range slices.Sorted(maps.Keys(objects)) {
			rest, under := strings.CutPrefix(key, query.Get("prefix"))
			if name, _, deeper := strings.Cut(rest, "/"); under && deeper && query.Get("delimiter") != "" {
				result.CommonPrefixes = slices.Compact(append(result.CommonPrefixes, folder{query.Get("prefix") + name + "/"}))
			} else if under {
				result.Contents = append(result.Contents, object{key, `"1"`, len(objects[key])})
				listed[key] = listed[key] || !query.Has("max-keys") // which only asks whether the folder is there
			}
		}
		must(t, xml.NewEncoder(w).Encode(result))
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "eu-north-1", "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_EC2_METADATA_DISABLED": "true", "HOME": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		defer clear(listed)
		return slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(key string) bool { return !listed[key] })
	}
}

func TestFoldersThatFailAreNotListedOnS3(t *testing.T) {
	objects := map[string]string{}
	for _, folder := range []string{"id=1/name=a", "id=1/name=b", "id=2/name=a", "id=2/name=b", "id=3/name=b"} {
		objects["folders/"+folder+"/f.csv"], objects["columns/"+folder+"/f.csv"] = "other\nx\n", "name\nb\n"
	}
	shown, s := serveBucket(t, objects), rddtest.Session(t)
	for _, glob := range []string{"", "/*/*/*.csv", "/**/*.csv", "/id=*"} {
		filters := []rdd.Option{files.Equal("name", "b"), files.Below("id", 3)}
		wantEqual(t, idsOf(t, s, files.CSV[tagged], "s3://bucket/folders"+glob, filters...), []int{1, 2})
		wantEqual(t, shown(), []string{"folders/id=1/name=b/f.csv", "folders/id=2/name=b/f.csv"})
		wantEqual(t, idsOf(t, s, files.CSV[tagged], "s3://bucket/columns"+glob, filters...), []int{1, 1, 2, 2})
		wantEqual(t, len(shown()), 4)
	}
}
