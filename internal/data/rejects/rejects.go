// Package rejects judges a reader's input, in any format, without a pass of its own over it. It sets bad rows
// aside, and finds the fields that nothing fills.
//
// Whichever task reads a split sends the driver a [report] on it. The driver keeps the first on each split that was
// read to its end, so nothing is doubled by a retry, a speculative copy or a later job. When the action settles (see
// [graph.Survey.Settle]), the driver has any other splits read that its verdict needs, checks the ceiling and the
// [Roll], adds up the lines before each split, and commits the folder.
package rejects

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// The keys of files.Rejects, files.RejectFiles and files.MaxRejectShare.
const (
	Option         graph.OptionKey[string]  = "Rejects"
	FilesOption    graph.OptionKey[string]  = "RejectFiles"
	MaxShareOption graph.OptionKey[float64] = "MaxRejectShare"
)

const (
	// rejectedCounter counts, for the program, the bad rows that an action passes over, and rejectedRows
	// counts each once, for the summary.
	rejectedCounter = "rejected"
	rejectedRows    = "rejected rows"
	rejectedFiles   = "rejected files"

	// A reader may reject up to fewRejects rows whatever their share, and more only within its share.
	fewRejects = 100
	// DefaultShare is that share, unless the program gives another.
	DefaultShare = 0.1
)

// Format is a format whose rows or files can be bad.
type Format struct {
	// Unit is what a row's number counts: "line" or "row". It is empty if no row can be bad.
	Unit string
	// Read is [fileio.Reader.Read], but passes each bad row to bad, or fails on it if bad is nil. If bad returns
	// an error, Read fails for good with that and the row's place.
	//
	// It returns the split's lines, which later splits of the file add to each [Row.Nth]. A format that counts Nth
	// from the top of the file returns 0.
	Read func(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer), bad func(Row) error) (lines int64, err error)
	// Verify, if it is not nil, is a quicker way than Read to an error that is [fileio.Damaged].
	Verify func(t *graph.Task, s fileio.Split) error

	// Roll, which may be nil, is where Read notes the names that it meets. Tag is the struct tag that names fields.
	Roll *Roll
	Tag  string
	// Headed says that Read has noted all of a file's names by its first record.
	Headed bool
}

// Reader completes a reader for n with Read and Prepare. It takes the options Rejects and RejectFiles, and those that go with them.
func (f Format) Reader(n *graph.Node, reader fileio.Reader) fileio.Reader {
	a := &audit{Format: f, node: n, aside: asideOf(n, f)}
	if reader.Read = a.read; a.aside == nil && f.Roll.isFull() {
		return reader
	}
	if a.aside != nil && a.aside.takesFiles {
		reader.Screen = a.aside.screen
	}
	a.takesRows = a.aside != nil && a.aside.takesRows
	if a.takesRows {
		reader.Filters.CanSift = false // the share of bad rows is of all rows
	}
	a.reports.roll, a.reports.keep = f.Roll, a.takesRows
	a.listener, a.find = n.AddListener(a.reports.hear), fileio.AddRoutine(n, a.findIn)
	reader.Prepare = func(r *graph.Resolver, partitions [][]fileio.Split) error {
		if a.reports.open(r.App, partitions); a.aside != nil || f.Roll.isInDoubt() {
			r.Defer(func(r *graph.Resolver) error { return a.settle(r, partitions) })
		}
		return nil
	}
	return reader
}

// audit is one reader's.
type audit struct {
	Format
	node      *graph.Node
	aside     *aside // nil if all bad input fails the job
	takesRows bool   // it sets bad rows aside

	listener graph.ListenerID
	find     graph.RoutineID
	reports  reports // on the driver
}

func (a *audit) settle(r *graph.Resolver, partitions [][]fileio.Split) error {
	var parts [][]badSplit
	var total census
	if a.takesRows {
		if err := a.look(r, "find bad rows", a.reports.lacking(partitions)); err != nil {
			return err
		}
		parts, total = a.reports.gather(partitions, a.Unit)
	}
	if a.aside != nil {
		if err := a.aside.mustBeFew(r, total); err != nil {
			return graph.Final(a.node.Wrap(err))
		}
	}
	if err := a.mustFillFields(r, partitions); err != nil || a.aside == nil {
		return err
	}
	err := a.aside.store(r, a.aside.withDamage(parts))
	if err == nil && a.takesRows {
		a.reports.close()
	}
	return err
}

// mustFillFields reads what no task has only if a near miss needs proving, or if there is no later chance: a resumable
// write commits as it goes, and rejects are stored once. One partition mostly clears the doubt, so that is tried first.
func (a *audit) mustFillFields(r *graph.Resolver, partitions [][]fileio.Split) error {
	for _, most := range []int{1, len(partitions)} {
		unread := a.reports.lacking(partitions)
		if len(unread) == 0 || !a.Roll.isInDoubt() {
			break
		}
		if !r.Survey.Resumes && a.aside == nil && a.Roll.nearMiss(a.Tag) == nil {
			r.Undecided = true
			return nil
		}
		if err := a.look(r, "find unfilled fields", unread[:min(most, len(unread))]); err != nil {
			return err
		}
	}
	if err := a.Roll.nearMiss(a.Tag); err != nil {
		return graph.Final(a.node.Wrap(err))
	}
	return nil
}

func (a *audit) look(r *graph.Resolver, name string, unread [][]fileio.Split) (err error) {
	if len(unread) > 0 {
		_, err = r.RunTasks(len(unread), graph.Job{Name: name, Routine: a.find, Arg: graph.Encode(unread)})
	}
	return err
}

// findIn reads splits only for their reports.
func (a *audit) findIn(t *graph.Task, i int, unread [][]fileio.Split) []byte {
	for _, s := range unread[i] {
		if a.takesRows {
			fileio.Must(t, a.node, a.read(t, s, func(unsafe.Pointer) {}))
		} else if a.findNames(t, s); !a.Roll.isInDoubt() {
			break
		}
	}
	return nil
}

// findNames passes over bad input, which is for a job that wants those records to report.
func (a *audit) findNames(t *graph.Task, s fileio.Split) {
	graph.Until(t, func(emit func(unsafe.Pointer)) {
		if _, err := a.Read(t, s, emit, func(Row) error { return nil }); !graph.IsFinal(err) {
			fileio.Must(t, a.node, err)
		}
	}, func(unsafe.Pointer) bool { return !a.Headed && a.Roll.isInDoubt() })
	a.tell(t, report{Split: idOf(s), Whole: a.Roll.isInDoubt()})
}

// aside is one reader's folder of rejects.
type aside struct {
	commit.Target
	format                Format
	share                 float64
	takesRows, takesFiles bool

	passed, stored, storedFiles *graph.Counter
	verify, write               graph.RoutineID

	// On the driver, these are the files that were found damaged, and how many were looked at.
	damaged []damage
	files   int
}

// asideOf returns nil if n has no such folder.
func asideOf(n *graph.Node, f Format) *aside {
	var rowsDir string
	var rows bool
	if f.Unit != "" {
		rowsDir, rows = Option.Of(n)
	}
	filesDir, files := FilesOption.Of(n)
	if !rows && !files {
		return nil
	} else if rows && files && rowsDir != filesDir {
		n.Refuse(errors.New("a reader has one folder of rejects; give Rejects and RejectFiles the same"))
	}
	a := &aside{
		Target: commit.Target{Node: n, Dir: cmp.Or(rowsDir, filesDir), Mode: commit.Create},
		format: f, share: DefaultShare, takesRows: rows, takesFiles: files,
	}
	if _, given := fileio.ReplaceOption.Of(n); given {
		a.Mode = commit.Replace
	}
	if share, given := MaxShareOption.Of(n); given {
		if a.share = share; !(0 <= share && share <= 1) {
			n.Refuse(fmt.Errorf("%s(%v): give a share from 0 to 1, such as 0.25 for a quarter", MaxShareOption, share))
		}
	}
	if rows {
		a.passed, a.stored = n.Plan().Counter(rejectedCounter), n.Plan().BuiltinCounter(rejectedRows)
	}
	if files {
		a.storedFiles, a.verify = n.Plan().BuiltinCounter(rejectedFiles), fileio.AddRoutine(n, a.verifyIn)
	}
	a.write = fileio.AddRoutine(n, a.writePart)
	n.Output, n.Check = a.Path, a.check
	return a
}

func (a *aside) store(r *graph.Resolver, parts [][]badSplit) error {
	_, err := commit.All(a.Target, r, func(out commit.Output) ([][]byte, error) {
		drafts, err := r.RunTasks(len(parts), graph.Job{Name: "set bad rows aside", Routine: a.write, Arg: graph.Encode(writing{out, parts})})
		if err == nil && a.Mode == commit.Replace {
			if err := a.mustHoldOnlyRejects(r.Survey); err != nil { // still
				return nil, a.Node.Wrap(err)
			}
		}
		return drafts, err
	})
	return err
}

// mustBeFew is the ceiling. It also marks a reader that has no good row, since a later action may be the
// one that replaces something.
func (a *aside) mustBeFew(r *graph.Resolver, c census) error {
	if IsTooMany(c.Bad, c.Bad+c.Good, a.share) {
		return fmt.Errorf("it rejected %s, and the largest share allowed is %v; %s; "+
			"mend the record type or the reader's options, or, if so many rows really are bad, raise files.MaxRejectShare",
			c.share(), a.share, c.commonest())
	}
	switch {
	case c.Good > 0 || a.share == 1:
		return nil
	case c.Bad > 0:
		r.Hollow = fmt.Errorf("rejected every row (%s); %s; mend the record type, the reader's options or the input", c.share(), c.commonest())
	case len(a.damaged) > 0 && (a.takesRows || len(a.damaged) == a.files):
		r.Hollow = fmt.Errorf("rejected %s, and has no record; the first: %s", a.shareOfFiles(), a.damaged[0].Reason)
	default:
		return nil
	}
	if r.Survey.Replaced != "" {
		return fmt.Errorf("%s is not replaced, since this reader %w", r.Survey.Replaced, r.Hollow)
	}
	return nil
}

// IsTooMany reports whether that many bad rows are over the ceiling.
func IsTooMany(bad, rows int64, share float64) bool {
	return bad > fewRejects && float64(bad)/float64(rows) > share
}
