package settings

import (
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/internal/base/spelling"
)

// lookalikes are settings of Spark's own that are spelled much like one of Wick's.
var lookalikes = []string{"spark.driver.port", "spark.executor.port", "spark.yarn.am.port", "spark.yarn.jars", "spark.executor.id", "spark.app.id"}

// suggest returns the setting that a mistyped key is near. The prefix is left out of the comparison,
// since it may be missing or be the mistake.
func suggest(written string) (meant string, found bool) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		names = append(names, strings.TrimPrefix(name, prefix))
	}
	_, rest, _ := strings.Cut(written, ".")
	if slices.Contains(lookalikes, written) {
		return "", false
	}
	for _, typed := range []string{written, rest} {
		if name, found := spelling.Nearest(typed, names); found {
			return prefix + name, true
		}
	}
	return "", false
}
