package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/report/history"
)

// A task must be this far behind the median: less if its records explain it, since time alone may be a pause.
const (
	leastSkewDelay      = time.Second
	leastStragglerDelay = 5 * time.Second
	leastSkewRecords    = 10_000
	skewFactor          = 3
)

// skew reports the task that held up its stage, or still does.
func (s subject) skew(st *history.Stage, slowNodes []Finding) *Finding {
	if st.Slowest == nil || st.Partitions < 2 {
		return nil
	}
	task, running := *st.Slowest, false
	if late := s.oldestRunning(st); late.RunTime > task.RunTime {
		task, running = late, true
	}
	if task.RunTime < leastSkewDelay || !running && (st.Status != history.Succeeded || task.RunTime < busyTime(st)/4) {
		return nil
	}
	spreads := st.Spreads()
	if spreads.Tasks == 0 {
		return nil // none was kept, so there is no median
	}
	median, records := time.Duration(spreads.RunTime.Median), spreads.RecordsIn.Median
	delay, op := task.RunTime-median, shaper(st)
	f := &Finding{Kind: Skew, Source: op.CallSite, cost: int64(delay)}

	if task.RecordsIn >= max(leastSkewRecords, skewFactor*records) && task.RunTime >= 2*median && delay >= leastSkewDelay {
		f.Title = fmt.Sprintf("Stage %d is skewed: partition %d has %s the median's records", st.ID, task.Partition, times(task.RecordsIn, records))
		if records == 0 {
			f.Title = fmt.Sprintf("Stage %d is skewed: partition %d has %s, and most have none", st.ID, task.Partition, english.Plural(int(task.RecordsIn), "record", ""))
		}
		f.Evidence = fmt.Sprintf("Its task read %s for %s, and took %s. The median task read %s, and took %s.",
			english.Plural(int(task.RecordsIn), "record", ""), call(op), span(task.RunTime), humanize.Comma(records), span(median))
		explainSkew(f, st)
		return f
	}

	node := s.nodeOf(task.Executor)
	onSlowNode := slices.ContainsFunc(slowNodes, func(n Finding) bool { return n.Node == node })
	if task.RunTime < skewFactor*time.Duration(spreads.RunTime.P75) && st.Partitions > 4 || task.RunTime < skewFactor*median ||
		delay < leastStragglerDelay || onSlowNode {
		return nil
	}
	took := "took"
	if running {
		took = "has been running for"
	}
	f.Title = fmt.Sprintf("Stage %d is held up by partition %d, at %s the median's time", st.ID, task.Partition, times(task.RunTime, median))
	f.Evidence = fmt.Sprintf("In %s it %s %s on %s. The median task took %s.", label(st), took, span(task.RunTime), node, span(median))
	f.Fix = fmt.Sprintf("`natsctl profile` shows where a running task spends its time. If some records cost more than others, spread them with Repartition; "+
		"if the machine is at fault, set %s=true.", settings.Speculation.Name())
	return f
}

func explainSkew(f *Finding, st *history.Stage) {
	switch hot, op := st.HotKey, shaper(st); {
	case hot != nil:
		key := "The key " + hot.Key
		if hot.Hidden {
			key = fmt.Sprintf("One key, which %s hides,", settings.HideKeys.Name())
		}
		f.Evidence += fmt.Sprintf(" %s has about %d%% of that partition's records.", key, hot.Percent)
		f.Fix = fmt.Sprintf("More partitions will not split one key. Filter it out before %s if it is a placeholder; otherwise "+
			"combine with ReduceByKey in place of grouping, or add a second part to the key.", call(op))
	case st.Slowest.ShuffleReadBytes > 0:
		f.Fix = fmt.Sprintf("Give %s more partitions than its %d, or a partitioner that spreads the keys evenly.", call(op), st.Partitions)
	default:
		f.Fix = fmt.Sprintf("Split the largest input of %s (a compressed file is one partition), or Repartition before the costly work.", call(op))
	}
}

// oldestRunning returns the task that has run longest, once three quarters of a live stage are done.
func (s subject) oldestRunning(st *history.Stage) history.Task {
	if st.Status == history.Running && !s.report.State.Ended() && st.Tally.Succeeded >= st.Partitions*3/4 {
		for _, t := range st.Tasks {
			if t.State == history.TaskRunning {
				t.RunTime = s.now.Sub(s.Start) - t.Start
				return t
			}
		}
	}
	return history.Task{}
}

// busyTime is how long a stage that has ended ran tasks, without its wait for the first executor.
func busyTime(st *history.Stage) time.Duration {
	if len(st.Tasks) == 0 || st.DroppedTasks > 0 {
		return st.End.Sub(st.Start)
	}
	var end time.Duration
	for i := range st.Tasks {
		end = max(end, st.Tasks[i].End)
	}
	return end - st.Tasks[0].Start
}
