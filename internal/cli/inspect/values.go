package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
)

// parser reads a text as the readers do. It returns nil for a null.
type parser[T any] func(text string, style column.Style) (*T, error)

func parserOf[T any]() parser[T] {
	type holder struct{ Value *T }
	record, _ := schema.Format{}.Of(reflect.TypeFor[holder]())
	c := &column.Of(record)[0]
	return func(text string, style column.Style) (*T, error) {
		var h holder
		err := c.Parse(reflect.ValueOf(&h).UnsafePointer(), text, true, &style, nil)
		return h.Value, err
	}
}

var parseBool, parseInt, parseUint, parseFloat, parseTime = parserOf[bool](), parserOf[int64](), parserOf[uint64](), parserOf[float64](), parserOf[time.Time]()

func isNull(text string) bool {
	v, err := parseBool(text, column.Style{})
	return v == nil && err == nil
}

func (parse parser[T]) takes(style column.Style, values ...string) bool {
	return !slices.ContainsFunc(values, func(text string) bool {
		_, err := parse(text, style)
		return err != nil
	})
}

// doubting is the style in which 1.234 is as ambiguous as 1,234.
var doubting = column.Style{DoubtsPoint: func() bool { return true }}

// choice is two options, of which a file may need one.
type choice[T any] struct {
	parse  parser[T]
	styles [2]column.Style
}

var (
	marks  = choice[float64]{parseFloat, [2]column.Style{{Decimal: '.'}, {Decimal: ','}}}
	orders = choice[time.Time]{parseTime, [2]column.Style{{Order: column.DayFirst}, {Order: column.MonthFirst}}}
)

// shown reports, for each option, whether a column proves it: the option reads every value, and one that
// needs no option cannot be read with the other. Such are 2,5 and 13/02/2024.
func (c choice[T]) shown(values []string) (shown [2]bool) {
	for i, style := range c.styles {
		shown[i] = c.parse.takes(style, values...) && slices.ContainsFunc(values, func(text string) bool {
			return !c.parse.takes(c.styles[1-i], text) && c.parse.takes(doubting, text)
		})
	}
	return shown
}

// spelling is how a file's numbers and times are read.
type spelling struct {
	// plain is the style with no option, and given the one with those that the file needs.
	plain, given column.Style
}

// settle gives the options that some column proves, and none disproves.
func (r *Report) settle(numbers, times [][]string, semicolons bool) spelling {
	var point, comma, dayFirst, monthFirst, needsPoint bool
	for _, values := range numbers {
		shown := marks.shown(values)
		point, comma = point || shown[0], comma || shown[1]
		needsPoint = needsPoint || shown[0] && (semicolons || strings.Contains(strings.Join(values, ""), ","))
	}
	for _, values := range times {
		shown := orders.shown(values)
		dayFirst, monthFirst = dayFirst || shown[0], monthFirst || shown[1]
	}
	var s spelling
	if comma || semicolons {
		s.plain, s.given = doubting, doubting
	}
	if comma && !point {
		s.given.Decimal = ','
		r.give(column.DecimalOption.With(','), "DecimalComma()")
	} else if needsPoint && !comma {
		s.given.Decimal = '.'
		r.give(column.DecimalOption.With('.'), "DecimalPoint()")
	}
	if dayFirst && !monthFirst {
		s.given.Order = column.DayFirst
		r.give(column.DateOrderOption.With(column.DayFirst), "DayFirst()")
	} else if monthFirst && !dayFirst {
		s.given.Order = column.MonthFirst
		r.give(column.DateOrderOption.With(column.MonthFirst), "MonthFirst()")
	}
	return s
}

// fits reports whether the values are all of the choice's type, and none is a guess. What another column proves
// is no proof for this one. If only an option is lacking, the note says so.
func (c choice[T]) fits(values []string, s spelling) (ok bool, note string) {
	if c.parse.takes(s.given, values...) && (c.parse.takes(s.plain, values...) || c.shown(values) != [2]bool{}) {
		return true, ""
	}
	for _, text := range values {
		if _, err := c.parse(text, s.plain); errors.As(err, new(column.Ambiguous)) {
			note = cmp.Or(note, fmt.Sprintf("%.40q %v", text, err))
		} else if err != nil {
			return false, ""
		}
	}
	return false, note
}

// ofCells finds the type of cells that are not null.
func (s spelling) ofCells(values []string) (leaf, string) {
	isNumber, note := marks.fits(values, s)
	if isNumber {
		return ofNumbers(values, s.given, stringLeaf)
	} else if note != "" {
		return stringLeaf, note
	}
	if areBools(values) {
		return boolLeaf, ""
	}
	if note := nearlyNumbers(values, s.given); note != "" {
		return stringLeaf, note
	}
	return s.ofTimes(values)
}

// nearlyNumbers points out the few values that keep a column from being one of numbers.
func nearlyNumbers(values []string, style column.Style) string {
	others := slices.DeleteFunc(slices.Clone(values), func(text string) bool { return parseFloat.takes(style, text) })
	if len(others) == 0 || len(others) > len(values)/10 {
		return ""
	}
	return fmt.Sprintf("%.40q is not a number, as most values are", others[0])
}

func (s spelling) ofTimes(values []string) (leaf, string) {
	isTime, note := orders.fits(values, s)
	if isTime && !slices.ContainsFunc(values, func(text string) bool { return isNull(text) || parseInt.takes(doubting, text) }) {
		return timeLeaf, ""
	}
	return stringLeaf, note
}

// areBools wants both values, or the very words: a column of "NO" or "F" is more likely one of codes.
func areBools(values []string) bool {
	seen, inWords := map[bool]bool{}, true
	for _, text := range values {
		v, err := parseBool(text, column.Style{})
		if err != nil {
			return false
		}
		seen[*v], inWords = true, inWords && strings.EqualFold(text, strconv.FormatBool(*v))
	}
	return inWords || len(seen) == 2
}

// ofNumbers returns the type that loses no digit of any value, which may be only asText.
func ofNumbers(values []string, style column.Style, asText leaf) (leaf, string) {
	whole := true
	for _, text := range values {
		if digits := strings.TrimLeft(text, "-(\u2212"); text[0] == '+' && len(text) > 7 && strings.Trim(text, "+ 0123456789") == "" ||
			len(digits) > 1 && digits[0] == '0' && isDigit(rune(digits[1])) {
			return asText, fmt.Sprintf("%.40q would lose its start as a number", text)
		}
		whole = whole && !strings.ContainsAny(strings.ToLower(text), "en"+string(cmp.Or(style.Decimal, column.DecimalMark(text), '.')))
	}
	switch {
	case whole && parseInt.takes(style, values...):
		return intLeaf, ""
	case whole && parseUint.takes(style, values...):
		return uintLeaf, ""
	case whole:
		return asText, "no integer type holds all its values"
	}
	for _, text := range values {
		if f, err := parseFloat(text, style); err != nil || !keepsDigits(*f, text) {
			return asText, fmt.Sprintf("%.40q does not fit a float64 exactly", text)
		}
	}
	return floatLeaf, ""
}

var timeWords = regexp.MustCompile(`(?i:time|date|epoch|created|updated|modified|(^|[^a-z])(at|ts)$)|[a-z](At|Ts)$`)

// epochNote shows the tag for numbers whose name and size are those of recent times. They may be something else, so
// the type stays.
func epochNote(name string, numbers []string) string {
	const year2001, year2100 = 1e9, 4.1e9
	for i, unit := range []string{"unix", "unixmilli", "unixmicro", "unixnano"} {
		if timeWords.MatchString(name) && !slices.ContainsFunc(numbers, func(text string) bool {
			f, _ := strconv.ParseFloat(text, 64)
			f /= math.Pow10(3 * i)
			return !(year2001 <= f && f < year2100)
		}) {
			return fmt.Sprintf("if it counts from 1970, make it a time.Time with the tag %s:%q", schema.OptionsTag, unit)
		}
	}
	return ""
}

// keepsDigits reports whether f prints as the text from which it was read, at its shortest or at that length.
func keepsDigits(f float64, text string) bool {
	digits := significant(text)
	return math.IsNaN(f) || math.IsInf(f, 0) || digits == significant(strconv.FormatFloat(f, 'e', -1, 64)) ||
		len(digits) <= 19 && digits == significant(strconv.FormatFloat(f, 'e', len(digits)-1, 64))
}

func significant(number string) string {
	number, _, _ = strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Join(strings.FieldsFunc(number, func(c rune) bool { return !isDigit(c) }), ""), "0")
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

// addFolders gives the record a field for each key=value folder that is not a column too. The types come from
// every file's path, and only from spellings that all formats read.
func (r *Report) addFolders() {
	if r.record.form != schema.Struct {
		return
	}
	var folders gathered[fileio.FolderValue]
	for _, f := range r.listed {
		met := map[string]bool{}
		values := slices.DeleteFunc(fileio.FolderValues(f.Path), func(v fileio.FolderValue) bool {
			key := schema.Fold(v.Key)
			defer func() { met[key] = true }()
			return met[key] // the innermost stands
		})
		for _, v := range slices.Backward(values) {
			folders.add(schema.Fold(v.Key), v)
		}
	}
	for _, key := range folders.names {
		values := folders.values[key]
		if slices.ContainsFunc(r.record.fields, func(f *field) bool { return schema.Fold(f.column) == key }) {
			continue
		}
		s, lacking := &shape{leaf: stringLeaf}, len(values) < len(r.listed)
		integers, dates, known := true, true, false
		for _, v := range values {
			if s.null = s.null || v.Null || lacking; !v.Null {
				n, _ := strconv.ParseInt(v.Value, 10, 64)
				_, err := time.Parse(time.DateOnly, v.Value)
				integers, dates, known = integers && strconv.FormatInt(n, 10) == v.Value, dates && err == nil, true
			}
		}
		if known && integers {
			s.leaf = intLeaf
		} else if known && dates {
			s.leaf = timeLeaf
		}
		r.record.fields = append(r.record.fields, &field{shape: s, column: values[0].Key, fromFolder: true, missingOK: lacking && r.format == csvFormat})
	}
}
