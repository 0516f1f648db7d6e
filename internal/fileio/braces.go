package fileio

import "fmt"

// indexOutsideBraces returns the position of the first c in a glob that is not escaped, in a character
// class or between braces, or -1.
func indexOutsideBraces(glob string, c byte) int {
	depth, inClass := 0, false
	for i := 0; i < len(glob); i++ {
		switch b := glob[i]; {
		case b == '\\':
			i++
		case inClass:
			inClass = b != ']'
		case b == c && depth == 0:
			return i
		case b == '[':
			inClass = true
		case b == '{':
			depth++
		case b == '}' && depth > 0:
			depth--
		}
	}
	return -1
}

func splitOutsideBraces(list string) []string {
	var items []string
	for {
		comma := indexOutsideBraces(list, ',')
		if comma < 0 {
			return append(items, list)
		}
		items, list = append(items, list[:comma]), list[comma+1:]
	}
}

// expandBraces appends the globs without braces that a glob stands for. They can then be matched a
// folder at a time, even where an alternative has a slash.
func expandBraces(globs []string, glob string) ([]string, error) {
	open := indexOutsideBraces(glob, '{')
	length := indexOutsideBraces(glob[open+1:], '}')
	if open < 0 || length < 0 {
		if len(globs) == maxAlternatives {
			return nil, fmt.Errorf("its braces stand for more than %d patterns; use * for some of them", maxAlternatives)
		}
		return append(globs, glob), nil
	}
	for _, choice := range splitOutsideBraces(glob[open+1:][:length]) {
		var err error
		if globs, err = expandBraces(globs, glob[:open]+choice+glob[open+length+2:]); err != nil {
			return nil, err
		}
	}
	return globs, nil
}
