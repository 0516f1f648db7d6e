// Package display writes the cluster's reports for people. Names and diagnostics are users' text, so
// their control characters are shown as escapes and never reach the terminal.
package display

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/wick/wick/bus/wire"
)

// Line makes text safe to show within one line.
func Line(text string) string { return escape(text, "") }

// Block is [Line] for text that may keep its newlines and tabs.
func Block(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Capitalized makes a label of a name.
func Capitalized(name string) string {
	_, size := utf8.DecodeRuneInString(name)
	return strings.ToUpper(name[:size]) + name[size:]
}

// State is an application's state, with its final status where that says more.
func State(app wire.AppReport) string {
	if app.State == wire.AppFinished {
		return fmt.Sprintf("%s (%s)", app.State, app.FinalStatus)
	}
	return string(app.State)
}

// Apps writes a row for each application.
func Apps(w io.Writer, apps []wire.AppReport, now time.Time) error {
	rows := [][]string{{"ID", "NAME", "USER", "MODE", "STATE", "FINAL STATUS", "SUBMITTED", "TIME"}}
	for _, a := range apps {
		rows = append(rows, []string{string(a.ID), a.Name, a.User, string(a.DeployMode), string(a.State),
			string(a.FinalStatus), a.Submitted.In(now.Location()).Format(time.DateTime), elapsed(a, now)})
	}
	if slices.ContainsFunc(apps, func(a wire.AppReport) bool { return a.Key != "" }) {
		rows[0] = append(rows[0], "KEY")
		for i, a := range apps {
			rows[i+1] = append(rows[i+1], a.Key)
		}
	}
	return Table(w, rows)
}

// Nodes writes a row for each node.
func Nodes(w io.Writer, nodes []wire.NodeReport) error {
	rows := [][]string{{"ID", "STATE", "RACK", "PLATFORM", "CORES", "MEMORY", "CONTAINERS", "ISOLATION"}}
	for _, n := range nodes {
		rows = append(rows, []string{string(n.ID), string(n.State), n.Rack, n.Platform,
			fmt.Sprintf("%d/%d", n.Used.Cores, n.Capacity.Cores),
			fmt.Sprintf("%d/%d MiB", n.Used.MemoryMiB, n.Capacity.MemoryMiB), strconv.Itoa(n.Containers), n.Isolation.String()})
	}
	err := Table(w, rows)
	for _, n := range nodes {
		if n.Diagnostics != "" && err == nil {
			_, err = fmt.Fprintln(w, NodeState(n))
		}
		if n.Isolation.Lacks != "" && err == nil {
			_, err = fmt.Fprintln(w, Line(fmt.Sprintf("%s %s", n.ID, n.Isolation.Lacks)))
		}
	}
	return err
}

// NodeState is a line with a node's state and the reason for it.
func NodeState(n wire.NodeReport) string {
	return Line(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", n.ID, n.State, n.Diagnostics), ": "))
}

// App writes what is known of one application, short of its diagnostics.
func App(w io.Writer, a wire.AppReport, counts wire.Counts, now time.Time) error {
	rows := [][]string{
		{"Application:", string(a.ID)},
		{"Name:", a.Name},
		{"User:", a.User},
		{"Queue:", a.Queue},
		{"Mode:", string(a.DeployMode)},
		{"State:", string(a.State)},
		{"Final status:", string(a.FinalStatus)},
		{"Submitted:", a.Submitted.In(now.Location()).Format(time.DateTime)},
		{"Time:", elapsed(a, now)},
	}
	if a.Priority != 0 {
		rows = append(rows, []string{"Priority:", strconv.Itoa(a.Priority)})
	}
	if a.Key != "" {
		rows = append(rows, []string{"Key:", a.Key})
	}
	if a.Timeout > 0 {
		rows = append(rows, []string{"Time-out:", fmt.Sprintf("%v (at %s)", a.Timeout, a.Submitted.Add(a.Timeout).In(now.Location()).Format(time.DateTime))})
	}
	if !a.State.Ended() {
		rows = append(rows, []string{"Using:", fmt.Sprintf("containers %d, cores %d, %d MiB", a.Containers, a.Used.Cores, a.Used.MemoryMiB)})
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []string{Capitalized(name) + ":", humanize.Comma(counts[name])})
	}
	if a.TraceID != "" {
		rows = append(rows, []string{"Trace:", cmp.Or(a.TraceURL, a.TraceID)})
	}
	for _, attempt := range a.Attempts {
		where := "no container"
		if attempt.Container != "" {
			where = fmt.Sprintf("%s on %s", attempt.Container, attempt.Node)
		}
		if why, _, _ := strings.Cut(attempt.Diagnostics, "\n"); why != "" && !strings.Contains(a.Diagnostics, why) {
			where += ": " + why
		}
		rows = append(rows, []string{fmt.Sprintf("Attempt %d:", attempt.Number), where})
	}
	return Table(w, rows)
}

func elapsed(a wire.AppReport, now time.Time) string {
	if !a.Finished.IsZero() {
		now = a.Finished
	}
	return now.Sub(a.Submitted).Round(10 * time.Millisecond).String()
}

// Table writes rows in columns. It makes each cell safe, and shows an empty one as a dash.
func Table(w io.Writer, rows [][]string) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(Line(cell), "-")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	return columns.Flush()
}

// TraceLink is the line that tells a submitter where the application's trace is.
func TraceLink(a wire.AppReport) string { return Line(fmt.Sprintf("%s: trace: %s", a.ID, a.TraceURL)) }
