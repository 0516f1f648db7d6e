package column

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

// ErrMissing is for an empty text where a value is needed.
var ErrMissing = errors.New("is empty, which only a string, a pointer or a field tagged `wick:\"optional\"` can be")

// Parse sets the column in record, in which it is still zero. An empty text that was not quoted is a missing
// value. A pointer's target comes from slab, which serves this column alone. The error is the end of a
// sentence that starts with the text.
func (c *Column) Parse(record unsafe.Pointer, text string, quoted bool, style *Style, slab *Slab) error {
	p, dst := &c.parser, unsafe.Add(record, c.Offset)
	if c.Kind != Text && (text == "" || !isGraphic(text[0]) || !isGraphic(text[len(text)-1])) {
		if text = strings.TrimSpace(text); text == "" && !p.nullable {
			return ErrMissing
		}
	}
	switch {
	case !p.nullable && p.other == nil: // most columns, which are spared a call
		return p.leaf.Parse(dst, text, style)
	case p.nullable && c.Kind == Text && text == "" && !quoted, p.nullable && c.Kind != Text && IsNull(text):
		return nil
	case p.flagged != nil && p.isLiteral(text):
		return p.literal(dst, text, style)
	}
	return p.parse(dst, text, style, slab)
}

// IsNull reports whether a text that parses is a missing value. In a string that is not a pointer, that reads as "".
func (c *Column) IsNull(text string, quoted bool) bool {
	if c.Kind == Text {
		return text == "" && !quoted
	}
	return c.parser.nullable && IsNull(strings.TrimSpace(text))
}

func isGraphic(c byte) bool { return c-'!' <= '~'-'!' }

// IsNull reports whether a trimmed text is how programs write a missing value. In a column of text, those
// words are just text.
func IsNull(text string) bool {
	switch text {
	case "", "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "None", "NaT", "<NA>", `\N`:
		return true
	}
	return false
}

// parser sets values of one type.
type parser struct {
	nullable bool // a null leaves it zero
	// isText says that any word may be a value, and isWord that no value has a space.
	isText, isWord bool
	leaf           Leaf
	other          parseFunc    // if it is no leaf
	target         reflect.Type // nil unless it is a pointer
	// The rest is set if it has a flag.
	flagged *schema.Type
	literalForm
	literal parseFunc
}

type parseFunc func(dst unsafe.Pointer, text string, style *Style) error

func parserOf(t *schema.Type) parser {
	p := parser{nullable: t.Nullable || t.Optional, isText: t.Holds == schema.Text}
	if t.Pointer {
		p.target = t.Go
	} else if t.Flagged != nil {
		p.flagged, p.literalForm, p.literal = t, literalFormOf(t), structParser(t.Literal)
	}
	switch {
	case t.Holds == schema.Timestamp:
		p.leaf, p.isWord = Leaf{class: timeLeaf}.InEpoch(t.Epoch), t.Epoch != 0
		if t.Literal != nil && t.Literal.OwnText {
			p.other = wrappedTimeParser(t, p.leaf)
		}
	case t.OwnText:
		p.other = ownTextParser(t.Go)
	case t.Form == schema.List:
		p.other = listParser(t)
	case t.Form == schema.Map:
		p.other = mapParser(t)
	case t.Form == schema.Struct:
		p.other = structParser(t)
	default:
		p.leaf = LeafOf(t.Go)
		p.isWord = p.leaf.Kind() == Number || p.leaf.class == boolLeaf
	}
	return p
}

func (p *parser) parse(dst unsafe.Pointer, text string, style *Style, slab *Slab) error {
	if p.flagged != nil {
		*p.flagged.Flag(dst) = true
	}
	if p.target != nil {
		target := slab.Take(p.target, 1)
		*(*unsafe.Pointer)(dst), dst = target, target
	}
	if p.other != nil {
		return p.other(dst, text, style)
	}
	return p.leaf.Parse(dst, text, style)
}

func ownTextParser(t reflect.Type) parseFunc {
	return func(dst unsafe.Pointer, text string, _ *Style) error {
		if err := reflect.NewAt(t, dst).Interface().(schema.OwnText).UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("is not a %v: %w", t, err)
		}
		return nil
	}
}

// Leaf is a type of single values that Wick parses itself.
type Leaf struct {
	class leafClass
	kind  uint8 // its reflect.Kind
	bits  uint8 // of a number; or of an epoch, the digits that lie below a second
}

type leafClass uint8

const (
	stringLeaf leafClass = iota + 1
	signedLeaf
	unsignedLeaf
	floatLeaf
	timeLeaf
	epochLeaf
	boolLeaf
	durationLeaf
)

// LeafOf goes by the type's kind, whatever its methods. It returns the zero Leaf for a type that is none.
func LeafOf(t reflect.Type) Leaf {
	kind := uint8(t.Kind())
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return Leaf{class: timeLeaf}
	case t == reflect.TypeFor[time.Duration]():
		return Leaf{class: durationLeaf}
	case t.Kind() == reflect.String:
		return Leaf{class: stringLeaf}
	case t.Kind() == reflect.Bool:
		return Leaf{class: boolLeaf}
	case zero.CanInt():
		return Leaf{signedLeaf, kind, uint8(t.Bits())}
	case zero.CanUint():
		return Leaf{unsignedLeaf, kind, uint8(t.Bits())}
	case zero.CanFloat():
		return Leaf{floatLeaf, kind, uint8(t.Bits())}
	}
	return Leaf{}
}

// Kind returns the kind of a column of the leaf.
func (l Leaf) Kind() Kind {
	switch l.class {
	case stringLeaf:
		return Text
	case signedLeaf, unsignedLeaf, floatLeaf:
		return Number
	case timeLeaf, epochLeaf:
		return Time
	}
	return Other
}

// Parse sets the value at dst. The error is the end of a sentence that starts with the text.
func (l Leaf) Parse(dst unsafe.Pointer, text string, style *Style) (err error) {
	switch l.class {
	case stringLeaf:
		*(*string)(dst) = text
	case signedLeaf, unsignedLeaf:
		if err = l.parseInteger(dst, text, style); err != nil {
			return l.parseAmount(dst, text, style, err)
		}
	case floatLeaf:
		if err = l.parseFloat(dst, text, style); err != nil {
			return l.parseAmount(dst, text, style, err)
		}
	case timeLeaf:
		if *(*time.Time)(dst), err = parseTime(text, style); err != nil {
			return explainNumber(text, err)
		}
	case epochLeaf:
		*(*time.Time)(dst), err = parseEpoch(text, int(l.bits), style)
	case boolLeaf:
		*(*bool)(dst), err = parseBool(text)
	case durationLeaf:
		*(*time.Duration)(dst), err = parseDuration(text)
	}
	return err
}

var errNotBool = errors.New("is not true or false, yes or no, on or off, 1 or 0")

func parseBool(text string) (bool, error) {
	var word [len("false")]byte
	if len(text) > len(word) {
		return false, errNotBool
	}
	for i := range len(text) {
		word[i] = lower(text[i])
	}
	switch string(word[:len(text)]) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "0":
		return false, nil
	}
	return false, errNotBool
}

func lower(c byte) byte {
	if c-'A' <= 'Z'-'A' {
		return c + 'a' - 'A'
	}
	return c
}
