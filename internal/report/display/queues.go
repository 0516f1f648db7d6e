package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/bus/wire"
)

// Queues writes a row for each queue, indented beneath its parent.
func Queues(w io.Writer, report wire.QueuesReport) error {
	rows := [][]string{{"QUEUE", "STATE", "GUARANTEE", "MAXIMUM", "CORES", "MEMORY", "PENDING CORES", "RUNNING", "WAITING"}}
	guarded := slices.ContainsFunc(report.Queues, func(q wire.QueueReport) bool {
		return q.State != wire.QueueRemoved && (len(q.Administrators) > 0 || !slices.Equal(q.Submitters, []string{"*"}))
	})
	if guarded {
		rows[0] = append(rows[0], "SUBMITTERS", "ADMINISTRATORS")
	}
	for _, q := range report.Queues {
		rows = append(rows, []string{
			strings.Repeat("  ", max(0, strings.Count(q.Path, ".")-1)) + q.Name, string(q.State),
			fmt.Sprintf("%v%%", q.Capacity), fmt.Sprintf("%v%%", q.MaximumCapacity),
			fmt.Sprintf("%d/%d", q.Used.Cores, q.Maximum.Cores), fmt.Sprintf("%d/%d MiB", q.Used.MemoryMiB, q.Maximum.MemoryMiB),
			strconv.Itoa(q.Pending.Cores), strconv.Itoa(q.Running), strconv.Itoa(q.Waiting),
		})
		if last := len(rows) - 1; guarded {
			rows[last] = append(rows[last], cmp.Or(strings.Join(q.Submitters, ","), "-"), cmp.Or(strings.Join(q.Administrators, ","), "-"))
		}
	}
	if err := Table(w, rows); err != nil || report.File == "" {
		return err
	}
	preemption := "off"
	if report.Preemption {
		preemption = "on"
	}
	_, err := fmt.Fprintf(w, "Preemption is %s. The queue file is %s\n", preemption, Line(report.File))
	return err
}
