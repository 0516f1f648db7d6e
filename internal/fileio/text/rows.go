package text

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/fileio"
	"github.com/wick/wick/internal/fileio/column"
)

// RejectsOption is the key of files.Rejects.
const RejectsOption engine.OptionKey[string] = "Rejects"

// rejectedCounter counts the rows that are set aside.
const rejectedCounter = "rejected"

// Rows is a format whose rows can be bad.
type Rows[T any] struct {
	Config Config
	// Parse emits the records of a split, whose lines it is given. It passes each bad row to bad, and stops
	// if that returns an error.
	Parse func(t *engine.Task, s fileio.Split, lines *Lines, emit func(T), bad func(BadRow) error) error
	// Quoting is nil if each line is a row.
	Quoting func(*engine.Task, fileio.File) (Quoting, error)
}

// BadRow is a row that makes no record.
type BadRow struct {
	Nth           int64 // its first line, counted in its split
	Text          string
	Column, Value string // if the fault is in one column
	// Err ends a sentence that starts with the value, or else with "the row".
	Err error
}

// reject is a bad row as it is stored. files.Reject reads it, and fields may only be added.
type reject struct {
	Path   string `json:"path"`
	Line   int64  `json:"line"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Text   string `json:"text"`
}

// maxShown bounds the characters of a value in a message.
const maxShown = 100

func (b BadRow) reason() string {
	subject, text := "", b.Value
	if b.Column == "" {
		subject, text = "the row ", b.Text
	}
	shown := fmt.Sprintf("%.*q", maxShown, text)
	if utf8.RuneCountInString(text) > maxShown {
		shown += "…"
	}
	return subject + shown + " " + b.Err.Error()
}

func (b BadRow) isAmbiguous() bool { return errors.As(b.Err, new(column.Ambiguous)) }

func (b BadRow) failure(lines *Lines) error {
	line, err := lines.Number(b.Nth)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s, line %d", lines.file.Path, line)
	if b.Column != "" {
		message += fmt.Sprintf(", column %q", b.Column)
	}
	if message += ": " + b.reason(); !b.isAmbiguous() {
		message += "; to set such rows aside, add files.Rejects"
	}
	return engine.Final(errors.New(message))
}

var errUndecoded = errors.New("has U+FFFD, which stands for bytes that are not valid in the file's encoding: " +
	"the file is damaged, or needs another files.Encoding")

// Undecoded is the Err of a row in which the decoder of an encoding other than UTF-8 left its sign of damage.
func (l *Lines) Undecoded(row string) error {
	if l.stream.decoded && strings.Contains(row, "\ufffd") {
		return errUndecoded
	}
	return nil
}

// NotUTF8 is the Err of a row that is not UTF-8. Unless the encoding was named, the file may well be in
// another, so the row is not simply bad.
func (c Config) NotUTF8() error {
	if c.Encoding != nil {
		return errors.New("is not UTF-8")
	}
	return column.Ambiguous(`is not UTF-8; name the file's encoding, as in files.Encoding("windows-1252"), ` +
		`or give files.Encoding("utf-8") if the row is damaged`)
}

// Reader makes the format's reader for n, and reads the option Rejects.
//
// With that option, a write of its own stores the bad rows before any record is read, and later passes
// only count them. So each is stored once, however often its partition is computed.
func (rows Rows[T]) Reader(n *engine.Node) fileio.Reader[T] {
	reader := fileio.Reader[T]{CanCut: rows.Config.CanCut}
	setAside := func(lines *Lines, row BadRow) error { return row.failure(lines) }
	quoting := rows.Quoting
	if dir, given := RejectsOption.Of(n); given {
		counter := n.Plan().Counter(rejectedCounter)
		setAside = func(*Lines, BadRow) error {
			counter.Add(1)
			return nil
		}
		reader.Prepare = rows.storeRejects(n, dir)
		if quoting == nil { // only for the line numbers
			quoting = func(*engine.Task, fileio.File) (Quoting, error) { return Quoting{}, nil }
		}
	}
	if quoting != nil {
		reader.Align = rows.Config.Aligner(n, quoting)
	}
	reader.Read = func(t *engine.Task, s fileio.Split, emit func(T)) error { return rows.read(t, s, emit, setAside) }
	return reader
}

func (rows Rows[T]) read(t *engine.Task, s fileio.Split, emit func(T), setAside func(*Lines, BadRow) error) error {
	lines, err := rows.Config.Lines(t, s)
	if err != nil {
		return err
	}
	defer lines.Close()
	counted := func(v T) {
		t.Check()
		t.Metrics.InputRecords++
		emit(v)
	}
	return rows.Parse(t, s, lines, counted, func(row BadRow) error {
		if row.isAmbiguous() {
			return row.failure(lines)
		}
		return setAside(lines, row)
	})
}

func (rows Rows[T]) storeRejects(n *engine.Node, dir string) func(*engine.Resolver, [][]fileio.Split) error {
	type work struct {
		Output     fileio.Output
		Partitions [][]fileio.Split
	}
	writer := Format[reject]{Suffix: ".jsonl", Append: func(buf []byte, r *reject) ([]byte, error) {
		line, err := json.Marshal(r)
		return append(buf, line...), err
	}}.Writer(fileio.Uncompressed)

	n.SideOutput = dir
	mode := fileio.Create
	if _, given := fileio.ReplaceOption.Of(n); given {
		mode = fileio.Replace
	}
	routine := fileio.AddRoutine(n, func(t *engine.Task, partition int, w work) []byte {
		return writer.WritePartition(t, n, w.Output, partition, func(emit func(reject)) {
			for _, s := range w.Partitions[partition] {
				fileio.Must(t, n, rows.read(t, s, func(T) {}, func(lines *Lines, row BadRow) error {
					line, err := lines.Number(row.Nth)
					emit(reject{Path: s.Path, Line: line, Column: row.Column, Value: legible(row.Value), Reason: row.reason(), Text: legible(row.Text)})
					return err
				}))
			}
		})
	})
	return func(r *engine.Resolver, partitions [][]fileio.Split) error {
		_, err := fileio.Commit(n, r, dir, mode, func(out fileio.Output) ([][]byte, error) {
			return r.RunTasks(len(partitions), engine.Job{Name: "set bad rows aside", Routine: routine, Arg: engine.Encode(work{out, partitions})})
		})
		if _, taken := errors.AsType[fileio.ExistsError](err); taken {
			return fmt.Errorf("%w on this reader, beside files.Rejects", err)
		}
		return err
	}
}

// legible spells each byte that is not UTF-8 as \xNN, since JSON cannot hold it.
func legible(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			b.WriteString(`\x` + strconv.FormatUint(uint64(text[0]), 16))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}
