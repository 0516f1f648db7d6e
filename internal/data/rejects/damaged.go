package rejects

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/s2"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// maxReason bounds the characters that say why a file is damaged.
const maxReason = 1000

// damage is a file that is set aside whole.
type damage struct{ Path, Reason string }

// screen is the reader's [fileio.Reader.Screen]. Damage may show only at a file's end, or in another task's split of it,
// and records cannot be taken back. So this takes a pass of its own.
func (a *aside) screen(r *graph.Resolver, partitions [][]fileio.Split) (damaged map[string]bool, _ error) {
	a.damaged, damaged = nil, map[string]bool{}
	if len(partitions) == 0 {
		return nil, nil
	}
	results, err := r.RunTasks(len(partitions), graph.Job{Name: "find damaged files", Routine: a.verify, Arg: graph.Encode(partitions)})
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		for _, d := range graph.Decode[[]damage](result) {
			if !damaged[d.Path] {
				damaged[d.Path], a.damaged = true, append(a.damaged, d)
			}
		}
	}
	a.files = countFiles(partitions)
	if err := errors.Join(a.mustBeFewFiles(), a.mustOutliveJob(r)); err != nil {
		return nil, graph.Final(a.Node.Wrap(err))
	}
	return damaged, nil
}

// verifyIn leaves any other fault in the input to the job that wants the records.
func (a *aside) verifyIn(t *graph.Task, i int, partitions [][]fileio.Split) []byte {
	var found []damage
	for _, s := range partitions[i] {
		var err error
		if t.Check(); a.format.Verify != nil {
			err = a.format.Verify(t, s)
		} else {
			_, err = a.format.Read(t, s, func(unsafe.Pointer) {}, func(Row) error { return nil })
		}
		if t.Check(); fileio.IsDamage(err) {
			found = append(found, damage{s.Path, fmt.Sprintf("%.*s", maxReason, legible(err.Error()))})
		} else if !graph.IsFinal(err) {
			fileio.Must(t, a.Node, err)
		}
	}
	return graph.Encode(found)
}

func (a *aside) shareOfFiles() string {
	return humanize.Comma(int64(len(a.damaged))) + " of " + humanize.Comma(int64(a.files)) + " files"
}

func (a *aside) mustBeFewFiles() error {
	if !IsTooMany(int64(len(a.damaged)), int64(a.files), a.share) {
		return nil
	}
	return fmt.Errorf("it rejected %s, and the largest share allowed is %v; the first: %s; "+
		"mend the pattern, or, if so many files really are damaged, raise files.MaxRejectShare", a.shareOfFiles(), a.share, a.damaged[0].Reason)
}

// mustOutliveJob refuses a job that replaces its own input, since the rejects hold only a damaged file's name.
func (a *aside) mustOutliveJob(r *graph.Resolver) error {
	known := storage.Places{}
	for _, n := range r.Survey.Nodes {
		if n.Output == nil || n.Ephemeral || !r.Survey.Pending(n) || !r.Survey.Before(a.Node, n) {
			continue
		}
		folder := known.Of(n.Output(r.App)).Subtree()
		if i := slices.IndexFunc(a.damaged, func(d damage) bool { return folder.Holds(known.Of(d.Path)) }); i >= 0 {
			return fmt.Errorf("%s; %s would remove it unread, so move it out of %s first", a.damaged[i].Reason, n, n.Output(r.App))
		}
	}
	return nil
}

// withDamage puts the damaged files before the bad rows.
func (a *aside) withDamage(parts [][]badSplit) [][]badSplit {
	if len(a.damaged) == 0 {
		return parts
	}
	files := make([]badSplit, len(a.damaged))
	for i, d := range a.damaged {
		files[i] = badSplit{Split: fileio.Split{File: fileio.File{Path: d.Path}}, Rejects: s2.Encode(nil, graph.Encode([]reject{{Reason: d.Reason}}))}
	}
	return append([][]badSplit{files}, parts...)
}

// countFiles takes partitions in which a file's splits are neighbours.
func countFiles(partitions [][]fileio.Split) (files int) {
	var path string
	for _, partition := range partitions {
		for _, s := range partition {
			if s.Path != path {
				path, files = s.Path, files+1
			}
		}
	}
	return files
}
