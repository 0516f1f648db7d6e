package sorting

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

type groupRow struct {
	A, B int64
	Text string
}

// sortGroups holds the sorter to a plain sort on groups of those sizes, and returns the comparisons for each value.
func sortGroups(t *testing.T, budget int64, compare func(a, b groupRow) int, sizes ...int) float64 {
	t.Helper()
	task, row := &graph.Task{Memory: memory.NewBudget(budget, t.TempDir())}, reflect.TypeFor[groupRow]()
	calls, values := 0, 0
	counted := CompareBy(func(a, b groupRow) int { calls++; return compare(a, b) })
	s := newGroupSorter(task, customOrder(row, codec.MustOf(row), thenByContent(row, codec.MustOf(row), counted), false))
	random := rand.New(rand.NewPCG(1, 2))
	for number, size := range sizes {
		var got, want []groupRow
		for range size {
			v := groupRow{random.Int64N(1<<40) - 1<<39, random.Int64N(9), "shared prefix " + strconv.Itoa(random.IntN(50))}
			if number == 0 {
				v.B = v.A // so that the first guess may be wrong
			}
			want = append(want, v)
			s.add(unsafe.Pointer(&v))
		}
		s.drain(func(v unsafe.Pointer) bool { got = append(got, *(*groupRow)(v)); return true })
		s.reset()
		slices.SortFunc(want, func(a, b groupRow) int { return cmp.Or(compare(a, b), cmp.Compare(a.A, b.A)) })
		if values += size; !slices.Equal(got, want) {
			t.Fatalf("group %d, of %d values, is out of order", number, size)
		}
	}
	if s.close(); task.Memory.Available() != budget {
		t.Errorf("%d bytes are still held", budget-task.Memory.Available())
	}
	return float64(calls) / float64(values)
}

func TestGroupsAreSortedWhetherOrNotAColumnLeads(t *testing.T) {
	sizes := append(slices.Repeat([]int{40, 0, 1, 7, 8, 33, 300}, 5), 10_000, 20)
	for name, compare := range map[string]func(a, b groupRow) int{
		"descending":     func(a, b groupRow) int { return cmp.Compare(b.A, a.A) },
		"few values":     func(a, b groupRow) int { return cmp.Compare(a.B, b.B) },
		"text":           func(a, b groupRow) int { return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(b.B, a.B)) },
		"no column":      func(a, b groupRow) int { return cmp.Compare(a.A%1000, b.A%1000) },
		"nearly a field": func(a, b groupRow) int { return cmp.Compare(a.A+a.B<<30, b.A+b.B<<30) },
	} {
		t.Run(name, func(t *testing.T) {
			sortGroups(t, 1<<30, compare, sizes...)
			sortGroups(t, 200<<10, compare, sizes...)
		})
	}
}

func TestAGroupThatFollowsAColumnCostsOneComparisonAValue(t *testing.T) {
	if each := sortGroups(t, 1<<30, func(a, b groupRow) int { return cmp.Compare(a.A, b.A) }, slices.Repeat([]int{500}, 50)...); each > 1.5 {
		t.Errorf("it made %.1f comparisons for each value", each)
	}
}
