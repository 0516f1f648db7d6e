package keyed

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"
)

type optional struct {
	row     int
	present bool
}

// checkFullJoin holds a join to nested loops, with either side held, in memory and on disk. A value is the
// number of its row, from 1.
func checkFullJoin[K comparable](t *testing.T, name string, keyOf func(*rand.Rand) K) {
	t.Run(name, func(t *testing.T) {
		const rows = 1500
		type result struct {
			key         K
			left, right int
		}
		random, values := rand.New(rand.NewPCG(3, 4)), codecOf[int](t)
		var sides [2][]K
		for i := range 2 * rows {
			sides[i%2] = append(sides[i%2], keyOf(random))
		}
		want, matched := map[result]int{}, [2][rows]bool{}
		for l, left := range sides[0] {
			for r, right := range sides[1] {
				if left == right {
					want[result{left, l + 1, r + 1}], matched[0][l], matched[1][r] = 1, true, true
				}
			}
		}
		for i := range rows {
			if !matched[0][i] {
				want[result{sides[0][i], i + 1, 0}] = 1
			}
			if !matched[1][i] {
				want[result{sides[1][i], 0, i + 1}] = 1
			}
		}

		keys := keyerOf[K](t)
		streamOf := func(side []K) stream {
			var chunk []byte
			for i, k := range side {
				packed, long := keys.pack(k)
				chunk = appendRow(chunk, packed, long, values.Append(nil, unsafe.Pointer(new(i+1))))
			}
			return stream{values: values, rows: func(yield func([]byte)) { yield(chunk) }}
		}
		type joined struct {
			key   K
			sides struct{ left, right optional }
		}
		for _, budget := range []int64{1, roomy} {
			for _, holdLeft := range []bool{false, true} {
				got, task := map[result]int{}, taskWith(t, budget, t.TempDir())
				newJoin(task, &keys.keyer, Keep{Matches: true, LoneLeft: true, LoneRight: true}, streamOf(sides[0]), streamOf(sides[1]), reflect.TypeFor[joined](), func(record unsafe.Pointer) {
					j := (*joined)(record)
					if l, r := j.sides.left, j.sides.right; l.present != (l.row > 0) || r.present != (r.row > 0) {
						t.Fatalf("a side is marked wrongly: %+v", *j)
					}
					got[result{j.key, j.sides.left.row, j.sides.right.row}]++
				}).run(1, holdLeft)
				if !maps.Equal(got, want) || (task.Memory.Spilled > 0) != (budget == 1) {
					t.Errorf("budget %d, left held %t: %d results for %d, with %d bytes spilled", budget, holdLeft, len(got), len(want), task.Memory.Spilled)
				}
			}
		}
	})
}

// The directory sees only packed keys, so it takes any that differ in their first bytes alone.
func TestKeysThatPackLikeCloseIntegersJoinAsLoopsDo(t *testing.T) {
	type padded struct {
		Low  int16
		High int64
	}
	checkFullJoin(t, "round the least int64", func(r *rand.Rand) int64 { return math.MinInt64 + r.Int64N(2000) - 1000 })
	checkFullJoin(t, "int32 below zero", func(r *rand.Rand) int32 { return -1 - r.Int32N(2000) })
	checkFullJoin(t, "int32 round zero", func(r *rand.Rand) int32 { return r.Int32N(2000) - 1000 })
	checkFullJoin(t, "the least floats, and both zeros", func(r *rand.Rand) float64 {
		return math.Copysign(math.Float64frombits(r.Uint64N(900)), float64(r.IntN(1000)-1))
	})
	checkFullJoin(t, "padded structs", func(r *rand.Rand) padded { return padded{int16(r.IntN(2000)), -1} })
	checkFullJoin(t, "letters", func(r *rand.Rand) string { return string(rune('0' + r.IntN(70))) })
	checkFullJoin(t, "zero bytes of any length", func(r *rand.Rand) string { return string(make([]byte, r.IntN(200))) })
}

// With an empty key and empty values, the left side's bool is at the very start of the record.
func TestAJoinOfEmptyTypesSaysWhichSidesArePresent(t *testing.T) {
	type maybe struct {
		value   struct{}
		present bool
	}
	type joined struct {
		key   struct{}
		sides struct{ left, right maybe }
	}
	keys, values := keyerOf[struct{}](t), codecOf[struct{}](t)
	packed, long := keys.pack(struct{}{})
	row := appendRow(nil, packed, long, values.Append(nil, values.New()))
	side := stream{values: values, rows: func(yield func([]byte)) { yield(row) }}
	var got []joined
	newJoin(taskWith(t, roomy, t.TempDir()), &keys.keyer, Keep{Matches: true, LoneLeft: true, LoneRight: true}, side, side, reflect.TypeFor[joined](), func(record unsafe.Pointer) {
		got = append(got, *(*joined)(record))
	}).run(1, false)
	if len(got) != 1 || !got[0].sides.left.present || !got[0].sides.right.present {
		t.Fatalf("got %+v", got)
	}
}
