package column

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

// literalForm tells the text of a [schema.Type.Literal] with a flag, {'Value': 1, 'Present': true}, from that of its
// value. Stored files have it. The zero value matches nothing.
type literalForm struct{ start, present, absent string }

func literalFormOf(t *schema.Type) literalForm {
	if t.Flagged == nil {
		return literalForm{}
	}
	value, flag := t.Literal.Fields[0].Name, t.Literal.Fields[1].Name
	return literalForm{fmt.Sprintf("{'%s': ", value), fmt.Sprintf(", '%s': true}", flag), fmt.Sprintf(", '%s': false}", flag)}
}

func (f *literalForm) isLiteral(text string) bool {
	return f.start != "" && strings.HasPrefix(text, f.start) && (strings.HasSuffix(text, f.present) || strings.HasSuffix(text, f.absent))
}

// flaggedFormat writes the literal form in place of a value that would itself be taken for one.
func flaggedFormat(t *schema.Type, value Format) Format {
	form, literal := literalFormOf(t), structFormat(t.Literal)
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		text, err := value(buf, p)
		if err == nil && len(text) > len(buf) && form.isLiteral(unsafe.String(&text[len(buf)], len(text)-len(buf))) {
			return literal(text[:len(buf)], p)
		}
		return text, err
	}
}

// wrappedTimeParser also takes the wrapper's own text, which stored files have whatever their TimeLayout.
func wrappedTimeParser(t *schema.Type, leaf Leaf) parseFunc {
	own := ownTextParser(t.Go)
	return func(dst unsafe.Pointer, text string, style *Style) error {
		err := leaf.Parse(dst, text, style)
		if err != nil && own(dst, text, style) == nil {
			return nil
		}
		return err
	}
}
