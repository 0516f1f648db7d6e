package text

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// inquestRows is how far a reader looks on from its first bad row.
	inquestRows = 1000
	// leastPattern is the fewest bad rows from which a part of a file says anything of the rest.
	leastPattern = 3
)

// inquest is what a reader without Rejects does about its first bad row. It looks at the rows that follow
// before it fails, to tell a bad row from a record type that does not fit: setting rows aside for that would
// lose good data.
type inquest struct {
	row   BadRow
	lines *Lines
	// before counts the split's records before the row. seen and alike count rows from it on.
	before, seen, alike int64
}

// see counts a row, and ends the split once there are enough.
func (q *inquest) see(alike bool) {
	if alike {
		q.alike++
	}
	if q.seen++; q.seen == inquestRows {
		q.lines.abandon()
	}
}

// abandon makes it look as if the split had no more lines.
func (l *Lines) abandon() {
	l.block, l.pos, l.ending, l.lf, l.cr, l.atEnd = "", 0, 0, -1, -1, true
}

func (q *inquest) verdict(wholeFile bool) error {
	rows := q.before + q.seen
	most := 2*q.alike > rows && (wholeFile || q.alike >= leastPattern)
	advice := "to set such rows aside, add files.Rejects"
	switch many := fmt.Sprintf("%d of the %d rows from there on fail", q.alike, q.seen); {
	case errors.As(q.row.Err, new(column.Unfit)):
		advice = ""
	case q.row.Swallowed > 0:
		advice = fmt.Sprintf("mend the file, since files.Rejects would set %d rows aside for this one", q.row.Rows())
	case (most || rejects.IsTooMany(q.alike, q.seen, rejects.DefaultShare)) && q.alike > 1 && q.row.Column != "":
		advice = many + " in this column, so give its field a type that fits them"
	case (most || rejects.IsTooMany(q.alike, q.seen, rejects.DefaultShare)) && q.alike > 1:
		advice = many + " as a whole, so check that the record type and the reader's options fit the file"
	case most:
		advice = "it is the file's only row, so check that the record type fits it"
	case isNumber(q.row.Value):
		advice = "if that is a good value, give its field a type that holds it"
	}
	return q.lines.failure(q.row, advice)
}

// isNumber says that the value is sound in itself, as 1.5 or 300 is, and only too much for its field.
func isNumber(value string) bool {
	f, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	return err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// failure ends the job because of the row. The advice may be empty.
func (l *Lines) failure(row BadRow, advice string) error {
	line, err := l.Number(row.Nth)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s, line %d%s", l.file.Path, line, row.Fault())
	if advice != "" {
		message += "; " + advice
	}
	return graph.Final(errors.New(message))
}
