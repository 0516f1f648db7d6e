package fileio

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

// maxForeseen bounds the files whose footers Explain reads.
const maxForeseen = 100

// Filters is a reader's filters, and what skipping by them needs of its format. The functions that take a task are
// called on the driver, with one that has only a context and memory, and by several actions at once.
type Filters struct {
	Tests filter.Set
	// CanSift says that Read applies them itself to a split that has Sift set, which spares it making the records that fail.
	CanSift bool
	// FromFolders sets a field in a zero record as the folders on a file's path would, if one is named after it.
	FromFolders func(f schema.Field, path string, record unsafe.Pointer) (found bool, err error)
	Origin      OriginFunc
	// Foresee, if set, says how much of a file the reader would skip.
	Foresee func(t *graph.Task, file File) (Skipping, error)
}

// OriginFunc says where the records of a file get a field, after which a folder above it is named.
type OriginFunc func(t *graph.Task, file File, f schema.Field, folder FolderValue) (Origin, error)

// Origin is where records get the value of a column.
type Origin uint8

// The origins.
const (
	InFile Origin = iota
	InFolder
	// InBoth is in the file, where the format's writer also leaves the columns of PartitionBy, and spelled alike.
	InBoth
)

// Skipping counts what files have, and what is skipped of that.
type Skipping struct{ Groups, SkippedGroups, Rows, SkippedRows int64 }

func driverTask(ctx context.Context, app *graph.Application) *graph.Task {
	return &graph.Task{Ctx: ctx, Memory: memory.NewBudget(app.TaskMemory, "")}
}

// sift puts the filters before emit, for the records of a split, or else marks the split for the format to apply them.
func (format Reader) sift(t *graph.Task, n *graph.Node, s *Split, emit func(unsafe.Pointer)) func(unsafe.Pointer) {
	tests, file := format.Filters.Tests, s.File
	// Where folders were skipped, even the rows that fail are checked against theirs.
	if s.Sift = format.Filters.CanSift && file.SkippedBy == 0; s.Sift || len(tests) == 0 {
		return emit
	}
	next := func(record unsafe.Pointer) {
		if tests.Passes(record) {
			emit(record)
		} else {
			t.Metrics.FilteredRecords++
		}
	}
	for i := range tests {
		if file.SkippedBy>>i&1 == 1 {
			next = format.mustGoByFolder(t, n, file.Path, &tests[i], next)
		}
	}
	return next
}

// mustGoByFolder fails the job at a record which shows that the [skipper] was wrong to trust the folders' names.
func (format Reader) mustGoByFolder(t *graph.Task, n *graph.Node, path string, test *filter.Test, emit func(unsafe.Pointer)) func(unsafe.Pointer) {
	model := reflect.New(format.Record).UnsafePointer()
	if found, err := format.Filters.FromFolders(test.Field, path, model); !found || err != nil {
		return emit
	}
	differing := test.Differing(model)
	return func(record unsafe.Pointer) {
		if record != nil {
			if value, differs := differing(record); differs {
				Must(t, n, graph.Final(fmt.Errorf("%s has a row whose column %q is %.100s, unlike its folder, so the folders that were skipped by "+
					"that column may hold rows that pass; test the column with Filter instead, or rename the folders", path, test.Field.Name, value)))
			}
		}
		emit(record)
	}
}

// foresee returns what Explain says of the parts of the files that would be skipped, or nil if the format skips none.
func (f Filters) foresee(app *graph.Application, files []File) func(context.Context) string {
	if f.Foresee == nil || len(f.Tests) == 0 || len(files) == 0 {
		return nil
	}
	sample, all := slices.Clone(files[:min(len(files), maxForeseen)]), len(files)
	return func(ctx context.Context) string {
		var sum Skipping
		for _, file := range sample {
			s, err := f.Foresee(driverTask(ctx, app), file)
			if err != nil {
				return "" // an action will report it
			}
			sum = Skipping{sum.Groups + s.Groups, sum.SkippedGroups + s.SkippedGroups, sum.Rows + s.Rows, sum.SkippedRows + s.SkippedRows}
		}
		text := fmt.Sprintf("skips %d of %s and %s of %s rows", sum.SkippedGroups, english.Plural(int(sum.Groups), "row group", ""),
			humanize.Comma(sum.SkippedRows), humanize.Comma(sum.Rows))
		if all > len(sample) {
			text += fmt.Sprintf(" in the first %d of %d files", len(sample), all)
		}
		return text
	}
}
