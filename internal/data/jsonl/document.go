package jsonl

import (
	"fmt"
	"io"
	"strings"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// windowBytes is the least text in which a document looks for the end of a record.
	windowBytes = 16 << 10
	// maxNamed bounds the keys in an error.
	maxNamed = 10
)

// document finds the records of a file whose lines mean nothing. It has values one after another, each of which is a
// record, or a list of them, or an object that holds either under the keys of the option RecordsIn. Only one record is
// in memory at a time.
//
// Once quotes or brackets do not match, nothing says where the next record starts, so that is no bad row but the end.
type document struct {
	lines *text.Lines
	path  string
	keys  []string
	// opensLists says that a list holds records, and is not one.
	opensLists bool

	// within has an entry for each of the keys whose object is open.
	within []wrapper
	inList bool
	// needsComma says that an item of the innermost of those has been passed.
	needsComma bool

	// line is the one that has been reached, and start the one on which the latest value starts.
	line, start int64
	afterCR     bool
}

// wrapper is an object on the way to the records.
type wrapper struct {
	line  int64
	found bool
	// others are some of the keys that were not the one.
	others []string
}

// next returns the text of a record, or [io.EOF].
func (d *document) next() (string, error) {
	for {
		rest, err := d.skipSpace()
		nested, closing := d.inList || len(d.within) > 0, byte('}')
		if d.inList {
			closing = ']'
		}
		switch {
		case err != nil:
			return "", err
		case rest == "" && !nested:
			return "", io.EOF
		case rest == "":
			return "", d.cutShort(d.line, fmt.Sprintf("the file ends where %q should be", string(closing)))
		case !nested:
		case rest[0] == closing:
			if err := d.close(); err != nil {
				return "", err
			}
			continue
		case d.needsComma && rest[0] == ',':
			d.pass(rest[:1])
			d.needsComma = false
			continue
		case d.needsComma:
			return "", d.lost(errUnexpected(rest, fmt.Sprintf(`"," or %q`, string(closing))))
		}
		if d.needsComma = true; d.inList {
			return d.value()
		}
		if nested {
			if rest, err = d.member(); err != nil {
				return "", err
			} else if rest == "" {
				continue
			}
		}
		switch level := len(d.within); {
		case rest[0] == 'n' && level > 0 && strings.HasPrefix(rest, "null"):
			d.pass("null")
		case rest[0] == '{' && level < len(d.keys):
			d.within, d.needsComma = append(d.within, wrapper{line: d.line}), false
			d.pass("{")
		case level < len(d.keys):
			return "", d.refuse(d.line, fmt.Errorf("%w; files.RecordsIn is for records under that key", errUnexpected(rest, fmt.Sprintf("an object with the key %q", d.keys[level]))))
		case rest[0] == '[' && d.opensLists:
			d.inList, d.needsComma = true, false
			d.pass("[")
		default:
			return d.value()
		}
	}
}

// close passes the bracket that ends the list, or the innermost wrapper.
func (d *document) close() error {
	d.pass("]")
	if d.needsComma = true; d.inList {
		d.inList = false
		return nil
	}
	last := len(d.within) - 1
	w := d.within[last]
	if d.within = d.within[:last]; w.found {
		return nil
	}
	return d.refuse(w.line, fmt.Errorf("the object has no key %q, which files.RecordsIn names; it has %s", d.keys[last], quoteKeys(w.others)))
}

func quoteKeys(keys []string) string {
	var quoted []string
	for _, key := range keys[:min(len(keys), maxNamed)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", key))
	}
	switch {
	case len(keys) == 0:
		return "no keys"
	case len(keys) > maxNamed:
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// member passes a wrapper's key. If that leads to the records it returns the start of its value, and otherwise passes
// that too.
func (d *document) member() (rest string, err error) {
	quoted, err := d.value()
	if err != nil {
		return "", err
	}
	key, end := new(textBlock).read(quoted, 0)
	if quoted[0] != '"' || end == stopped {
		return "", d.lost(errUnexpected(quoted, "a key"))
	}
	if rest, err = d.skipSpace(); err != nil {
		return "", err
	} else if rest != "" && rest[0] != ':' {
		return "", d.lost(errUnexpected(rest, `":"`))
	}
	d.pass(rest[:min(len(rest), 1)])
	if rest, err = d.skipSpace(); err != nil {
		return "", err
	} else if rest == "" {
		return "", d.cutShort(d.line, "the file ends after a key")
	}
	w := &d.within[len(d.within)-1]
	if key == d.keys[len(d.within)-1] {
		w.found = true
		return rest, nil
	}
	if len(w.others) <= maxNamed {
		w.others = append(w.others, strings.Clone(key))
	}
	return "", d.skipValue()
}

// value cuts out the value that is next.
func (d *document) value() (string, error) {
	var f frame
	d.start = d.line
	for size, followed := windowBytes, 0; ; size *= 2 {
		size = min(size, d.lines.MaxRecord()+1)
		window, all, err := d.lines.Peek(size)
		if err != nil {
			return "", err
		}
		end := stopped
		if followed == 0 && window[0] == '{' { // which is quicker, but knows only what is valid
			end = skipValue(window, 0, 0)
		}
		if end == stopped {
			if end, err = f.follow(window[followed:]); end != stopped {
				end += followed
			} else if all && f.inWord {
				end = len(window)
			}
		}
		switch followed = len(window); {
		case err != nil:
			d.pass(window[:end])
			return "", d.lostWithin(err)
		case end > d.lines.MaxRecord(), end == stopped && len(window) > d.lines.MaxRecord():
			if err = d.lines.TooLong(d.start, "the record"); window[0] == '[' && !d.opensLists {
				err = fmt.Errorf("%w; if its items are the records, give files.RecordsIn()", err)
			}
			return "", err
		case end != stopped:
			d.pass(window[:end])
			return window[:end], nil
		case all:
			return "", d.neverEnds()
		}
	}
}

// skipValue passes the value that is next, however large.
func (d *document) skipValue() error {
	var f frame
	for d.start = d.line; ; {
		window, all, err := d.lines.Peek(windowBytes)
		if err != nil {
			return err
		}
		switch end, err := f.follow(window); {
		case err != nil:
			d.pass(window[:end])
			return d.lostWithin(err)
		case end != stopped:
			d.pass(window[:end])
			return nil
		case all:
			return d.neverEnds()
		}
		d.pass(window)
	}
}

// skipSpace returns some of the text that follows, or nothing at the end of the file.
func (d *document) skipSpace() (string, error) {
	const some = 64
	for {
		window, _, err := d.lines.Peek(some)
		// Files that were joined end to end keep their byte order marks.
		end := len(window) - len(strings.TrimPrefix(window, "\ufeff"))
		if end = skipSpace(window, end); end == 0 || err != nil {
			return window, err
		}
		d.pass(window[:end])
	}
}

// pass takes the text that is next, and counts its line endings.
func (d *document) pass(passed string) {
	if passed == "" {
		return
	}
	d.lines.Pass(len(passed))
	d.line += int64(strings.Count(passed, "\n"))
	if returns := strings.Count(passed, "\r"); returns > 0 {
		d.line += int64(returns - strings.Count(passed, "\r\n"))
	}
	if d.afterCR && passed[0] == '\n' {
		d.line--
	}
	d.afterCR = passed[len(passed)-1] == '\r'
}

func (d *document) neverEnds() error {
	if !d.inList && len(d.within) == 0 && d.lines.HasGrown() {
		return io.EOF // it was half written when the file was listed
	}
	return d.cutShort(d.start, "the value that starts here never ends")
}

func (d *document) cutShort(line int64, what string) error {
	if err := d.lines.Err(); err != nil {
		return err
	}
	return fileio.Damaged(fmt.Errorf("%s, line %d: %s; the file is cut short, or lacks a quote or a bracket", d.path, line, what))
}

func (d *document) lostWithin(err error) error {
	if d.start < d.line {
		err = fmt.Errorf("%w, in the value that starts on line %d", err, d.start)
	}
	return d.lost(err)
}

func (d *document) lost(err error) error {
	return fileio.Damaged(fmt.Errorf("%s, line %d: %w; mend the file, since the records after that cannot be told apart", d.path, d.line, err))
}

func (d *document) refuse(line int64, err error) error {
	return graph.Final(fmt.Errorf("%s, line %d: %w", d.path, line, err))
}
