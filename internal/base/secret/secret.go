// Package secret keeps hidden values, such as those that `--env NAME` passed, out of the text that Wick records.
package secret

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/wick/wick/bus/wire"
)

// LeastBytes is the length from which a value is looked for in text. A shorter one, such as that of
// DEBUG=1, would be found everywhere.
const LeastBytes = 6

// Names returns the hidden variables of an application's.
func Names(env map[string]string) []string { return split(env[wire.HiddenEnv]) }

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// Mark adds a variable to the hidden ones of env.
func Mark(env map[string]string, name string) {
	if names := Names(env); !slices.Contains(names, name) {
		env[wire.HiddenEnv] = strings.Join(append(names, name), ",")
	}
}

// Hide replaces each hidden value of this process's variables by $NAME.
func Hide(text string) string { return own().Replace(text) }

var own = sync.OnceValue(func() *strings.Replacer { return formsOf(split(os.Getenv(wire.HiddenEnv)), os.Getenv).replacer() })

// leastCutBytes is below every bound to which an excerpt, or a line of one, is cut.
const leastCutBytes = 1000

// HideIn is [Hide] for the variables of env and for an excerpt, so it also hides what is left of a value
// where a long line was cut short, or where the excerpt's start was dropped.
func HideIn(env map[string]string, excerpt string) string {
	all := formsOf(Names(env), func(name string) string { return env[name] })
	if len(excerpt) < leastCutBytes {
		return all.replacer().Replace(excerpt)
	}
	lines := strings.Split(excerpt, "\n")
	var remains forms
	for _, f := range all {
		for i, line := range lines {
			for n := LeastBytes; n < len(f.text) && n <= len(line); n++ {
				if start := f.text[:n]; len(line) >= leastCutBytes && strings.HasSuffix(line, start) {
					remains = append(remains, form{start, f.name})
				}
				if end := f.text[len(f.text)-n:]; i == 0 && strings.HasPrefix(line, end) {
					remains = append(remains, form{end, f.name})
				}
			}
		}
	}
	return append(all, remains...).replacer().Replace(excerpt)
}

// form is one way in which the value of a variable may be written.
type form struct{ text, name string }

type forms []form

// formsOf gives each value as it is, as Go quotes it, as a URL escapes it, and line by line, since a panic
// indents its message and an excerpt drops lines.
func formsOf(names []string, valueOf func(string) string) (all forms) {
	for _, name := range names {
		value := valueOf(name)
		if len(value) < LeastBytes {
			continue
		}
		quoted := strconv.Quote(value)
		all = append(all, form{value, name}, form{quoted[1 : len(quoted)-1], name}, form{url.QueryEscape(value), name})
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= LeastBytes {
				all = append(all, form{line, name})
			}
		}
	}
	return all
}

func (all forms) replacer() *strings.Replacer {
	slices.SortStableFunc(all, func(a, b form) int { return cmp.Compare(len(b.text), len(a.text)) }) // one may hold another
	var pairs []string
	for _, f := range all {
		pairs = append(pairs, f.text, "$"+f.name)
	}
	return strings.NewReplacer(pairs...)
}
