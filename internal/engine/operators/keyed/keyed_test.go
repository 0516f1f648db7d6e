package keyed

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

// typedKeyer takes and gives keys by value.
type typedKeyer[K comparable] struct{ keyer }

func keyerOf[K comparable](t testing.TB) *typedKeyer[K] {
	c, err := codec.OfKeys(reflect.TypeFor[K]())
	if err != nil {
		t.Fatal(err)
	}
	return &typedKeyer[K]{newKeyer(c)}
}

func (r *typedKeyer[K]) pack(k K) (key, []byte) { return r.keyer.pack(unsafe.Pointer(&k)) }

func (r *typedKeyer[K]) unpack(packed key, long []byte) (k K) {
	r.keyer.unpack(unsafe.Pointer(&k), packed, long)
	return k
}

func checkShortcut[K comparable](t *testing.T, keys *rapid.Generator[K]) {
	fast := keyerOf[K](t)
	if fast.shape == anyShape {
		t.Fatalf("%T has no shortcut", *new(K))
	}
	rapid.Check(t, func(t *rapid.T) {
		k := keys.Draw(t, "key")
		plain := fast.codec.Append(nil, unsafe.Pointer(&k))
		got, long := fast.pack(k)
		if want := pack(slices.Clip(plain)); got != want || !bytes.Equal(got.appendBytes(nil, long), plain) {
			t.Fatalf("packed as %x, and its bytes %x as %x", got, plain, want)
		}
		if back := fast.unpack(got, long); back != k {
			t.Fatalf("came back as %v", back)
		}
		keyBytes, value, rest := cutRow(appendRow(nil, got, long, plain))
		if pack(keyBytes) != got || !bytes.Equal(value, plain) || len(rest) != 0 {
			t.Fatalf("its row came back as %x, %x, %x", keyBytes, value, rest)
		}
	})
}

func TestShortcutsPackKeysAsTheCodecDoes(t *testing.T) {
	checkShortcut(t, rapid.Int64())
	checkShortcut(t, rapid.Int32())
	checkShortcut(t, rapid.Make[struct{ A, B int64 }]())
	for _, length := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 14, 15, 16, 126, 127, 128} {
		checkShortcut(t, rapid.Map(rapid.SliceOfN(rapid.Byte(), length, length), func(b []byte) string { return string(b) }))
	}
}

func TestShortStructsArePackedAsTheCodecDoes(t *testing.T) {
	type texts struct{ A, B, C string }
	type mixed struct {
		Flag bool
		Name string
		Year int16
		Code [3]byte
		Tail string
	}
	type numbered struct {
		Name string
		ID   int64
		Part int32
	}
	// Together they fall on both sides of maxShortKey.
	text := rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, maxShortKey+1), func(b []byte) string { return string(b) })
	checkShortcut(t, rapid.Custom(func(t *rapid.T) texts { return texts{text.Draw(t, "a"), text.Draw(t, "b"), text.Draw(t, "c")} }))
	checkShortcut(t, rapid.Custom(func(t *rapid.T) mixed {
		return mixed{rapid.Bool().Draw(t, "flag"), text.Draw(t, "name"), rapid.Int16().Draw(t, "year"), rapid.Make[[3]byte]().Draw(t, "code"), text.Draw(t, "tail")}
	}))
	checkShortcut(t, rapid.Custom(func(t *rapid.T) numbered {
		return numbered{text.Draw(t, "name"), rapid.Int64().Draw(t, "id"), rapid.Int32().Draw(t, "part")}
	}))
	checkShortcut(t, rapid.Make[[maxShortKey]byte]())
}

// The partition of a key is the same in every process and run.
func TestPartitionsDependOnTheKeyAlone(t *testing.T) {
	keys := keyerOf[string](t)
	var got []int
	for _, text := range []string{"", "word", "a key too long to be packed whole"} {
		k, _ := keys.pack(text)
		got = append(got, k.bucket(partitionSeed, 1000))
	}
	if want := []int{150, 636, 945}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRegularKeysSpreadOverPartitionsAndThenOverSpills(t *testing.T) {
	const partitions, each = 8, 400
	keys := keyerOf[int64](t)
	for _, step := range []int64{1, partitions, 1000, 1 << 32, 1 << 45} {
		var counts [partitions][hashedParts]int
		for i := range int64(partitions * hashedParts * each) {
			k, _ := keys.pack(i * step)
			counts[k.bucket(partitionSeed, partitions)][k.bucket(spillSeed, hashedParts)]++
		}
		for _, parts := range counts {
			if slices.Min(parts[:]) < each*3/4 || slices.Max(parts[:]) > each*5/4 {
				t.Fatalf("keys %d apart fell as %v", step, parts)
			}
		}
	}
}

func taskWith(t *testing.T, bytes int64, dir string) *graph.Task {
	task := &graph.Task{Memory: memory.NewBudget(bytes, dir)}
	t.Cleanup(task.Memory.Close)
	return task
}

// Keys with equal hashes stay apart, in the table and on disk, and nothing is left behind.
func TestEqualHashesStayDistinct(t *testing.T) {
	for _, budget := range []int64{1, math.MaxInt32} {
		dir := t.TempDir()
		r, task := keyerOf[string](t), taskWith(t, budget, dir)
		got := map[string]int{}
		eachGroup(task, 1, func(yield rowFunc) {
			for i := range 30_000 {
				_, long := r.pack(fmt.Sprint("one of three colliding keys: ", i%3))
				yield(key{42, longMark}, long, []byte{1})
			}
		}, func(g group) { got[r.unpack(g.key, g.long)] += g.count })

		if len(got) != 3 || got["one of three colliding keys: 1"] != 10_000 {
			t.Errorf("with %d bytes the groups are %v", budget, got)
		}
		left, err := os.ReadDir(dir)
		if m := task.Memory; err != nil || len(left) > 0 || m.Available() != m.Limit() || (m.Spilled > 0) != (budget == 1) {
			t.Errorf("with %d bytes: %d spilled, %d still held, files %v, %v", budget, m.Spilled, m.Limit()-m.Available(), left, err)
		}
	}
}

func TestASpillThatCannotBeWrittenNamesThePath(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	task := taskWith(t, 1, missing)
	err := task.Run(func() {
		s := newSpill(task, 1, key{}, nil)
		s.write(key{}, nil, []byte("value"))
		s.finish()
	})
	if err == nil || !strings.Contains(err.Error(), missing) {
		t.Errorf("the task ended with %v", err)
	}
}

func TestSharesLeaveRoomForLaterOperators(t *testing.T) {
	const limit, step = 72 << 20, 1 << 20
	budget := memory.NewBudget(limit, "")
	var got []int64
	for range 4 {
		s := budget.NewShare()
		for s.Resize(s.Held() + step) {
		}
		got = append(got, s.Held()/step)
	}
	if want := []int64{48, 16, 9, 9}; !slices.Equal(got, want) {
		t.Errorf("operators got %v MiB, want %v", got, want)
	}
}

// The count of a shuffle that was given none.
func TestDefaultNumberOfReducers(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		settings settings.Settings
		memory   int64
		inputs   []*graph.Layout
		want     int
	}{
		"the cores":           {nil, 32 * mib, []*graph.Layout{{Partitions: 1}}, 4},
		"the largest input":   {nil, 32 * mib, []*graph.Layout{{Partitions: 5}, {Partitions: 7}}, 7},
		"little memory":       {nil, 32 * mib, []*graph.Layout{{Partitions: 3, Bytes: 300 * mib}, {Partitions: 1, Bytes: 30 * mib}}, 44},
		"much memory":         {nil, 8000 * mib, []*graph.Layout{{Partitions: 3, Bytes: 1024 * mib}}, 16},
		"an enormous input":   {nil, mib, []*graph.Layout{{Partitions: 3, Bytes: 1 << 50}}, maxSizedReducers},
		"an explicit setting": {settings.Settings{"wick.default.parallelism": "4"}, mib, []*graph.Layout{{Partitions: 9, Bytes: 1 << 30}}, 4},
	} {
		if got := Reducers(&graph.Application{Settings: c.settings, Parallelism: 4, TaskMemory: c.memory}, c.inputs...); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
