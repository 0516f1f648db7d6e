package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/report/history"
)

const leastRecomputedTime = 2 * time.Second

// reuse is an RDD and the stages that computed all of it.
type reuse struct {
	op     wire.OperatorInfo
	depth  int // operators up to and with it, in the first of the stages
	stages []*history.Stage
}

// waste is the most that a cache would have saved: no stage spent longer on the RDD than the quickest took in all.
func (r *reuse) waste() time.Duration {
	quickest := slices.MinFunc(r.stages, func(a, b *history.Stage) int { return cmp.Compare(a.Tally.RunTime, b.Tally.RunTime) })
	return quickest.Tally.RunTime * time.Duration(len(r.stages)-1)
}

// recomputed reports, for each chain of operators that several stages computed, its last RDD.
func (s subject) recomputed() (found []Finding) {
	reuses := s.reuses()
	slices.SortStableFunc(reuses, func(a, b *reuse) int { return cmp.Or(cmp.Compare(b.waste(), a.waste()), cmp.Compare(b.depth, a.depth)) })
	told := map[*history.Stage]bool{}
	for _, r := range reuses {
		// A source or a shuffle alone is read again about as fast as a cache.
		if r.depth < 2 || r.waste() < leastRecomputedTime || slices.ContainsFunc(r.stages, func(st *history.Stage) bool { return told[st] }) {
			continue
		}
		const maxNamed = 5
		var ids []string
		for i, st := range r.stages {
			if told[st] = true; i < maxNamed {
				ids = append(ids, strconv.Itoa(st.ID))
			} else if i == maxNamed {
				ids = append(ids, "…")
			}
		}
		found = append(found, Finding{
			Kind: Recomputed, Title: fmt.Sprintf("%s was computed %d times", call(r.op), len(r.stages)),
			Evidence: fmt.Sprintf("Stages %s each computed all of it, from the start. That repeated up to %s of work.", strings.Join(ids, ", "), span(r.waste())),
			Source:   r.op.CallSite, Stage: new(r.stages[1].ID), cost: int64(r.waste()),
			Fix: fmt.Sprintf("Call Cache() on the result of %s, and use what that returns.", call(r.op)),
		})
	}
	return found
}

func (s subject) reuses() (all []*reuse) {
	byID := map[wire.RDDID]*reuse{}
	for _, st := range s.Stages {
		// A sort's sample is Wick's own pass, and mostly skims. What a join's peek computes is not computed again.
		if st.Status != history.Succeeded || !whole(st) || strings.HasPrefix(st.Name, "sample at ") || strings.HasPrefix(st.Name, "peek at ") {
			continue
		}
		depth := 0
		for _, op := range afterCaches(st.Operators) {
			if op.Name == "In" {
				continue
			}
			depth++
			if byID[op.RDD] == nil {
				byID[op.RDD] = &reuse{op: op, depth: depth}
			}
			r := byID[op.RDD]
			if r.stages = append(r.stages, st); len(r.stages) == 2 {
				all = append(all, r)
			}
		}
	}
	return all
}

// afterCaches leaves out what a cache may have spared.
func afterCaches(ops []wire.OperatorInfo) []wire.OperatorInfo {
	for i, op := range slices.Backward(ops) {
		if op.Cached {
			return ops[i+1:]
		}
	}
	return ops
}
