package files_test

import (
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type timed struct {
	ID      int
	Latency *int
	Coupon  *string
}

type timedInMillis struct {
	ID int
	MS int `parquet:"latency_ms"`
}

func saveParquet[T any](t *testing.T, s *rdd.Session, dir string, records ...T) string {
	t.Helper()
	return mustCollect(t, s, func(p *rdd.Plan) rdd.RDD[files.Part] {
		return parquet.Write(rdd.Parallelize(p, records, rdd.Partitions(1)), dir)
	})[0].Path
}

// summaryOf returns the names of an action's jobs, and the counts that its summary has.
func summaryOf(t *testing.T, action func(s *rdd.Session)) (jobs []string, counts wire.Counts) {
	s, done := rddtest.SessionWith(t, rdd.Set("wick.master", "local[2,3]")), make(chan struct{})
	counts = wire.Counts{}
	s.Listen(func(e rdd.Event) {
		var event wire.Event
		if err := json.Unmarshal(e.JSON, &event); err != nil {
			t.Error(err)
		} else if event.Type == wire.JobEnd && event.Job.Name == "last" {
			close(done)
		} else if event.Type == wire.JobEnd {
			jobs = append(jobs, event.Job.Name)
			for name, n := range event.Job.Counts {
				counts[name] += n
			}
		}
	})
	action(s)
	must(t, datasetOf(s, fresh).Run(rdd.WithJob(t.Context(), rdd.Job{Name: "last"})))
	<-done
	return jobs, counts
}

func TestAFieldBesideNearlyItsNameFailsTheJobBeforeItCommits(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	first := saveParquet(t, s, dir+"/a", timedInMillis{1, 12}, timedInMillis{2, 13})
	pattern := first + "," + saveParquet(t, s, dir+"/b", timedInMillis{3, 14})
	read := func(p *rdd.Plan, opts ...rdd.Option) rdd.RDD[timed] {
		return parquet.Read[timed](p, pattern, append(opts, rdd.Partitions(2))...)
	}
	for _, opts := range [][2][]rdd.Option{{}, {nil, {files.Resumable()}}, {nil, {files.Replace()}}, {{files.Rejects(dir + "/bad")}}} {
		_, err := collect(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
			return files.WriteCSV(read(p, opts[0]...), dir+"/out", opts[1]...)
		})
		wantMention(t, err, "field timed.Latency", "`parquet:\"latency_ms\"`", "`wick:\"missingok\"`", ".parquet has")
		wantAbsent(t, dir+"/out")
		wantAbsent(t, dir+"/bad")
	}
	data := datasetOf(s, func(p *rdd.Plan) rdd.RDD[timed] { return read(p) })
	_, err := data.Take(t.Context(), 1)
	wantMention(t, err, "field timed.Latency")
	_, err = data.Count(t.Context())
	wantMention(t, err, "field timed.Latency")
	wantMention(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[timed] { return read(p) }).Run(t.Context()), "field timed.Latency")

	type excused struct {
		ID      int
		Latency *int `wick:"missingok"`
	}
	wantEqual(t, len(mustRead(t, s, parquet.Read[excused], pattern)), 3)

	type nested struct{ Perf struct{ Tries, Latency *int } }
	_, err = tryRead(s, files.CSV[nested], save(t, dir, "in.csv", "perf\n\"{'tries': 1, 'latency_ms': 12}\"\n"))
	wantMention(t, err, "field nested.Perf.Latency", `"latency_ms"`)
}

func TestAPartialReadIsJudgedByTheWholeInput(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	type bare struct{ ID int }
	near := saveParquet(t, s, dir+"/near", timedInMillis{1, 12}, timedInMillis{2, 13})
	plain := saveParquet(t, s, dir+"/plain", bare{1}, bare{2})
	right := saveParquet(t, s, dir+"/right", timed{ID: 3, Latency: new(14)})
	over := func(s *rdd.Session, paths ...string) rdd.Dataset[timed] {
		return datasetOf(s, func(p *rdd.Plan) rdd.RDD[timed] {
			return parquet.Read[timed](p, strings.Join(paths, ","), files.SplitSize(100))
		})
	}
	taken, err := over(s, near, plain, right).Take(t.Context(), 1)
	must(t, err)
	wantEqual(t, taken, []timed{{ID: 1}})

	type byFolder struct {
		ID      int
		Latency *int
	}
	inFolder := saveParquet(t, s, dir+"/latency=5", timedInMillis{1, 12})
	wantEqual(t, mustRead(t, s, parquet.Read[byFolder], inFolder), []byFolder{{1, new(5)}})

	jobs, counts := summaryOf(t, func(s *rdd.Session) {
		data := datasetOf(s, func(p *rdd.Plan) rdd.RDD[timed] { return parquet.Read[timed](p, plain+","+near, rdd.Partitions(1)) })
		_, err := data.Take(t.Context(), 1)
		must(t, err)
		_, err = data.Count(t.Context())
		wantMention(t, err, "field timed.Latency")
	})
	wantEqual(t, jobs, []string{"Take", "Count"})
	wantEqual(t, counts, wire.Counts{"files in which nothing fills timed.Coupon": 2})
}

func TestTheSummaryListsFieldsThatNothingFills(t *testing.T) {
	type row struct {
		ID               int
		Old, New, Folder string `wick:"missingok"`
	}
	dir := t.TempDir()
	save(t, dir, "folder=x/a.csv", "id\n"+strings.Repeat("1\n", 100))
	save(t, dir, "folder=x/b.csv", "id,new,olds\n2,n,o\n")
	jobs, counts := summaryOf(t, func(s *rdd.Session) {
		data := datasetOf(s, func(p *rdd.Plan) rdd.RDD[row] { return files.CSV[row](p, dir, files.SplitSize(50)) })
		_, err := data.Count(t.Context())
		must(t, err)
	})
	wantEqual(t, jobs, []string{"Count"})
	wantEqual(t, counts, wire.Counts{"files in which nothing fills row.Old": 2})
}

func TestRetriesAndLaterActionsNeitherHideNorDoubleAField(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "a", strings.Repeat(`{"id":1,"latency_ms":1}`+"\n", 50))
	save(t, dir, "b", strings.Repeat(`{"id":2}`+"\n", 50)+`{"id":3,"latency":4}`)
	var failed atomic.Bool
	jobs, counts := summaryOf(t, func(s *rdd.Session) {
		data := datasetOf(s, func(p *rdd.Plan) rdd.RDD[timed] {
			return rdd.TryMap(files.JSONL[timed](p, dir, files.SplitSize(300)), func(v timed) (timed, error) {
				if v.ID == 3 && !failed.Swap(true) {
					return v, errors.New("try again")
				}
				return v, nil
			})
		})
		for range 2 {
			_, err := data.Count(t.Context())
			must(t, err)
		}
	})
	wantEqual(t, failed.Load(), true)
	wantEqual(t, jobs, []string{"Count", "Count"})
	wantEqual(t, counts, wire.Counts{"files in which nothing fills timed.Coupon": 2})

	first, err := datasetOf(rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[timed] { return files.JSONL[timed](p, dir, files.SplitSize(300)) }).Take(t.Context(), 1)
	must(t, err)
	wantEqual(t, first, []timed{{ID: 1}})
}
