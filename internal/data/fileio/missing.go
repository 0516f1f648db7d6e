package fileio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/engine/graph"
)

// missingInputs counts, for the summary, the paths and globs that [AllowMissingOption] has excused.
const missingInputs = "missing inputs"

// missingError is for a path that is not there, or a glob that matches nothing. It is not for an unfinished write.
type missingError struct{ error }

func (e missingError) Unwrap() error { return e.error }

// excuse passes over a missing input if the reader allows that.
func (l *lister) excuse(written string, err error) error {
	if !l.allowMissing || !errors.As(err, new(missingError)) {
		return err
	}
	l.missing = append(l.missing, written)
	return nil
}

// absence is what a reader that has been resolved found missing.
type absence struct {
	first string
	all   bool // it has no file
}

// mustNotReplaceWithNothing keeps a late or misspelt input from emptying a table. It refuses a write that has a missing
// input behind it, and has either made no record, or had no other source from which to make one.
func mustNotReplaceWithNothing(r *graph.Resolver, target commit.Target, drafts [][]byte) error {
	var reader *graph.Node
	var missing string
	hasOther := false
	for _, n := range r.Lineage() {
		var lacks *absence
		if source, reads := n.Shared.(fileRecords); reads {
			lacks = source.absence.Load()
		}
		if lacks != nil {
			reader, missing = n, lacks.first
		}
		hasOther = hasOther || n.IsOrigin() && (lacks == nil || !lacks.all)
	}
	hasRecords := func(result []byte) bool {
		return slices.ContainsFunc(graph.Decode[[]commit.Drafted](result), func(d commit.Drafted) bool { return d.Records > 0 })
	}
	if reader == nil || hasOther && slices.ContainsFunc(drafts, hasRecords) || target.Mode == commit.ReplaceFolders && !slices.ContainsFunc(drafts, hasRecords) {
		return nil
	}
	entries, _, err := target.Entries(r.Survey)
	if err != nil || len(entries) == 0 {
		return err
	}
	return fmt.Errorf("%s is not replaced, since the input %s of %s is missing, and the write has nothing else; "+
		"run the job again once that is there, or remove the folder if it is meant to be empty", target.Path(r.App), missing, reader)
}
