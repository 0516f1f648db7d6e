package ui

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/report/history"
)

type stageView struct {
	Stage   *history.Stage         `json:"stage"`
	Spreads history.Spreads        `json:"spreads"`
	Tasks   listing[*history.Task] `json:"tasks"`

	Timeline timeline `json:"-"`
}

// taskOrders gives each order of tasks a key, of which the least comes first.
var taskOrders = map[string]func(*history.Task) int64{
	"time":      func(t *history.Task) int64 { return -int64(t.RunTime) },
	"records":   func(t *history.Task) int64 { return -t.RecordsIn },
	"read":      func(t *history.Task) int64 { return -t.ShuffleReadBytes - t.InputBytes },
	"written":   func(t *history.Task) int64 { return -t.ShuffleWriteBytes - t.OutputBytes },
	"spill":     func(t *history.Task) int64 { return -t.SpillBytes },
	"partition": func(t *history.Task) int64 { return int64(t.Partition) },
	"executor":  func(t *history.Task) int64 { return int64(t.Executor) },
	"status": func(t *history.Task) int64 {
		return int64(slices.Index([]history.TaskState{history.TaskFailed, history.TaskRunning, history.TaskKilled, history.TaskSucceeded}, t.State))
	},
}

func stageOf(r *http.Request, app *application) (view stageView, err error) {
	id, err := number("a stage's id", r.PathValue("stage"), 0)
	if err != nil {
		return view, err
	}
	st := app.Attempt.Stage(id)
	if st == nil {
		return view, wire.Errorf(wire.CodeNotFound, "%s has no stage %d among its last %d", app.Report.ID, id, history.MaxStages)
	}
	key := taskOrders[cmp.Or(r.FormValue("sort"), "time")]
	if key == nil {
		return view, wire.Errorf(wire.CodeInvalid, "sort must be one of %s", strings.Join(slices.Sorted(maps.Keys(taskOrders)), ", "))
	}
	tasks := make([]*history.Task, len(st.Tasks))
	for i := range tasks {
		tasks[i] = &st.Tasks[i]
	}
	slices.SortFunc(tasks, func(a, b *history.Task) int { return cmp.Or(cmp.Compare(key(a), key(b)), cmp.Compare(a.ID, b.ID)) })
	view = stageView{Stage: st, Spreads: st.Spreads()}
	if !isAPI(r) {
		view.Timeline = drawTimeline(app, []*history.Stage{st})
	}
	view.Tasks, err = pageOf(r, tasks)
	return view, err
}

// Decided returns the stage's operators whose plans were adapted.
func (v stageView) Decided() []wire.OperatorInfo {
	return slices.DeleteFunc(slices.Clone(v.Stage.Operators), func(op wire.OperatorInfo) bool { return op.Decision == "" })
}

// Filtered returns the stage's readers that have filters.
func (v stageView) Filtered() []wire.OperatorInfo {
	return slices.DeleteFunc(slices.Clone(v.Stage.Operators), func(op wire.OperatorInfo) bool { return op.Filters == "" })
}

// spreadRow is one metric's spread, as text and as a box plot from 0 to its largest.
type spreadRow struct {
	Name   string
	Values []string
	Plot   struct{ Min, P25, Median, Box float64 }
}

// SpreadRows leaves out the metrics that are zero for every task.
func (v stageView) SpreadRows() (rows []spreadRow) {
	nanoseconds := func(n int64) string { return duration(time.Duration(n)) }
	add := func(name string, s history.Spread, format func(int64) string) {
		if s.Max == 0 {
			return
		}
		row := spreadRow{Name: name, Values: []string{format(s.Min), format(s.P25), format(s.Median), format(s.P75), format(s.Max)}}
		percent := func(n int64) float64 { return tenths(100 * float64(n) / float64(s.Max)) }
		row.Plot.Min, row.Plot.P25, row.Plot.Median, row.Plot.Box = percent(s.Min), percent(s.P25), percent(s.Median), percent(s.P75-s.P25)
		rows = append(rows, row)
	}
	s := v.Spreads
	add("Time", s.RunTime, nanoseconds)
	add("Waiting for blocks", s.FetchWait, nanoseconds)
	add("Records in", s.RecordsIn, count)
	add("Records out", s.RecordsOut, count)
	add("Input", s.InputBytes, size)
	add("Shuffle read", s.ShuffleReadBytes, size)
	add("Shuffle write", s.ShuffleWriteBytes, size)
	add("Output", s.OutputBytes, size)
	add("Spill", s.SpillBytes, size)
	add("Peak memory", s.PeakMemoryBytes, size)
	return rows
}
