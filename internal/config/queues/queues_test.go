package queues

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChildrenInheritShareStateAndUsers(t *testing.T) {
	plan, err := Parse(`
preemption: true
queues:
  - queues:
      - {name: a, capacity: 33.33, state: RUNNING, submitters: [ana, 007], administrators: [bo, cy]}
      - {name: b, capacity: 66.66, maximum-am-percent: 5}
    name: batch
    capacity: 100%
    state: STOPPED
administrators: [cy]
maximum-am-percent: 20`)
	all, cy := []string{Everyone}, []string{"cy"}
	want := []Queue{{Name: "batch", Capacity: 100, Maximum: 100, MasterPercent: 20, Stopped: true, Submitters: all, Administrators: cy, Children: []Queue{
		{Name: "a", Capacity: 33.33, Maximum: 100, MasterPercent: 20, Stopped: true, Submitters: []string{"ana", "007"}, Administrators: []string{"bo", "cy"}},
		{Name: "b", Capacity: 66.66, Maximum: 100, MasterPercent: 5, Stopped: true, Submitters: all, Administrators: cy},
	}}}
	if diff := cmp.Diff(want, plan.Root.Children); err != nil || diff != "" || !plan.Preemption {
		t.Errorf("%v %s", err, diff)
	}
}

// A file is refused with its name, the line and the cause, as when capacities do not total 100.
func TestBadFileIsRefused(t *testing.T) {
	const one = "queues:\n- name: a\n  capacity: 100\n"
	path := filepath.Join(t.TempDir(), "queues.yaml")
	for text, want := range map[string]string{
		"":                                 "it is empty",
		"queues: [":                        "yaml: line 1",
		"preemption: true":                 "line 1: there are no queues",
		"queues: []":                       "line 1: queues: expected a list",
		"queues: [a]":                      "line 1: expected `key: value`",
		"queues: [{name: a}]":              "line 1: a queue needs a name and a capacity",
		one + "- {name: b, capacity: 10}":  "line 2: capacity: the queues under root total 110 (a 100, b 10), and must total 100",
		one + "- {name: a, capacity: 0}":   "line 4: name: line 2 already has a queue called a",
		one + "- {name: a.b, capacity: 0}": `line 4: name: "a.b" will not do`,
		one + "- {name: b, capacity: NaN}": `line 4: capacity: "NaN" is not a percentage`,
		one + "  capacity: 100":            "line 4: capacity: it is given twice",
		one + "  maximum-capacity: 50":     "line 4: maximum-capacity: it must be above 0, and at least the capacity of 100",
		one + "  maximum-applications: 0":  `line 4: maximum-applications: "0" is not a whole number`,
		one + "  max: 50":                  "line 4: max: unknown key; a queue takes",
		one + "  submitters: ana":          "line 4: submitters: expected a list of users",
		one + "  submitters: [ana bo]":     `line 4: submitters: "ana bo" is not a user's name`,
		one + "  state: off":               `line 4: state: "off" is neither`,
		one + "preemption: maybe":          `line 4: preemption: "maybe" is neither`,
		one + "---\n" + one:                "line 4: a second document",
		"queues: &x [{queues: *x}]":        "line 1: queues: write the value out",
		strings.Repeat("#", 1<<20):         "a queue file must be a plain file of at most 128 KiB",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), path+": "+want) {
			t.Errorf("%.80q gave %v, want %q", text, err, want)
		}
	}
}

func TestAFileMayHaveAThousandQueues(t *testing.T) {
	var text strings.Builder
	text.WriteString("queues:\n- {name: all, capacity: 100}\n")
	for i := range 999 {
		fmt.Fprintf(&text, "- {name: q%d, capacity: 0}\n", i)
	}
	if _, err := Parse(text.String()); err != nil {
		t.Error(err)
	}
	if _, err := Parse(text.String() + "- {name: more, capacity: 0}"); err == nil || !strings.Contains(err.Error(), "may have 1000 queues") {
		t.Errorf("got %v", err)
	}
}
