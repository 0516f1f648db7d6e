package keyed

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/wick/wick/internal/engine/shuffle"
)

// A map output that is made again may have another size, and those that do not stand out are estimates to begin with.
func TestStretchesHaveEachRowOnceWhateverTheTrueSizes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		believed := rapid.SliceOfN(rapid.Int64Range(0, 60), 1, 8).Draw(t, "believed")
		actual := rapid.SliceOfN(rapid.Int64Range(0, 60), len(believed), len(believed)).Draw(t, "actual")
		count, perChunk := rapid.Int64Range(1, 20).Draw(t, "count"), rapid.Int64Range(1, 30).Draw(t, "rows in a chunk")
		parts := stretches(believed, count)
		if rapid.Bool().Draw(t, "in turn") {
			parts = inTurn(len(believed), count)
		}
		got, want := map[key]int{}, map[key]int{}
		rowOf := func(m int, row int64) key { return pack([]byte{byte(m), byte(row)}) }
		for m, rows := range actual {
			for row := range rows {
				want[rowOf(m, row)] = 1
			}
		}
		for _, s := range slices.Concat(parts...) {
			var passed int64
			for m := s.FromMap; m < s.ToMap; m++ {
				for first := int64(0); first < actual[m]; first += perChunk {
					var chunk []byte
					rows := min(perChunk, actual[m]-first)
					for i := range rows {
						chunk = appendRow(chunk, rowOf(m, first+i), nil, nil)
					}
					own, _ := s.take(chunk, passed, rows)
					chunkOf(string(own)).eachRow(func(k key, _, _ []byte) { got[k]++ })
					passed += rows
				}
			}
		}
		if int64(len(parts)) > count || !maps.Equal(got, want) {
			t.Fatalf("the parts %v have %d of %d rows, or some twice", parts, len(got), len(want))
		}
	})
}

func TestSizesDoNotDependOnTheOrderOfReports(t *testing.T) {
	const maps, buckets = 6, 4
	random, reports := rand.New(rand.NewPCG(1, 2)), make([]report, maps)
	for m := range reports {
		for range buckets {
			rows := random.Int64N(1 + 10_000*random.Int64N(2))
			reports[m].Blocks = append(reports[m].Blocks, shuffle.Size{Records: rows, Bytes: 20 * rows})
			reports[m].Cells = append(reports[m].Cells, random.Int32N(99))
		}
	}
	sum := func() *sizes {
		s := newSizes(maps, buckets)
		for _, m := range random.Perm(maps) {
			s.add(m, reports[m])
		}
		return s
	}
	if a, b := sum(), sum(); len(a.heavy) == 0 || !reflect.DeepEqual(a, b) {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestASieveMadeInPartsHoldsItsKeysAndFewOthers(t *testing.T) {
	const keys, buckets, each = 20_000, 8, 20_000 * sieveKeyBytes / wordBytes / 8
	numbers, parts := keyerOf[int64](t), make([]sieve, buckets)
	for b := range parts {
		parts[b] = make(sieve, each*wordBytes)
	}
	for i := range int64(keys) {
		k, _ := numbers.pack(2 * i)
		b := k.bucket(partitionSeed, buckets)
		parts[b].add(k, buckets*each, b*each)
	}
	sift, strays := &sifter{sieve: slices.Concat(parts...)}, 0
	for i := range int64(2 * keys) {
		k, _ := numbers.pack(i)
		if admitted := sift.admits(k); i%2 == 0 && !admitted {
			t.Fatalf("%d is missing", i)
		} else if i%2 == 1 && admitted {
			strays++
		}
	}
	if strays > keys/100 {
		t.Errorf("%d of %d absent keys got through", strays, keys)
	}
}

// checkShared holds a shared table to a map. The small side has the keys of some numbers, and the large one of all near them.
func checkShared[K comparable](t *testing.T, keyOf func(int64) K) {
	rapid.Check(t, func(rt *rapid.T) {
		step, keepsLone := rapid.SampledFrom([]int64{1, 3, 64, 1000, 1 << 30}).Draw(rt, "step"), rapid.Bool().Draw(rt, "keepsLone")
		small := rapid.SliceOfN(rapid.Int64Range(-20, 20), 0, 60).Draw(rt, "small")
		keys, values := keyerOf[K](t), codecOf[int](t)
		var rows []byte
		want, got := map[K][]int{}, map[K][]int{}
		for i, n := range small {
			packed, long := keys.pack(keyOf(n * step))
			rows, want[keyOf(n*step)] = appendRow(rows, packed, long, values.Append(nil, unsafe.Pointer(new(i+1)))), append(want[keyOf(n*step)], i+1)
		}
		type pair struct {
			key   K
			value int
		}
		large := map[K]bool{}
		for n := int64(-22); n <= 22; n++ {
			large[keyOf(n*step)], large[keyOf(n*step+1)] = true, true
		}
		for k := range large {
			if keepsLone && want[k] == nil {
				want[k] = []int{0}
			}
		}

		table := buildShared(chunkOf(string(rows)), keys.codec, keepsLone)
		pairs := table.sift(&keys.keyer, &source{valueOffset: unsafe.Offsetof(pair{}.value)}, func(emit func(unsafe.Pointer)) {
			for k := range large {
				emit(unsafe.Pointer(&pair{key: k}))
			}
		})
		type joined struct {
			key   K
			sides struct {
				left  int
				right optional
			}
		}
		j := newJoin(taskWith(t, roomy, ""), &keys.keyer, Keep{Matches: true, LoneLeft: true}, stream{pairs: pairs, values: values}, stream{values: values},
			reflect.TypeFor[joined](), func(record unsafe.Pointer) {
				j := (*joined)(record)
				got[j.key] = append(got[j.key], j.sides.right.row)
			})
		j.left.keepLone = keepsLone
		if j.probe(table.multimap, j.left, j.right); !reflect.DeepEqual(got, want) {
			rt.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestASharedTableFindsEachKeyHoweverTheyAreScattered(t *testing.T) {
	checkShared(t, func(n int64) int64 { return n })
	checkShared(t, func(n int64) int32 { return int32(n) })
	checkShared(t, func(n int64) float64 { return float64(n) })
	checkShared(t, func(n int64) string { return string([]byte{byte(n), byte(n >> 8)})[:1+n&1] })
	checkShared(t, func(n int64) [2]int64 { return [2]int64{n, 1} })
}
