package text

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wick/wick/internal/engine/graph"
)

// AllowDamageOption is the key of files.AllowDamagedText.
const AllowDamageOption graph.OptionKey[bool] = "AllowDamagedText"

var (
	errUndecoded = errors.New("has U+FFFD, which stands for bytes that are not valid in the file's encoding: " +
		"the file is damaged, or needs another files.Encoding")
	errOutOfStep = errors.New("has U+0A00, which is no character, but a line ending of UTF-16 with its bytes swapped: " +
		"the file has lost a byte, or needs another files.Encoding")
)

// damage returns the position of the first sign of it in the stream's text, and what that is. There is none in UTF-8,
// whose bytes pass unchanged.
func (s *Stream) damage(text string) (int, error) {
	if !s.decoded {
		return 0, nil
	}
	if at := strings.Index(text, "\ufffd"); at >= 0 {
		return at, errUndecoded
	} else if at = strings.Index(text, "\u0a00"); at >= 0 {
		return at, errOutOfStep
	}
	return 0, nil
}

// Undecoded is the Err of a row in which the decoder of an encoding other than UTF-8 left a sign of damage.
func (l *Lines) Undecoded(row string) error {
	if !l.stream.decoded {
		return nil
	}
	_, err := l.stream.damage(row)
	return err
}

// damageAdvice is for a reader that has no bad rows.
const damageAdvice = "; to read it as it is, give files.AllowDamagedText()"

const wideSignBytes = 16

// mustNotBeWide takes the top of a file whose bytes would pass unchanged. It refuses UTF-16 that has no byte order mark,
// by the zero beside each of its first characters.
func (c Config) mustNotBeWide(s *Stream, top string) error {
	const least = 6
	if top = top[:min(len(top), wideSignBytes)]; c.Encoding != nil || s.mark > 0 || len(top) < least {
		return nil
	}
	name, zero := "utf-16le", 1
	if top[0] == 0 {
		name, zero = "utf-16be", 0
	}
	for i := range len(top) {
		if (top[i] == 0) != (i%2 == zero) {
			return nil
		}
	}
	return graph.Final(fmt.Errorf(`%s has a zero beside each character, as UTF-16 with no byte order mark has; give files.Encoding(%q), or "utf-8" to keep the zeros`, s.raw.path, name))
}
