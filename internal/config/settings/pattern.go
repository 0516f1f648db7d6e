package settings

import (
	"regexp"
	"sync"
)

// pattern compiles on first use, since an application starts a dozen processes and most need none of these.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
