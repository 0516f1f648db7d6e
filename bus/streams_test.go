package bus_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/wire"
)

func (c *cluster) plainJetStream(t *testing.T) jetstream.JetStream {
	return must(jetstream.New(c.plainClient(t)))
}

func writeRandomFile(t *testing.T, size int) (path string, data []byte) {
	path, data = filepath.Join(t.TempDir(), "data.bin"), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	check(os.WriteFile(path, data, 0o600))
	return path, data
}

func getObject(t *testing.T, c *bus.Conn, name string) []byte {
	var data bytes.Buffer
	check(c.GetObject(t.Context(), name, &data))
	return data.Bytes()
}

func readLogs(t *testing.T, c *bus.Conn, q bus.LogQuery) string {
	var text strings.Builder
	check(c.ReadLogs(t.Context(), q, nil, func(chunk bus.LogChunk) error {
		text.Write(chunk.Data)
		return nil
	}))
	return text.String()
}

// consume runs ConsumeSubmissions until stop is called.
func consume(t *testing.T, c *bus.Conn, handle func(context.Context, bus.SubmissionEvent) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- c.ConsumeSubmissions(ctx, handle) }()
	return func() {
		cancel()
		check(receive(t, ended))
	}
}

func TestEveryStreamIsBoundedAndSurvivesARestart(t *testing.T) {
	c := startCluster(t)
	ctx := t.Context()
	path, data := writeRandomFile(t, 300_000)
	program := must(c.PutProgram(ctx, path))
	check(c.AppendLog(ctx, bustest.Container(app, "c1"), wire.Stdout, 0, []byte("kept")))
	check(c.Submit(ctx, wire.Submission{Name: "waiting"}))
	state := must(c.OpenState(ctx))
	check(errors.Join(state.Put(ctx, "app.1", []byte("old")), state.Put(ctx, "app.2", []byte("gone")),
		state.Put(ctx, "app.1", []byte("new")), state.Delete(ctx, "app.2")))

	c.restart()
	conn := bustest.Connect(t, c.server.URL())
	check(conn.Provision(ctx))
	if !bytes.Equal(getObject(t, conn, program.Object), data) || readLogs(t, conn, bus.LogQuery{App: app}) != "kept" {
		t.Error("the program or the log changed")
	}
	if diff := cmp.Diff(map[string][]byte{"app.1": []byte("new")}, must(must(conn.OpenState(ctx)).All(ctx))); diff != "" {
		t.Error(diff)
	}
	names := make(chan string, 1)
	defer consume(t, conn, func(_ context.Context, e bus.SubmissionEvent) error {
		names <- e.Name
		return nil
	})()
	if name := receive(t, names); name != "waiting" {
		t.Errorf("got the submission %q", name)
	}

	var synced []string
	for info := range c.plainJetStream(t).ListStreams(ctx).Info() {
		if info.Config.MaxBytes <= 0 || info.Config.MaxAge <= 0 {
			t.Errorf("%s is not bounded", info.Config.Name)
		}
		if info.Config.PersistMode != jetstream.AsyncPersistMode {
			synced = append(synced, info.Config.Name)
		}
	}
	if diff := cmp.Diff([]string{"KV_wick-lease", "KV_wick-state", "OBJ_wick-objects", "WICK_AUDIT", "WICK_EVENTS", "WICK_LOGS", "WICK_REPLAYS", "WICK_STAGED", "WICK_SUBMISSIONS"}, synced); diff != "" {
		t.Errorf("synced streams: %s", diff)
	}
}

func TestSubmissionsComeInOrderUntilHandled(t *testing.T) {
	c := startCluster(t)
	plain := c.plainClient(t)
	check(c.Submit(traced(t.Context()), wire.Submission{Name: "flaky"}))
	for _, body := range []string{`{"name":"plain"}`, `junk`, `{"name":"future","version":2}`, `{"name":"poison"}`, `{"name":"last"}`} {
		must(plain.Request(wire.SubmitSubject, []byte(body), time.Minute))
	}
	if err := c.Submit(t.Context(), wire.Submission{Args: []string{strings.Repeat("x", 600<<10)}}); !errors.Is(err, wire.CodeInvalid) {
		t.Errorf("an oversized submission: %v", err)
	}
	handled, failures := make(chan string, 10), 0
	defer consume(t, c.Conn, func(ctx context.Context, e bus.SubmissionEvent) error {
		if e.Name == "poison" {
			panic("a bug")
		}
		if failures++; failures <= 5 { // more than the middleware retries, so JetStream sends it again
			return errors.New("not now")
		}
		handled <- fmt.Sprintf("%d %s traced=%t bad=%t", e.Seq, e.Name, isTraced(ctx), e.Err != nil)
		return nil
	})()
	for _, want := range []string{
		"1 flaky traced=true bad=false", "2 plain traced=false bad=false", "3  traced=false bad=true",
		"4 future traced=false bad=true", "6 last traced=false bad=false",
	} {
		if got := receive(t, handled); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestConsumeSubmissionsFailsWhenItsConnectionCloses(t *testing.T) {
	c := startCluster(t)
	check(c.Submit(t.Context(), wire.Submission{}))
	err := c.ConsumeSubmissions(t.Context(), func(context.Context, bus.SubmissionEvent) error {
		c.Close()
		return nil
	})
	if err == nil {
		t.Error("it ended as if it had been asked to")
	}
}

func TestProgramIsUploadedOnceAndAgainWhenDamaged(t *testing.T) {
	c := startCluster(t)
	ctx := t.Context()
	path, data := writeRandomFile(t, 6<<20)
	file := must(c.PutProgram(ctx, path))
	if file.SHA256 != fmt.Sprintf("%x", sha256.Sum256(data)) {
		t.Errorf("got %+v", file)
	}
	js := c.plainJetStream(t)
	store := must(js.ObjectStore(ctx, "wick-objects"))
	upload := must(store.GetInfo(ctx, file.Object)).NUID
	if must(c.PutProgram(ctx, path)) != file || must(store.GetInfo(ctx, file.Object)).NUID != upload {
		t.Error("the same program was uploaded twice")
	}

	check(must(js.Stream(ctx, "OBJ_wick-objects")).DeleteMsg(ctx, 2))
	if err := c.GetObject(ctx, file.Object, io.Discard); err == nil || !strings.Contains(err.Error(), "submit again") {
		t.Errorf("with a chunk missing: %v", err)
	}
	if !bytes.Equal(getObject(t, c.Conn, must(c.PutProgram(ctx, path)).Object), data) {
		t.Error("the program was not repaired")
	}
	if !bytes.Equal(must(store.GetBytes(ctx, file.Object)), data) { // which checks the digest
		t.Error("an ordinary client reads something else")
	}
	if kept := must(store.Status(ctx)).Size(); kept > 7<<20 {
		t.Errorf("the store holds %d bytes, and so the damaged copy too", kept)
	}
}

func TestUploadOutlastsARestart(t *testing.T) {
	c := startCluster(t)
	path, data := writeRandomFile(t, 8<<20)
	restarted, plain := make(chan struct{}), c.plainClient(t)
	check(must(plain.Subscribe("$O.wick-objects.C.>", func(*nats.Msg) { // the first chunk is on its way
		c.restart()
		close(restarted)
	})).AutoUnsubscribe(1))
	check(plain.Flush())
	file, err := c.PutFile(t.Context(), app, path)
	receive(t, restarted)
	if err != nil || !bytes.Equal(getObject(t, c.Conn, file.Object), data) {
		t.Errorf("the file was not stored as it is: %v", err)
	}
}

func TestUploadToAFullStoreFailsAndLeavesItUsable(t *testing.T) {
	c := startCluster(t)
	js := c.plainJetStream(t)
	cfg := must(js.Stream(t.Context(), "OBJ_wick-objects")).CachedInfo().Config
	cfg.MaxBytes = 1 << 20
	must(js.UpdateStream(t.Context(), cfg))
	large, _ := writeRandomFile(t, 2<<20)
	for range 2 {
		if _, err := c.PutProgram(t.Context(), large); err == nil || !strings.Contains(err.Error(), "maximum bytes") {
			t.Errorf("got %v", err)
		}
	}
	small, data := writeRandomFile(t, 500_000)
	if !bytes.Equal(getObject(t, c.Conn, must(c.PutProgram(t.Context(), small)).Object), data) {
		t.Error("a program that fits was not stored")
	}
}

func TestRemoveStagedLeavesOtherApplicationsFiles(t *testing.T) {
	c := startCluster(t)
	ctx := t.Context()
	check(c.RemoveStaged(ctx, app))
	path, data := writeRandomFile(t, 1000)
	empty, _ := writeRandomFile(t, 0)
	own, ownEmpty, other := must(c.PutFile(ctx, app, path)), must(c.PutFile(ctx, app, empty)), must(c.PutFile(ctx, app+"0", path))
	if own.Alias != "data.bin" || len(getObject(t, c.Conn, ownEmpty.Object)) != 0 {
		t.Errorf("staged %+v and %+v", own, ownEmpty)
	}
	check(c.RemoveStaged(ctx, app))
	for _, file := range []wire.File{own, ownEmpty} {
		if err := c.GetObject(ctx, file.Object, io.Discard); !errors.Is(err, wire.CodeNotFound) {
			t.Errorf("%s after removal: %v", file.Object, err)
		}
	}
	if !bytes.Equal(getObject(t, c.Conn, other.Object), data) {
		t.Error("another application's file changed")
	}
}

func TestReadLogsSelectsByContainerAndOutput(t *testing.T) {
	c := startCluster(t)
	ctx := t.Context()
	long := strings.Repeat("c", 2<<20)
	check(errors.Join(c.AppendLog(ctx, bustest.Container(app, "c1"), wire.Stdout, 0, []byte("a")), c.AppendLog(ctx, bustest.Container(app, "c1"), wire.Stderr, 0, []byte("b")),
		c.AppendLog(ctx, bustest.Container(app, "c2"), wire.Stdout, 0, []byte(long)), c.AppendLog(ctx, bustest.Container("other", "c1"), wire.Stdout, 0, []byte("x"))))
	must(c.plainClient(t).Request(app.LogSubject("c1", "junk"), []byte("x"), time.Minute))
	for q, want := range map[bus.LogQuery]string{
		{App: app}:                      "ab" + long,
		{App: app, Container: "c1"}:     "ab",
		{App: app, Output: wire.Stdout}: "a" + long,
		{App: app, Container: "c3"}:     "",
	} {
		if got := readLogs(t, c.Conn, q); got != want {
			t.Errorf("%+v: got %d bytes, %.10q", q, len(got), got)
		}
	}
	if err := c.ReadLogs(ctx, bus.LogQuery{App: wire.AnyApp}, nil, nil); !errors.Is(err, wire.CodeInvalid) {
		t.Errorf("a wildcard: %v", err)
	}
}

// A stream allows only so many consumers, and one that is left behind holds its place for seconds.
func TestPollingLogsDoesNotUseUpTheStreamsConsumers(t *testing.T) {
	c := startCluster(t)
	js := c.plainJetStream(t)
	cfg := must(js.Stream(t.Context(), "WICK_LOGS")).CachedInfo().Config
	cfg.MaxConsumers = 20
	check(js.DeleteStream(t.Context(), cfg.Name))
	must(js.CreateStream(t.Context(), cfg))
	check(c.AppendLog(t.Context(), bustest.Container(app, "c1"), wire.Stdout, 0, []byte("a")))
	for range 3 * cfg.MaxConsumers {
		if got := readLogs(t, c.Conn, bus.LogQuery{App: app}); got != "a" {
			t.Fatalf("got %q", got)
		}
	}
}

func TestFollowingLogsOutlastsARestartAndReadsWhatIsLeft(t *testing.T) {
	c := startCluster(t)
	until, chunks, ended := make(chan struct{}), make(chan string, 10), make(chan error, 1)
	go func() {
		ended <- c.ReadLogs(t.Context(), bus.LogQuery{App: app}, until, func(chunk bus.LogChunk) error {
			chunks <- string(chunk.Data)
			return nil
		})
	}()
	var offset int64
	say := func(text string) {
		for range 2 { // the second is a repeat, which is not stored
			check(c.AppendLog(t.Context(), bustest.Container(app, "c1"), wire.Stdout, offset, []byte(text)))
		}
		offset += int64(len(text))
	}
	say("1")
	got := receive(t, chunks)
	c.restart()
	say("2")
	got += receive(t, chunks)
	say("3")
	close(until)
	check(receive(t, ended))
	if got += receive(t, chunks); got != "123" || len(chunks) > 0 {
		t.Errorf("got %q and %d more", got, len(chunks))
	}
}

func TestLeaseHasOneHolderAtATime(t *testing.T) {
	c := startCluster(t)
	first := must(c.AcquireLease(t.Context(), "rm"))
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.AcquireLease(brief, "rm"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("while it is held: %v", err)
	}
	taken := make(chan *bus.Lease)
	go func() { taken <- must(c.AcquireLease(t.Context(), "standby")) }()
	first.Release()
	second := receive(t, taken)

	bucket := must(c.plainJetStream(t).KeyValue(t.Context(), "wick-lease"))
	must(bucket.PutString(t.Context(), "leader", "a successor"))
	receive(t, second.Lost())
	second.Release()
	history := must(bucket.History(t.Context(), "leader"))
	if last := history[len(history)-1]; last.Operation() != jetstream.KeyValuePut {
		t.Error("a holder that had lost the lease released its successor's")
	}
}

func TestLeaseOfADeadHolderExpires(t *testing.T) {
	c := startCluster(t)
	js := c.plainJetStream(t)
	must(js.UpdateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "wick-lease", TTL: 200 * time.Millisecond}))
	dead := bustest.Connect(t, c.server.URL())
	lease := must(dead.AcquireLease(t.Context(), "dead"))
	dead.Close()
	lease.Release() // reaches nobody
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	successor, err := c.AcquireLease(ctx, "successor")
	if err != nil {
		t.Fatal(err)
	}
	successor.Release()
}

func TestFollowingCanBeCancelledWhileNATSIsAway(t *testing.T) {
	c := startCluster(t)
	check(c.AppendLog(t.Context(), bustest.Container(app, "c1"), wire.Stdout, 0, []byte("first")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := c.ReadLogs(ctx, bus.LogQuery{App: app}, make(chan struct{}), func(bus.LogChunk) error {
		c.server.Stop()
		time.AfterFunc(50*time.Millisecond, cancel)
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAppendLog(b *testing.B) {
	var offset int64
	c := startCluster(b)
	chunk := make([]byte, 256<<10)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		check(c.AppendLog(b.Context(), bustest.Container(app, "c1"), wire.Stdout, offset, chunk))
		offset += int64(len(chunk))
	}
}
