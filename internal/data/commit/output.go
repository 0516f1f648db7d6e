package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// Target is the folder that a node writes: a write's own, or that of a reader's rejects.
//
// Any write may clear its folder, if only of what an unfinished one left. So before a job runs, each makes
// sure that its folder holds no other output of the job, and no input but one that it reads and replaces.
type Target struct {
	Node *graph.Node
	Dir  string // as the user spelled it
	Mode Mode
	// Respell is set for [ReplaceFolders].
	Respell Respell
}

// Respell returns the name that a write gives the value of a key=value folder, which has depth others above it in the
// output. It reports whether the folder has the key that belongs there.
type Respell func(depth int, name string) (respelled string, hasKey bool)

// Source is the Shared of a node that reads files.
type Source interface {
	// Inputs returns the files that n has resolved to, or, if it is pending in a survey, those that the survey found.
	Inputs(n *graph.Node, s *graph.Survey) []Input
	// Unfiltered returns, if the node has filters, the files that it would read without them. It need have only
	// those that are in dir, or are reached through it.
	Unfiltered(s *graph.Survey, dir storage.Place) ([]Input, error)
}

// Path is the node's [graph.Node.Output].
func (t Target) Path(app *graph.Application) string { return storage.Resolve(app.WorkDir, t.Dir) }

func (t Target) replaces() bool { return t.Mode == Replace || t.Mode == ReplaceFolders }

func isRejects(n *graph.Node) bool { return len(n.Inputs) == 0 }

// Check finds what stands in the way of the write, and touches nothing.
func (t Target) Check(s *graph.Survey) error {
	c, err := newClaim(s.App, t.Dir)
	if err != nil {
		return err
	}
	known := storage.Places{}
	at := known.Of(c.dir)
	if err := t.mustNotHoldOutputs(s, known, at); err != nil {
		return err
	}
	if err := t.mustNotHoldInputs(s, known, c); err != nil {
		return err
	}
	if t.replaces() {
		if err := c.mayReplace(s.Ctx, t.Mode); err != nil {
			return err
		}
	}
	if err := t.Node.IfUntouched(func() error { return c.foresee(s.Ctx, t.Mode) }); err != nil {
		return err
	}
	if err := at.MustBeWritable(); err != nil {
		return fmt.Errorf("output %s cannot be written: %w; name another folder", c.dir, err)
	}
	return nil
}

func (t Target) mustNotHoldOutputs(s *graph.Survey, known storage.Places, at storage.Place) error {
	mine := at.Subtree()
	for _, n := range s.Nodes {
		if n == t.Node || n.Output == nil || n.Output(s.App) == "" {
			continue
		}
		dir := n.Output(s.App)
		other := known.Of(dir)
		held := mine.Holds(other)
		// One that is pending refuses for itself, and a checkpoint keeps to a new folder inside its own.
		partOfOther := t.replaces() && !s.Unfinished(n) && !n.Ephemeral && other.Subtree().Holds(at)
		switch {
		case held && isRejects(n):
			return fmt.Errorf("output %s would hold %s, where %s sets bad rows aside; give files.Rejects a folder outside it", t.Path(s.App), dir, n)
		case held:
			return fmt.Errorf("%s would hold %s, where %s writes; give each a folder of its own, and neither inside the other", t.describe(s.App), dir, n)
		case partOfOther:
			return fmt.Errorf("%s is part of %s, which %s wrote for this job; name a folder outside it", t.describe(s.App), dir, n)
		}
	}
	return nil
}

func (t Target) mustNotHoldInputs(s *graph.Survey, known storage.Places, c *claim) error {
	if there, err := c.exists(s.Ctx, c.dir); !there {
		return err
	}
	if t.Mode == Create {
		if notes, err := c.earlierNotes(s.Ctx); notes != nil || err != nil {
			return err // an earlier attempt has committed it, and only what that wrote can be replaced
		}
	}
	whole, drafts := known.Of(c.dir).Subtree(), known.Of(c.temporary()).Subtree()
	feeders, neededAfter := s.Feeders(t.Node), s.NeededAfter(t.Node)
	for _, n := range s.Nodes {
		cleared, own := whole, t.replaces() && feeders[n]
		source, reads := n.Shared.(Source)
		if !reads || own && !neededAfter[n] {
			continue
		}
		if !t.replaces() && s.Pending(n) && s.Before(t.Node, n) { // it reads what this write makes
			cleared = drafts
		}
		files, err := source.Unfiltered(s, known.Of(c.dir))
		if err != nil {
			return err
		}
		files = slices.Concat(source.Inputs(n, s), files)
		i := slices.IndexFunc(files, func(f Input) bool { return cleared.Holds(known.Of(f.Path)) })
		switch {
		case i < 0:
		case own:
			return fmt.Errorf("%s holds %s, which the job would read again through %s once it is gone; "+
				"replace it last, in an action of its own", t.describe(s.App), files[i].Path, n)
		case t.replaces() && s.Before(t.Node, n):
			return fmt.Errorf("%s holds %s, an input of %s that would be lost; name another folder, "+
				"or, to read what is written there, do so in a later action", t.describe(s.App), files[i].Path, n)
		case t.replaces():
			return fmt.Errorf("%s holds %s, an input of %s that would be lost; name another folder", t.describe(s.App), files[i].Path, n)
		default:
			return holdsInputError(fmt.Sprintf("%s already exists, and holds %s, an input of %s; name another folder", t.describe(s.App), files[i].Path, n))
		}
	}
	return nil
}

// holdsInputError is no [ExistsError], since Replace must not be advised for it.
type holdsInputError string

func (e holdsInputError) Error() string { return string(e) }

func (holdsInputError) Unwrap() error { return fs.ErrExist }

func (t Target) describe(app *graph.Application) string {
	if isRejects(t.Node) {
		return "the rejects folder " + t.Path(app)
	}
	return "output " + t.Path(app)
}

// Entries lists the folder, short of what a write keeps there beside its parts.
func (t Target) Entries(s *graph.Survey) (entries []storage.Entry, finished bool, err error) {
	store, err := storage.For(t.Path(s.App))
	if err != nil {
		return nil, false, err
	}
	if entries, err = store.List(s.Ctx, t.Path(s.App)); errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	finished = SignsOf(entries).Success
	return slices.DeleteFunc(entries, func(e storage.Entry) bool {
		return e.Name == temporaryName || e.Name == SuccessName && e.Size == 0 && e.Kind == storage.Regular
	}), finished, err
}

// CheckWrite is Check for a write, which also notes in the survey whether it would resume, or replace data.
func (t Target) CheckWrite(s *graph.Survey) error {
	s.Resumes = s.Resumes || t.Mode == Resume
	err := t.Check(s)
	if _, taken := errors.AsType[ExistsError](err); taken {
		// Replace is for a job that is run again. It would delete anything else, such as a table's other days.
		isForeign := func(e storage.Entry) bool {
			return e.Kind != storage.Regular || !strings.HasPrefix(e.Name, "part-") && e.Name != ManifestName
		}
		if entries, finished, _ := t.Entries(s); finished && !slices.ContainsFunc(entries, isForeign) {
			return fmt.Errorf("%w, or, if this job's output is to take the place of that earlier one, give files.Replace()", err)
		}
	}
	if err != nil || !t.replaces() {
		return err
	}
	entries, _, err := t.Entries(s)
	if len(entries) > 0 {
		s.Replaced = t.Path(s.App)
	}
	return errors.Join(err, MustKeepReplaced(s))
}

// MustKeepReplaced refuses to replace data if a reader of the job, settled by now, has made no record.
func MustKeepReplaced(s *graph.Survey) error {
	if s == nil || s.Replaced == "" {
		return nil
	}
	for _, n := range s.Nodes {
		if hollow := n.Hollow(); hollow != nil {
			return fmt.Errorf("%s is not replaced, since %w", s.Replaced, hollow)
		}
	}
	return nil
}
