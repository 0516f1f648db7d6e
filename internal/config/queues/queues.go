// Package queues reads and checks the file that divides a cluster into queues.
package queues

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wick/wick/bus/wire"
)

const (
	// Root names the queue that stands for the whole cluster.
	Root = "root"
	// Everyone, in a list of users, stands for all of them.
	Everyone = "*"

	maxFileBytes         = 128 << 10
	maxQueues            = 1000
	defaultMasterPercent = 50
	// slack lets three queues of 33.33 pass.
	slack = 0.011
)

var nameForm = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Plan is a checked file.
type Plan struct {
	Text       string // from which [Parse] makes it again
	Preemption bool
	Root       Queue
}

// Queue is one node of the tree. Only a leaf takes applications. Its name is unique in the file.
type Queue struct {
	Name string
	// Capacity is guaranteed, and Maximum may be borrowed. They are percentages of the parent's.
	Capacity, Maximum float64
	MasterPercent     float64 // of the maximum memory, for ApplicationMasters together
	MaxApplications   int     // live ones, here and below; 0 for no limit
	Stopped           bool
	// Submitters are those that the nearest queue above names, unless this one names its own.
	// Administrators include those of every queue above.
	Submitters, Administrators []string
	Children                   []Queue
}

// Default returns the plan of a cluster with no file: one queue, called default.
func Default() Plan {
	plan, _ := Parse("queues: [{name: default, capacity: 100}]") // it is valid
	return plan
}

// Read reads a file. An error names the file, the line and the cause.
func Read(path string) (Plan, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Plan{}, fmt.Errorf("read the queue file: %w", err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return Plan{}, fmt.Errorf("%s: a queue file must be a plain file of at most %d KiB", path, maxFileBytes>>10)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return Plan{}, fmt.Errorf("read the queue file: %w", err)
	}
	plan, err := Parse(string(text))
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}

// Parse reads a file's text.
func Parse(text string) (Plan, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return Plan{}, errors.New("it is empty; list the queues under the key queues")
	case err != nil:
		return Plan{}, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return Plan{}, cmp.Or(err, at(&second, "a second document begins; remove its ---"))
	}
	p := parser{
		plan:  Plan{Text: text, Root: Queue{Name: Root, Capacity: 100, Maximum: 100, MasterPercent: defaultMasterPercent, Submitters: []string{Everyone}}},
		lines: map[string]int{},
	}
	if err := p.queue(document.Content[0], &p.plan.Root); err != nil {
		return Plan{}, err
	}
	return p.plan, nil
}

// parser walks the YAML tree itself, because decoding into structs would lose the lines.
type parser struct {
	plan  Plan
	lines map[string]int // of each name
}

func at(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// queue fills in q, which holds the defaults.
func (p *parser) queue(n *yaml.Node, q *Queue) error {
	if n.Kind != yaml.MappingNode {
		return at(n, "expected `key: value` lines")
	}
	given := map[string]*yaml.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if given[key.Value] != nil {
			return at(key, "%s: it is given twice", key.Value)
		}
		given[key.Value] = value
		if err := p.set(q, key.Value, value); err != nil {
			return at(key, "%.80s: %v", key.Value, err)
		}
	}
	isRoot := q == &p.plan.Root
	switch {
	case !isRoot && (given["name"] == nil || given["capacity"] == nil):
		return at(n, "a queue needs a name and a capacity")
	case q.Maximum < q.Capacity || q.Maximum == 0:
		return at(given["maximum-capacity"], "maximum-capacity: it must be above 0, and at least the capacity of %v", q.Capacity)
	case given["queues"] != nil:
		return p.children(given["queues"], q)
	case isRoot:
		return at(n, "there are no queues; list them under the key queues")
	}
	return nil
}

func (p *parser) children(list *yaml.Node, parent *Queue) error {
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return at(list, "queues: expected a list of queues, each of which begins with `- name:`")
	}
	var total float64
	var terms []string
	for _, n := range list.Content {
		q := Queue{Maximum: 100, MasterPercent: parent.MasterPercent, Stopped: parent.Stopped, Submitters: parent.Submitters, Administrators: parent.Administrators}
		if err := p.queue(n, &q); err != nil {
			return err
		}
		parent.Children = append(parent.Children, q)
		total, terms = total+q.Capacity, append(terms, fmt.Sprintf("%s %v", q.Name, q.Capacity))
	}
	if math.Abs(total-100) > slack {
		return at(list, "capacity: the queues under %s total %.6g (%.200s), and must total 100", parent.Name, total, strings.Join(terms, ", "))
	}
	return nil
}

func (p *parser) set(q *Queue, key string, value *yaml.Node) (err error) {
	if value.Kind == yaml.AliasNode {
		return errors.New("write the value out, since aliases are not followed")
	}
	isRoot := q == &p.plan.Root
	switch {
	case key == "queues": // read last, since children inherit from the other keys
	case key == "preemption" && isRoot:
		if value.Decode(&p.plan.Preemption) != nil {
			err = fmt.Errorf("%.80q is neither true nor false", value.Value)
		}
	case key == "name" && !isRoot:
		q.Name, err = value.Value, p.claim(value)
	case key == "capacity" && !isRoot:
		q.Capacity, err = percent(value.Value)
	case key == "maximum-capacity" && !isRoot:
		q.Maximum, err = percent(value.Value)
	case key == "maximum-am-percent":
		q.MasterPercent, err = percent(value.Value)
	case key == "maximum-applications":
		if q.MaxApplications, err = strconv.Atoi(value.Value); err != nil || q.MaxApplications < 1 {
			err = fmt.Errorf("%.80q is not a whole number of 1 or more", value.Value)
		}
	case key == "state":
		if value.Value != "RUNNING" && value.Value != "STOPPED" {
			err = fmt.Errorf("%.80q is neither RUNNING nor STOPPED", value.Value)
		}
		q.Stopped = q.Stopped || value.Value == "STOPPED"
	case key == "submitters":
		q.Submitters, err = users(value)
	case key == "administrators":
		var own []string
		own, err = users(value)
		q.Administrators = slices.Compact(slices.Sorted(slices.Values(append(own, q.Administrators...))))
	case isRoot:
		err = errors.New("unknown key; the top level takes queues, preemption, maximum-am-percent, maximum-applications, state, submitters and administrators")
	default:
		err = errors.New("unknown key; a queue takes name, capacity, maximum-capacity, maximum-am-percent, maximum-applications, state, submitters, administrators and queues")
	}
	return err
}

func (p *parser) claim(name *yaml.Node) error {
	switch {
	case !nameForm.MatchString(name.Value) || name.Value == Root:
		return fmt.Errorf("%.80q will not do: use up to 64 letters, digits, - and _, and not %q", name.Value, Root)
	case p.lines[name.Value] > 0:
		return fmt.Errorf("line %d already has a queue called %s", p.lines[name.Value], name.Value)
	case len(p.lines) == maxQueues:
		return fmt.Errorf("a file may have %d queues", maxQueues)
	}
	p.lines[name.Value] = name.Line
	return nil
}

func users(list *yaml.Node) (names []string, err error) {
	if list.Kind != yaml.SequenceNode {
		return nil, errors.New(`expected a list of users, such as [ana, bo], or ["*"] for everyone or [] for nobody`)
	}
	for _, name := range list.Content {
		if name.Kind != yaml.ScalarNode {
			return nil, errors.New("write each name out")
		}
		if err := wire.ValidateUserName(name.Value); err != nil && name.Value != Everyone {
			return nil, err
		}
		names = append(names, name.Value)
	}
	return names, nil
}

func percent(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if inRange := value >= 0 && value <= 100; err != nil || !inRange {
		return 0, fmt.Errorf("%.80q is not a percentage from 0 to 100", text)
	}
	return value, nil
}
