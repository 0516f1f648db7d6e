package column

import "strings"

// cutBounds drops the [0:2]= that Postgres puts before an array whose first index is not 1.
func cutBounds(text string) string {
	if end := len(text) - len(strings.TrimLeft(text, "[]:-0123456789")); end > 0 && strings.HasPrefix(text[end:], "={") {
		return text[end+1:]
	}
	return text
}

// splitArray cuts what is between the braces of a Postgres array, in which an apostrophe and a square bracket are text.
// spaced reports a space outside double quotes, which Postgres reads but never writes.
func splitArray(text string) (items []string, spaced, ok bool) {
	inQuotes, depth, start := false, 0, 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inQuotes = !inQuotes
		case inQuotes:
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ' ':
			spaced = true
		case c == ',' && depth == 0:
			items, start = append(items, strings.Trim(text[start:i], itemSpaces)), i+1
		}
	}
	if text != "" {
		items = append(items, strings.Trim(text[start:], itemSpaces))
	}
	return items, spaced, !inQuotes && depth == 0
}

// arrayElement reads an item of such an array. A backslash makes any character stand for itself.
func arrayElement(item string) (e element, err error) {
	inside, quoted := strings.CutPrefix(item, `"`)
	switch {
	case strings.HasPrefix(item, "{"):
		return element{text: item}, nil
	case item == "":
		return e, errQuoting
	case !strings.ContainsAny(item, `"\`):
		return element{text: item, null: strings.EqualFold(item, "NULL")}, nil
	}
	plain := make([]byte, 0, len(inside))
	for i := 0; i < len(inside); i++ {
		switch last := i == len(inside)-1; {
		case inside[i] == '"' && quoted && last:
			return element{text: string(plain), quoted: true}, nil
		case inside[i] == '"', inside[i] == '\\' && last:
			return e, errQuoting
		case inside[i] == '\\':
			i++
		}
		plain = append(plain, inside[i])
	}
	if quoted {
		return e, errQuoting
	}
	return element{text: string(plain)}, nil
}
