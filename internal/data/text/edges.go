package text

import (
	"math"
	"slices"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// Quoting says how a file's rows run over several lines. The zero value is a row on each line.
type Quoting struct {
	// HeaderLines come before the first row, and may hold anything.
	HeaderLines int64
	// EndsInQuotes reports whether the row goes on after a line, given whether it began before it.
	EndsInQuotes func(line string, startsInQuotes bool) bool
	// StartsAnew reports whether a line starts a row even if the line before it ends in quotes.
	StartsAnew func(line string) bool
	// IsStill is a quick test that no line of a text opens or closes quotes. The text is cut anywhere, and
	// false is always a safe answer.
	IsStill func(text []byte) bool
	// IsRow reports whether a line has the shape of a whole row, which prose is unlikely to have.
	IsRow func(line string) bool
}

// cutter moves the edges of a split to those of rows. A row belongs to the split in which its first line starts.
//
// Nothing in the middle of a file says whether a line starts a row or lies inside quotes. But those are the only
// two cases, so a task follows both through the lines just before an edge. Nearly any quoted cell brings them to
// agree, and that is proof.
//
// Without such a cell, the proof lies further back, in bytes that another task is about to read. If the lines look
// like rows, the task guesses that they are (see [graph.Task.Suppose]), and goes on. Meanwhile each task tells the
// driver's [atlas] where it has met no quotes. To confirm a guess, a task reads only what the atlas lacks. So
// none ever waits for another.
type cutter struct {
	config    Config // without an encoding, so that positions in the text are those in the file
	quotingOf func(*graph.Task, fileio.File) (Quoting, error)
	atlas     graph.ListenerID
	last      *cutFile // that this slot has read
}

// cutFile is a file that has more than one split.
type cutFile struct {
	*cutter
	fileio.File
	Quoting
	firstRow int64 // the position after the header
	tile     int64 // the size of its tiles
}

// newCutter takes a nil quotingOf if each line is a row.
func newCutter(n *graph.Node, config Config, quotingOf func(*graph.Task, fileio.File) (Quoting, error)) *cutter {
	return &cutter{config: Config{MaxRecord: config.MaxRecord}, quotingOf: quotingOf, atlas: n.AddListener(atlas{}.hear)}
}

// open returns the split, with its edges moved if rows may run over lines, and its lines, which may be nil if it has none.
func (c *cutter) open(t *graph.Task, config Config, s fileio.Split) (_ fileio.Split, lines *Lines, err error) {
	var watcher *watcher
	if c.quotingOf != nil && !s.IsWhole() && s.Line == 0 {
		if s, watcher, err = c.align(t, s); err != nil || s.Start == s.End {
			return s, nil, err
		}
	}
	if lines, err = config.Lines(t, s); err == nil && watcher != nil {
		lines.stream.raw.watch = watcher.see
		watcher.at = s.End - lines.stream.raw.left
		watcher.restart()
		watcher.see(nil)
	}
	return s, lines, err
}

// align returns a watcher if the end is a guess.
func (c *cutter) align(t *graph.Task, s fileio.Split) (_ fileio.Split, _ *watcher, err error) {
	file, err := s.Open(t.Ctx)
	if err != nil {
		return s, nil, err
	}
	limit := int64(t.Memory.RecordLimit(c.config.MaxRecord).Bytes)
	s.Start, s.End, err = edges(t, file, s, int(limit))
	file.Close()
	if s.Line = fileio.Unnumbered; err != nil || s.Start == s.End {
		return s, nil, err
	}
	f, err := c.file(t, s.File)
	if err != nil || f.EndsInQuotes == nil {
		return s, nil, err
	}
	// A row that is longer than this fails its task, even if each CRLF in it counts as one byte.
	reach := 2*limit + 2*longestMark
	var guess func() error
	if s.Start > 0 {
		if s.Start, guess, err = f.nextRow(t, s.Start, s.End, reach); guess != nil {
			t.Suppose(guess)
		}
		if err != nil || s.Start >= s.End {
			s.Start = s.End
			return s, nil, err
		}
	}
	if s.End, guess, err = f.nextRow(t, s.End, s.End+reach, reach); guess == nil {
		return s, nil, err
	}
	return s, &watcher{file: f, task: t, end: s.End, guess: guess, stride: max((s.End-s.Start)/watcherNotes/f.tile, 1)}, nil
}

func (c *cutter) file(t *graph.Task, file fileio.File) (_ *cutFile, err error) {
	if c.last != nil && c.last.Path == file.Path {
		return c.last, nil
	}
	f := &cutFile{cutter: c, File: file, tile: min(max(file.Size/usualTiles, minTile), maxTile)}
	if f.Quoting, err = c.quotingOf(t, file); err != nil {
		return nil, err
	}
	if f.HeaderLines > 0 {
		err = f.scan(t, fileio.Split{End: f.Size}, func(_, next int64, _ string, nth int64) bool {
			f.firstRow = next
			return nth < f.HeaderLines
		})
	}
	if err == nil {
		c.last = f
	}
	return f, err
}

// nextRow returns where the first row starts from the line at from on, or a position at or past limit. If that is
// a guess, it also returns the function that confirms it.
func (f *cutFile) nextRow(t *graph.Task, from, limit, reach int64) (at int64, guess func() error, err error) {
	if from <= f.firstRow || from == f.Size {
		return max(from, f.firstRow), nil, nil
	}
	back, err := f.lookBack(t, from, reach)
	if err != nil {
		return 0, nil, err
	}
	if !back.isSure() && back.looksLikeRows && !t.Certain {
		return from, back.confirmOutside, nil
	}
	if inQuotes, err := back.inQuotes(); !inQuotes {
		return from, nil, err
	}
	at = f.Size
	err = f.scan(t, fileio.Split{Start: from, End: f.Size, Line: fileio.Unnumbered}, func(start, next int64, line string, _ int64) bool {
		switch {
		case f.StartsAnew(line):
			at = start
		case next < limit && f.EndsInQuotes(line, true):
			return true
		default:
			at = next
		}
		return false
	})
	return at, nil, err
}

// scan passes on the lines of a run of the file, with their positions, until each returns false. It leaves the
// task alone, which may have failed already.
func (f *cutFile) scan(t *graph.Task, run fileio.Split, each func(at, next int64, line string, nth int64) bool) error {
	if err := t.Ctx.Err(); err != nil {
		return err
	}
	aside := &graph.Task{Ctx: t.Ctx, Memory: t.Memory}
	run.File = f.File
	lines, err := f.config.Lines(aside, run)
	if err != nil {
		return err
	}
	defer lines.Close()
	lines.nextSize = min(lines.nextSize, probeSize) // it may need only a line or two
	for at := lines.offset(); ; at = lines.offset() {
		if line, ok := lines.Next(); !ok || !each(at, lines.offset(), line, lines.Count()) {
			t.Metrics.InputBytes += aside.Metrics.InputBytes
			return lines.Err()
		}
	}
}

// aligner returns a [fileio.Reader.Align]. It runs a job over the files that were cut.
func (c *cutter) aligner(n *graph.Node) func(*graph.Resolver, []fileio.Split) ([]fileio.Split, error) {
	type extent struct{ Start, End, Lines int64 }
	routine := fileio.AddRoutine(n, func(t *graph.Task, i int, cut []fileio.Split) []byte {
		_, lines, err := c.open(t, c.config, cut[i])
		if fileio.Must(t, n, err); lines == nil {
			return graph.Encode(extent{Start: cut[i].End, End: cut[i].End})
		}
		defer lines.Close()
		lines.Skip(math.MaxInt64)
		fileio.Must(t, n, lines.Err())
		return graph.Encode(extent{Start: lines.start, End: lines.offset(), Lines: lines.Count()})
	})
	return func(r *graph.Resolver, splits []fileio.Split) (aligned []fileio.Split, err error) {
		cut := slices.DeleteFunc(slices.Clone(splits), fileio.Split.IsWhole)
		var results [][]byte
		if len(cut) > 0 {
			if results, err = r.RunTasks(len(cut), graph.Job{Name: "find rows", Routine: routine, Arg: graph.Encode(cut)}); err != nil {
				return nil, err
			}
		}
		var before int64
		for _, s := range splits {
			if s.Start == 0 {
				before = 0
			}
			if s.Line = before + 1; !s.IsWhole() {
				found := graph.Decode[extent](results[0])
				s.Start, s.End, before, results = found.Start, found.End, before+found.Lines, results[1:]
			}
			aligned = append(aligned, s)
		}
		return aligned, nil
	}
}
