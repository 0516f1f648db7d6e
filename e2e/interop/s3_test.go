//go:build interop

package interop

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func TestS3(t *testing.T) {
	server := startSeaweed(t)
	// SeaweedFS stores no bytes for some 15 s after the first, so the tests that store none come first.
	t.Run("wrong settings", server.wrongSettings)
	t.Run("many objects", server.manyObjects)
	must(t, server.put(t, "warm", "yes")) // one put waits that out, but several at once may fail

	// Several of these mostly wait for a lease, so they do not take turns for the cores as t.Parallel would have it.
	var together sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"every format":                server.everyFormat,
		"patterns":                    server.patterns,
		"a failed write":              server.failedWrite,
		"a task that died":            server.deadTask,
		"a held object":               server.heldObject,
		"a second writer":             server.secondWriter,
		"replacing folders":           server.replacingFolders,
		"what is not cleared":         server.notCleared,
		"resuming":                    server.resuming,
		"a day, killed at every step": server.killedDay,
		"a replaced object":           server.replacedObject,
		"a reader beside a writer":    server.readDuringReplace,
		"checkpoints":                 server.checkpoints,
	} {
		together.Go(func() { t.Run(name, test) })
	}
	together.Wait()

	// These count the store's requests, so each runs alone.
	t.Run("a file of several parts", server.severalParts)
	t.Run("only the columns", server.onlyTheColumns)
}

type record struct {
	N    int
	Text string
	Kind string
}

func records(count int) []record {
	all := make([]record, count)
	for i := range all {
		all[i] = record{i, fmt.Sprintf("line %d\nof %x", i, i*i*i), []string{"a b", "b+/%ü"}[2*i/count]}
	}
	return all
}

func roundTrip[T any](t *testing.T, write writer[T], read reader[T], want []T, dir string, opts ...rdd.Option) {
	t.Helper()
	s := rddtest.Session(t)
	collect(t, writing(s, write, want, root+dir, opts...))
	equal(t, collect(t, reading(s, read, root+dir, files.SplitSize(3000))), want)
}

func (server *seaweed) everyFormat(t *testing.T) {
	want := records(200)
	roundTrip(t, files.WriteCSV[record], files.CSV[record], want, "formats/csv")
	roundTrip(t, files.WriteJSONL[record], files.JSONL[record], want, "formats/jsonl", files.Gzip())
	roundTrip(t, parquet.Write[record], parquet.Read[record], want, "formats/parquet", files.PartitionBy("Kind"))
	roundTrip(t, files.WriteText, files.Text, []string{"one"}, "formats/text")
	equal(t, server.contents(t, "formats/text"), []string{"_SUCCESS", "part-00000", "part-00001"})
	equal(t, collect(t, reading(rddtest.Session(t), files.WholeText, root+"ready")), []rdd.Pair[string, string]{rdd.KV(root+"ready", "yes")})
}

func line(n int64) string { return fmt.Sprintf("%01000d", n) }

func (server *seaweed) severalParts(t *testing.T) {
	const lines = 36_000
	s := rddtest.Session(t)
	server.takeRequests()
	collect(t, dataset(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
		return files.WriteText(rdd.Map(rdd.Range(p, 0, lines, rdd.Partitions(1)), line), root+"large")
	}))
	equal(t, len(slices.DeleteFunc(server.takeRequests(), func(r *http.Request) bool {
		return !r.URL.Query().Has("partNumber") || !strings.HasSuffix(r.URL.Path, "/part-00000")
	})), 3)
	var n int64
	for got, err := range reading(s, files.Text, root+"large", rdd.Partitions(5)).All(t.Context()) {
		if must(t, err); got != line(n) {
			t.Fatalf("line %d is %q", n, got)
		}
		n++
	}
	equal(t, n, lines)
}

func (server *seaweed) onlyTheColumns(t *testing.T) {
	s := rddtest.Session(t)
	parts := collect(t, writing(s, parquet.Write[record], records(100_000), root+"columns"))
	server.takeRequests()
	equal(t, len(collect(t, reading(s, parquet.Read[struct{ Kind string }], parts[0].Path, rdd.Partitions(1)))), 50_000)
	var fetched int64
	for _, r := range server.takeRequests() {
		if r.Method == http.MethodGet {
			var first, last int64
			_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
			must(t, err)
			fetched += last - first + 1
		}
	}
	if fetched == 0 || fetched > parts[0].Bytes/10 {
		t.Errorf("fetched %d of %d bytes for the smallest column", fetched, parts[0].Bytes)
	}
}

func (server *seaweed) patterns(t *testing.T) {
	for _, key := range []string{"a.log", "ab.txt", "b c+d.log", "_hidden.log", "x/1.log", "x/y/2.log", "xx/3.log"} {
		must(t, server.put(t, "globs/"+key, key))
	}
	must(t, server.put(t, "globs/marked/", ""))
	s := rddtest.Session(t)
	for pattern, want := range map[string]string{
		"a.log": "a.log", "*.log": "a.log,b c+d.log", "a*": "a.log,ab.txt", "b c+*": "b c+d.log", "{ab.txt,x/1.log}": "ab.txt,x/1.log",
		"x*/*.log": "x/1.log,xx/3.log", "*/y": "x/y/2.log", "x/**/*.log": "x/1.log,x/y/2.log", "xx/": "xx/3.log",
		"xx," + root + "globs/a.log": "xx/3.log,a.log", "*.{log,csv}": "a.log,b c+d.log", "xx," + root + "globs/*/3.log": "xx/3.log",
	} {
		equal(t, pattern+": "+strings.Join(collect(t, reading(s, files.Text, root+"globs/"+pattern)), ","), pattern+": "+want)
	}
	equal(t, len(collect(t, reading(s, files.Text, root+"globs", files.Recursive()))), 6)
	fails(t, reading(s, files.Text, root+"globs/x"), "files.Recursive()")
	fails(t, reading(s, files.Text, root+"globs/a"), "does not exist")
	fails(t, reading(s, files.Text, root+"globs/{xx,xy}"), "globs/xy matches nothing")
	fails(t, reading(s, files.Text, root+"globs/*.csv"), "matches nothing")
}

func (server *seaweed) manyObjects(t *testing.T) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range 1100 {
		group.Go(func() error { return server.put(t, fmt.Sprintf("many/k=%03d/%d", i%110, i), "") })
	}
	must(t, group.Wait())
	s := rddtest.Session(t)
	for pattern, want := range map[string]struct{ Files, Listings int }{"many": {1100, 3}, "many/*/*7": {110, 4}, "many/k=10*/*": {100, 3}} {
		server.takeRequests()
		found, err := fileio.List(t.Context(), "", root+pattern, false)
		must(t, err)
		listings := slices.DeleteFunc(server.takeRequests(), func(r *http.Request) bool { return !r.URL.Query().Has("list-type") })
		all := len(listings)
		listings = slices.DeleteFunc(listings, func(r *http.Request) bool {
			prefix := r.URL.Query().Get("prefix")
			return strings.Contains(prefix, "_delta_log/") || strings.Contains(prefix, ".hoodie/")
		})
		equal(t, struct{ Files, Listings int }{len(found), len(listings)}, want)
		if asked := all - len(listings); asked > 4 {
			t.Errorf("%s: %d requests for a table's log, want two for each of two folders at most", pattern, asked)
		}
	}
	fails(t, writing(s, files.WriteText, nil, root+"many"), "already exists")
	must(t, store(t).Remove(t.Context(), root+"many"))
	equal(t, server.contents(t, "many"), nil)
}

func store(t *testing.T) storage.Store {
	s, err := storage.For(root)
	must(t, err)
	return s
}

// Partition 0 has finished and partition 1 has sent a part when the job fails.
func (server *seaweed) failedWrite(t *testing.T) {
	s := rddtest.SessionWith(t, rdd.Set("wick.master", "local[1]"))
	var meanwhile []string
	fails(t, dataset(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
		return files.WriteText(rdd.TryMap(rdd.Range(p, 0, 40_000, rdd.Partitions(2)), func(n int64) (string, error) {
			if n < 39_999 {
				return line(n), nil
			}
			meanwhile = slices.DeleteFunc(server.contents(t, "failed"), func(name string) bool { return name[0] == '_' })
			return "", errors.New("the last record is bad")
		}), root+"failed")
	}), "the last record is bad")
	slices.Sort(meanwhile)
	equal(t, meanwhile, []string{"upload of part-00000", "upload of part-00001"})
	equal(t, server.contents(t, "failed"), nil)
	roundTrip(t, files.WriteText, files.Text, []string{"again"}, "failed")
}

// A task that dies cannot abort its upload, so the commit does, and spares those of other folders.
func (server *seaweed) deadTask(t *testing.T) {
	leave := func(key string) error {
		_, err := server.api.NewMultipartUpload(t.Context(), bucket, key, minio.PutObjectOptions{})
		return err
	}
	must(t, leave("dead-neighbour/part-00000"))
	collect(t, dataset(rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[files.Part] {
		return files.WriteText(rdd.MapPartitions(rdd.Range(p, 0, 1, rdd.Partitions(1)), func(_ *rdd.Task, _ iter.Seq[int64], emit func(string)) error {
			emit("kept")
			return leave("dead/part-00000")
		}), root+"dead")
	}))
	equal(t, server.contents(t, "dead"), []string{"_SUCCESS", "part-00000"})
	equal(t, server.contents(t, "dead-neighbour"), []string{"upload of part-00000"})
}

func (server *seaweed) replacedObject(t *testing.T) {
	must(t, server.put(t, "replaced", "old"))
	lines := reading(rddtest.Session(t), files.Text, root+"replaced")
	equal(t, collect(t, lines), []string{"old"})
	f, err := store(t).Open(t.Context(), root+"replaced")
	must(t, err)
	defer f.Close()
	must(t, server.put(t, "replaced", "new"))
	if _, err := f.ReadAt(make([]byte, 2), 1); !errors.Is(err, storage.ErrReplaced) {
		t.Errorf("got %v, want an error that says the object was replaced", err)
	}
	fails(t, lines, "has changed since it was listed", "tried once")
}

// readDuringReplace reads a table over and over while its versions, of two folders each, follow one another.
func (server *seaweed) readDuringReplace(t *testing.T) {
	s := rddtest.Session(t)
	write := func(version int) error {
		rows := []record{{version, "", "a"}, {version, "", "b"}}
		return writing(s, files.WriteCSV[record], rows, root+"swapped", files.PartitionBy("Kind"), files.Replace()).Run(t.Context())
	}
	must(t, write(0))
	var done atomic.Bool
	var writer errgroup.Group
	writer.Go(func() (err error) {
		defer done.Store(true)
		for version := 1; version <= 10 && err == nil; version++ {
			err = write(version)
		}
		return err
	})
	for i := 0; !done.Load(); i++ {
		rows, err := reading(s, files.CSV[record], root+[]string{"swapped", "swapped/Kind=*/part-*", "swapped/Kind={a,b}"}[i%3]).Collect(t.Context())
		if err == nil && (len(rows) != 2 || rows[0].N != rows[1].N) || err != nil && !errors.Is(err, fs.ErrNotExist) && !strings.Contains(err.Error(), "listed") {
			t.Errorf("a reader sees %v, %v", rows, err)
		}
	}
	must(t, writer.Wait())
}

func (server *seaweed) checkpoints(t *testing.T) {
	t.Run("while the session lasts", func(t *testing.T) {
		var computed atomic.Int32
		d := dataset(rddtest.SessionWith(t, rdd.Set("wick.checkpoint.dir", root+"checkpoints")), func(p *rdd.Plan) rdd.RDD[int64] {
			return rdd.Map(rdd.Range(p, 0, 4, rdd.Partitions(2)), func(n int64) int64 { computed.Add(1); return n }).Checkpoint()
		})
		for range 2 {
			equal(t, collect(t, d), []int64{0, 1, 2, 3})
		}
		equal(t, computed.Load(), 4)
		equal(t, strings.Count(fmt.Sprint(server.contents(t, "checkpoints")), "/part-"), 2)
	})
	equal(t, server.contents(t, "checkpoints"), nil)
}

func (server *seaweed) wrongSettings(t *testing.T) {
	s := rddtest.Session(t)
	bothWays := func(t *testing.T, path string, phrases ...string) {
		t.Helper()
		for _, text := range []string{fails(t, reading(s, files.Text, path), phrases...), fails(t, writing(s, files.WriteText, nil, path), phrases...)} {
			if strings.Contains(text, secret) {
				t.Errorf("the error shows the secret: %s", text)
			}
		}
	}
	bothWays(t, "s3://absent/key", "s3://absent/key", `no bucket "absent"`)
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, secret+"-not")
			bothWays(t, root+"ready", root+"ready", name)
		})
	}
}
