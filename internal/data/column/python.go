package column

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Notation says who wrote a nested cell. Nearly all cells mean the same either way, but in a list of strings
// DuckDB's None is a text and Python's a null, and Postgres's {'a'} has apostrophes where Python's has quotes.
type Notation uint8

// The notations. Both together are as good as none.
const (
	Python Notation = 1 << iota
	Database
)

const errWhichNotation Ambiguous = "means one thing to Python and another to DuckDB or Postgres; " +
	"say which wrote it with files.PythonLists() or files.DatabaseLists()"

const errElided Unfit = "stands for items that numpy has left out; export the column again after .map(list), or as Parquet"

// isPython goes by the option, or else by the rest of the cell, or else by the top of the file.
func (s *Style) isPython() (bool, error) {
	if s.Notation == 0 {
		s.Notation = NotationOf(s.cell)
	}
	if s.Notation == 0 && s.NotationShown != nil {
		s.Notation = s.NotationShown()
	}
	if s.Notation != Python && s.Notation != Database {
		s.Notation = Python | Database // so as not to look again
		return false, errWhichNotation
	}
	return s.Notation == Python, nil
}

// NotationOf returns those that a cell shows. Python puts all text in quotes, and DuckDB only what needs them.
func NotationOf(cell string) (shown Notation) {
	if isLoneSet(cell) {
		return 0
	}
	for cell = strings.TrimLeft(cell, punctuation); cell != ""; cell = strings.TrimLeft(cell, punctuation) {
		end := strings.IndexAny(cell, punctuation+"(")
		if end < 0 {
			end = len(cell)
		}
		if isQuoted(cell) {
			n := nesting{quote: cell[0]}
			for end = 1; end < len(cell) && n.quote != 0; {
				end, _ = n.pass(cell, end)
			}
		}
		end = min(end, len(cell))
		word, rest := cell[:end], cell[end:]
		switch {
		case strings.HasPrefix(rest, "("):
			if _, known := pythonCalls[strings.TrimPrefix(word, "np.")]; known {
				return shown | Python // whose arguments have bare words
			}
			rest = rest[1:]
		case strings.HasPrefix(rest, "="):
			shown |= Database
		case !isQuoted(word):
			if _, err := strconv.ParseFloat(word, 64); err != nil && !isPythonNull(word) && !slices.Contains([]string{"True", "False", "..."}, word) {
				shown |= Database
			}
		case strings.HasPrefix(rest, ":"): // DuckDB puts every name in quotes
		case word[0] == '"' && strings.Contains(word, "'"), word[0] == '\'' && !duckDBQuotes(word):
			shown |= Python
		}
		cell = rest
	}
	return shown
}

const punctuation = itemSpaces + ",:=[]{})"

// duckDBQuotes reports whether DuckDB could have written a text in apostrophes just so.
func duckDBQuotes(word string) bool {
	text, ok := unquote(word)
	needs := text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, `"'(),:=[]{}`) || strings.TrimSpace(text) != text
	return !ok || needs && string(appendQuoted(nil, []byte(text))) == word
}

// isLoneSet reports whether a cell could be Python's set of one string, or an array of Postgres that has apostrophes.
func isLoneSet(cell string) bool {
	inside, _ := between(cell, "{}")
	_, whole := unquote(inside)
	return strings.HasPrefix(inside, "'") && whole && !strings.Contains(inside, " ")
}

func isPythonNull(word string) bool {
	return word == "None" || word == "nan" || word == "NaT" || word == "<NA>"
}

// pythonCalls are how Python shows values that have no literal. Each makes an item of a call's arguments, of
// which there is at least one, or returns "".
var pythonCalls = func() map[string]func(args []string) string {
	calls := map[string]func([]string) string{"datetime.date": dateOf, "datetime.datetime": dateOf, "datetime.timedelta": durationOf}
	for name := range strings.FieldsSeq("array Decimal UUID Timestamp Timedelta datetime64 str_ float16 float32 float64 " +
		"int8 int16 int32 int64 uint8 uint16 uint32 uint64") {
		calls[name] = func(args []string) string { return args[0] }
	}
	return calls
}()

// dateOf takes no zone but UTC, since the others are only named.
func dateOf(args []string) string {
	if zone, named := strings.CutPrefix(args[len(args)-1], "tzinfo="); named {
		if !slices.Contains([]string{"<UTC>", "datetime.timezone.utc", "zoneinfo.ZoneInfo(key='UTC')"}, zone) {
			return ""
		}
		args = args[:len(args)-1]
	}
	var parts [7]int
	for i, arg := range args {
		n, err := strconv.Atoi(arg)
		if err != nil || i == len(parts) {
			return ""
		}
		parts[i] = n
	}
	if len(args) == 3 {
		return fmt.Sprintf("'%04d-%02d-%02d'", parts[0], parts[1], parts[2])
	}
	return fmt.Sprintf("'%04d-%02d-%02dT%02d:%02d:%02d.%06dZ'", parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6])
}

// durationOf takes arguments such as days=-1 and seconds=30, of which only the first can be negative.
func durationOf(args []string) string {
	var words []string
	for _, arg := range args {
		unit, number, named := strings.Cut(arg, "=")
		if !named {
			return arg // the 0 of no time
		} else if !strings.HasPrefix(number, "-") {
			number = "+" + number
		}
		words = append(words, number, unit)
	}
	return "'" + strings.Join(words, " ") + "'"
}

// plainItem returns what Decimal('1.5'), array([1, 2], dtype=int32) or the like stands for. Other items stay as they are.
func plainItem(item string) string {
	switch {
	case item == "np.True_" || item == "np.False_":
		return item[len("np.") : len(item)-1]
	case item == "set()":
		return "[]"
	case !strings.HasSuffix(item, ")"):
		return item
	}
	open := max(strings.IndexByte(item, '('), 0)
	if call := pythonCalls[strings.TrimPrefix(item[:open], "np.")]; call != nil {
		if args, _ := splitItems(item[open:], "()"); len(args) > 0 {
			return cmp.Or(call(args), item)
		}
	}
	return item
}

// splitAsNumpy cuts the one item of a list that has no commas, if it is several with spaces between them. Bare
// text is never cut, since numpy has none, and DuckDB's may have spaces.
func splitAsNumpy(item string, isWord bool) []string {
	pieces, _ := splitAt(item, itemSpaces)
	isBare := func(piece string) bool {
		return !isQuoted(piece) && piece[0] != '[' && piece[0] != '{' && plainItem(piece) == piece && !isPythonNull(piece) && piece != "..."
	}
	if len(pieces) == 0 || !isWord && slices.ContainsFunc(pieces, isBare) {
		return []string{item}
	}
	return pieces
}
