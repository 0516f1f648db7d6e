//go:build interop

package interop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// pairing is a table's way from a peer to Wick, or from Wick to a peer. With -artifacts, go test keeps its files.
type pairing struct {
	peer, format string
	// variant tells pairings of one peer and format apart.
	variant string
	// toPeer says that Wick writes and the peer reads.
	toPeer bool
	// folders chooses the table that is partitioned, over the one of every type.
	folders bool
	// codecs are tried beside the writer's default, by the names that it has for them.
	codecs string
	// options are the peer's, and wick the options of Wick's reader or writer.
	options options
	wick    []rdd.Option
	limits  []limit
	// refusal is in the error of a file that Wick does not read.
	refusal string
}

type options = map[string]any

// limit is what does not survive a pairing, and why. Without changes the columns are left out. With them,
// which are pairs of old and new text in a cell's JSON, the result must differ in just that way. Old text
// that starts with a quote is the whole cell.
type limit struct {
	why, columns string
	changes      []string
}

func lacks(why, columns string) limit { return limit{why: why, columns: columns} }

func alters(why, columns string, changes ...string) limit { return limit{why, columns, changes} }

func (l limit) apply(cell string) string {
	for change := range slices.Chunk(l.changes, 2) {
		if whole := strings.HasPrefix(change[0], `"`); !whole || cell == change[0] {
			cell = strings.ReplaceAll(cell, change[0], change[1])
		}
	}
	return cell
}

// job and outcome are what testdata/peers.py takes and gives.
type job struct {
	Peer, Format, Codec, Path string
	Writes                    bool
	Keys                      []string
	Options                   options
	Type                      columnType
	Rows                      []cells
}

type outcome struct {
	Error string
	Rows  []cells
}

// trial is a pairing with one codec. check is called when the peer has done its job.
type trial struct {
	name  string
	job   job
	check func(*testing.T, outcome)
}

func TestPandasPyArrowAndDuckDB(t *testing.T) {
	exchange(t, program(t, "python"), slices.Concat(withPandas, withPyArrow, withDuckDB))
}

func TestRealSparkTables(t *testing.T) {
	home := os.Getenv("PEER_SPARK")
	if home == "" {
		t.Fatal("PEER_SPARK must name a conda environment with pyspark; run make interop-spark")
	}
	exchange(t, filepath.Join(home, "bin", "python"), withSpark)
}

// exchange has Wick write, then one process do all that the peers write and read, and then Wick read.
func exchange(t *testing.T, python string, pairings []pairing) {
	s, dir := rddtest.Session(t), t.ArtifactDir()
	var trials []trial
	var jobs []job
	for _, p := range pairings {
		for _, codec := range append([]string{""}, strings.Fields(p.codecs)...) {
			var next trial
			if p.folders {
				next = prepare(t, s, dir, p, codec, everyFolder(), folderKeys)
			} else {
				next = prepare(t, s, dir, p, codec, everyValue(), nil)
			}
			trials, jobs = append(trials, next), append(jobs, next.job)
		}
	}
	for i, outcome := range runPeers(t, python, dir, jobs) {
		t.Run(trials[i].name, func(t *testing.T) { trials[i].check(t, outcome) })
	}
}

func runPeers(t *testing.T, python, dir string, jobs []job) (outcomes []outcome) {
	script, err := filepath.Abs("testdata/peers.py")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "jobs.json"), []byte(spell(jobs)), 0o600))
	scratch := t.TempDir()
	cmd := exec.CommandContext(t.Context(), python, script, "jobs.json", "outcomes.json")
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + filepath.Dir(python) + ":" + os.Getenv("PATH"), "JAVA_HOME=" + os.Getenv("JAVA_HOME"), "HOME=" + scratch, "TMPDIR=" + scratch,
		"TZ=UTC", "LC_ALL=C.UTF-8", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir=" + scratch,
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("peers.py: %v\n%s", err, output)
	}
	text, err := os.ReadFile(filepath.Join(dir, "outcomes.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &outcomes))
	equal(t, len(outcomes), len(jobs))
	return outcomes
}

func prepare[T any](t *testing.T, s *rdd.Session, dir string, p pairing, codec string, records []T, keys []string) trial {
	name := map[bool]string{false: "from-", true: "to-"}[p.toPeer] + p.peer + "/" +
		strings.Join(strings.Fields(fmt.Sprintln(p.format, map[bool]string{true: "folders"}[p.folders], p.variant, codec)), "-")
	table := typeOf("", reflect.TypeFor[T](), "")
	for _, l := range p.limits {
		for column := range strings.FieldsSeq(l.columns) {
			if l.changes == nil {
				table.Parts = slices.DeleteFunc(table.Parts, func(c columnType) bool { return c.Name == column })
				for i := range records {
					reflect.ValueOf(&records[i]).Elem().FieldByName(column).SetZero()
				}
			}
		}
	}
	want := cellsOf(table, records)
	j := job{Peer: p.peer, Format: p.format, Codec: codec, Path: filepath.Join(dir, name), Keys: keys, Options: p.options, Type: table}
	must(t, os.MkdirAll(filepath.Dir(j.Path), 0o700))

	if p.toPeer {
		opts := append(slices.Clone(p.wick), map[string]rdd.Option{"gzip": files.Gzip(), "zstd": files.Zstd()}[codec])
		if keys != nil {
			opts = append(opts, files.PartitionBy(keys...))
		}
		write := map[string]writer[T]{"csv": files.WriteCSV[T], "json": files.WriteJSONL[T], "parquet": parquet.Write[T]}[p.format]
		written := writing(s, write, records, j.Path, opts...).Run(t.Context())
		return trial{name, j, func(t *testing.T, o outcome) {
			must(t, written)
			o.succeeded(t)
			p.compare(t, o.Rows, want)
		}}
	}
	j.Writes, j.Rows = true, want
	return trial{name, j, func(t *testing.T, o outcome) {
		o.succeeded(t)
		read := map[string]reader[T]{"csv": files.CSV[T], "json": files.JSONL[T], "parquet": parquet.Read[T]}[p.format]
		if d := reading(s, read, j.Path, p.wick...); p.refusal != "" {
			fails(t, d, p.refusal)
		} else {
			p.compare(t, cellsOf(table, collect(t, d)), want)
		}
	}}
}

func (o outcome) succeeded(t *testing.T) {
	t.Helper()
	if o.Error != "" {
		t.Fatalf("the peer failed: %s", o.Error)
	}
}

func (p pairing) compare(t *testing.T, got, want []cells) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	slices.SortFunc(got, func(a, b cells) int {
		x, y := spell(a["ID"]), spell(b["ID"])
		return cmp.Or(len(x)-len(y), strings.Compare(x, y))
	})
	for i, row := range want {
		for column, cell := range row {
			text := spell(cell)
			for _, l := range p.limits {
				if slices.Contains(strings.Fields(l.columns), column) {
					text = l.apply(text)
				}
			}
			if actual := spell(got[i][column]); actual != text {
				t.Errorf("%s of row %d is %s, want %s", column, i, actual, text)
			}
		}
	}
}
