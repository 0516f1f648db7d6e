package csv

import (
	standard "encoding/csv"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/internal/testutil"
)

func FuzzRowsEndWhereTheSurveySaysAndHaveTheStandardCells(f *testing.F) {
	f.Add("a,\"b\"\"c\",\"d\ne\"", false)
	f.Add(` "a\"b" ,"say "hi" now",c"d`, true)
	f.Fuzz(func(t *testing.T, text string, backslash bool) {
		s := syntax{',', backslash}
		row, _, rest, _ := s.cutRow(text)
		cells, err := s.split(nil, row)
		inQuotes := false
		for more := row; more != ""; {
			var line string
			line, _, more = cutLine(more)
			inQuotes = s.endsInQuotes(line, inQuotes)
		}
		next, _, _ := cutLine(rest)
		if errors.Is(err, errOpenQuote) != inQuotes || inQuotes && rest != "" && !s.startsAnew(next) {
			t.Fatalf("%q: split says %v, and endsInQuotes %v", row, err, inQuotes)
		}

		want, standardErr := standard.NewReader(strings.NewReader(row)).Read()
		if standardErr != nil || backslash || strings.Contains(row, "\r") {
			return
		}
		if err != nil || !slices.EqualFunc(cells, want, func(c cell, text string) bool { return c.text == text }) {
			t.Fatalf("%q has the cells %+v (%v), not %q", row, cells, err, want)
		}
	})
}

func TestARowOfOnlyDelimitersIsRefusedInLittleMemory(t *testing.T) {
	row := strings.Repeat(",", 8<<20)
	testutil.Frugal(t, len(row), 5, func() {
		if _, err := (syntax{delimiter: ','}).split(nil, row); !errors.Is(err, errTooManyCells) {
			t.Errorf("got %v", err)
		}
	})
}
