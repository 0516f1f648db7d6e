package jsonl

import (
	"context"
	"io"
	"strings"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

// RecordsInOption is the key of files.RecordsIn.
const RecordsInOption graph.OptionKey[[]string] = "RecordsIn"

// HeadBytes is how much of a file's text shows how its records are laid out. It is fixed, so that the driver, which
// cuts only files of lines, agrees with every task.
const HeadBytes = 1 << 20

// layout is what is known of how files hold their records.
type layout struct {
	config text.Config
	// keys are those of the option RecordsIn, and told says that it was given.
	keys []string
	told bool
	// opensLists says that a list at the top of a file holds records, and is not one.
	opensLists bool
}

func layoutOf(n *graph.Node, root *node) layout {
	l := layout{config: text.ConfigOf(n)}
	l.keys, l.told = RecordsInOption.Of(n)
	kind := root.content().kind
	l.opensLists = l.told || kind != sliceKind && kind != arrayKind && kind != anyKind && kind != ownJSONKind
	return l
}

// canCut is a [fileio.Reader.CanCut].
func (l *layout) canCut(ctx context.Context, f fileio.File) (bool, error) {
	if can, err := l.config.CanCut(ctx, f); !can || l.told {
		return false, err
	}
	t := &graph.Task{Ctx: ctx, Memory: memory.NewBudget(16*HeadBytes, "")}
	lines, err := l.config.Lines(t, fileio.Split{File: f, End: min(f.Size, 2*HeadBytes), Line: fileio.Unnumbered})
	if graph.IsFinal(err) {
		return false, nil // for its task to report
	} else if err != nil {
		return false, err
	}
	defer lines.Close()
	isDocument, err := l.isDocument(lines)
	return !isDocument, err
}

// isDocument looks at the top of a file, and no further than its first line if that is a record.
func (l *layout) isDocument(lines *text.Lines) (bool, error) {
	if l.told {
		return true, nil
	}
	for size := HeadBytes / 64; ; size *= 8 {
		head, all, err := lines.Peek(size)
		if err != nil {
			return false, err
		}
		head = trim(head)
		first := firstLine(head)
		ended, opens := all || len(first) < len(head), at(head, 0) == '[' && l.opensLists
		switch {
		case head != "" && head[0] != '{' && head[0] != '[', ended && !opens && isWhole(first):
			return false, nil
		case all || size == HeadBytes:
			return IsDocument(head, all, l.opensLists), nil
		}
	}
}

// IsDocument decides on a file whose first line is not simply a record. It may be the start of a [document], which
// may be damaged too, or a broken line among good ones. head starts with a bracket, and all says that it is the whole file.
func IsDocument(head string, all, opensLists bool) bool {
	first, end := firstLine(head), skipValue(head, 0, 0)
	if end > len(first) {
		return true
	}
	// In no document does a value fill a line and have no comma or bracket after it.
	var likeLines, likeDocument int
	var afterWhole bool
	for line := range strings.FieldsFuncSeq(head[len(first):], func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = trim(line); line == "" {
			continue
		}
		goesOn, whole := strings.IndexByte(",:]}", line[0]) >= 0, isWhole(line)
		if afterWhole && !goesOn {
			likeLines++
		}
		if goesOn || !whole && (line[0] == '"' || line[len(line)-1] == ',') {
			likeDocument++
		}
		afterWhole = whole && (!opensLists || line[0] != '[')
	}
	if afterWhole && all {
		likeLines++
	}
	switch {
	case likeLines+likeDocument > 0:
		return likeDocument > likeLines
	case opensLists && at(head, 0) == '[': // unless it is such as [INFO]
		item := skipSpace(head, 1)
		after := at(head, skipSpace(head, skipValue(head, item, 1)))
		return item == len(head) || head[item] == '{' || head[item] == ']' || after == ',' || after == ']'
	}
	return !all && first == head && len(firstObject(head)) < len(head)
}

// trim drops spaces, and the byte order mark that a file keeps when it is joined to the end of another.
func trim(line string) string { return strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) }

// First returns the value with which a text starts, which may not be valid, or all of the text if that shows no end to it.
func First(s string) string {
	if end := skipValue(s, 0, 0); end != stopped {
		return s[:end]
	}
	if end, err := new(frame).follow(s); end != stopped && err == nil {
		return s[:end]
	}
	return s
}

// firstObject returns an object that another follows at once, or else the whole text.
func firstObject(s string) string {
	if at(s, 0) == '{' {
		if first := First(s); at(trim(s[len(first):]), 0) == '{' {
			return first
		}
	}
	return s
}

// isWhole reports whether a line is a value, or a run of objects.
func isWhole(line string) bool {
	for line = trim(line); ; {
		end := skipValue(line, 0, 0)
		if end == stopped || end == len(line) {
			return end != stopped
		}
		isObject := line[0] == '{'
		if line = trim(line[end:]); !isObject || at(line, 0) != '{' {
			return false
		}
	}
}

// verify is a [text.Rows.Verify]. A document shows damage by its brackets, even if it is not compressed.
func (l *layout) verify(t *graph.Task, s fileio.Split) error {
	if !s.IsWhole() {
		return nil
	}
	lines, err := l.config.Lines(t, s)
	if err != nil {
		return err
	}
	c, err := l.open(s, lines)
	for err == nil && c.document != nil {
		_, err = c.document.next()
	}
	switch lines.Close(); {
	case err == io.EOF: //nolint:errorlint // a document ends with io.EOF itself
		return nil
	case err == nil, graph.IsFinal(err) && !fileio.IsDamage(err):
		return l.config.Verify(t, s)
	}
	return err
}

// cursor yields the texts of a split's records.
type cursor struct {
	document *document // nil if they are in lines
	// whole is the latest text as the file has it, and rest has objects of the same line that are still to come.
	whole, rest string
}

// open takes the lines of a split, from their start. A file that has been cut is one of lines.
func (l *layout) open(s fileio.Split, lines *text.Lines) (cursor, error) {
	if !s.IsWhole() {
		return cursor{}, nil
	}
	if is, err := l.isDocument(lines); !is {
		return cursor{}, err
	}
	return cursor{document: &document{lines: lines, path: s.Path, keys: l.keys, opensLists: l.opensLists, line: 1}}, nil
}

// next returns a text that is not blank, and has no space round it. When there is none, it returns [io.EOF].
func (c *cursor) next(lines *text.Lines) (value string, err error) {
	switch {
	case c.document != nil:
		c.whole, err = c.document.next()
		return c.whole, err
	case c.rest != "":
		c.whole = firstObject(c.rest)
		c.rest = trim(c.rest[len(c.whole):])
		return c.whole, nil
	}
	for ; value == ""; value = trim(c.whole) {
		var ok bool
		if c.whole, ok = lines.Next(); !ok {
			return "", lines.End()
		}
	}
	return value, nil
}

// takeApart reports whether the latest text is a run of objects, which then come again one by one. Few lines are, so
// it is asked only about one that made no record.
func (c *cursor) takeApart(value string) bool {
	if len(firstObject(value)) == len(value) {
		return false
	}
	c.rest = value
	return true
}

// nth returns the line of the split on which the latest text starts.
func (c *cursor) nth(lines *text.Lines) int64 {
	if c.document != nil {
		return c.document.start
	}
	return lines.Count()
}

// each passes on the texts of a file's records, which may not be valid, until visit has had enough.
func (l *layout) each(t *graph.Task, f fileio.File, visit func(value string) bool) error {
	s := fileio.Split{File: f, End: f.Size}
	lines, err := l.config.Lines(t, s)
	if err != nil {
		return err
	}
	defer lines.Close()
	c, err := l.open(s, lines)
	for err == nil {
		var value string
		if value, err = c.next(lines); err == nil && !c.takeApart(value) && !visit(value) {
			break
		}
	}
	if err == io.EOF { //nolint:errorlint // a cursor ends with io.EOF itself
		return nil
	}
	return err
}
