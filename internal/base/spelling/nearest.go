// Package spelling finds the name that was meant.
package spelling

import (
	"slices"
	"strings"
)

// maxTyped bounds the work for a word that is no mere slip.
const maxTyped = 200

// Nearest returns the candidate that takes the fewest edits to reach, if that is at most one for every
// three letters and three in all. Failing that, it returns the shortest that contains what was typed.
// Case does not count, and the earlier of two equals wins.
func Nearest(typed string, candidates []string) (name string, found bool) {
	if len(typed) > maxTyped {
		return "", false
	}
	typed = strings.ToLower(typed)
	fewest := min(len(typed)/3, 3) + 1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		if max(len(typed)-len(lower), len(lower)-len(typed)) >= fewest {
			continue
		}
		if n := Edits(typed, lower); n < fewest {
			name, fewest = candidate, n
		}
	}
	if name != "" || len(typed) < 3 {
		return name, name != ""
	}
	for _, candidate := range candidates {
		if strings.Contains(strings.ToLower(candidate), typed) && (name == "" || len(candidate) < len(name)) {
			name = candidate
		}
	}
	return name, name != ""
}

// Edits counts the bytes to insert, delete, replace or swap with a neighbour, to turn a into b.
func Edits(a, b string) int {
	var older, old []int // the rows for the two prefixes of a before this one
	row := make([]int, len(b)+1)
	for i := range len(a) + 1 {
		for j := range row {
			if i == 0 || j == 0 {
				row[j] = i + j
				continue
			}
			if row[j] = min(old[j], row[j-1], old[j-1]) + 1; a[i-1] == b[j-1] {
				row[j] = min(row[j], old[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, old = old, slices.Clone(row)
	}
	return row[len(b)]
}
