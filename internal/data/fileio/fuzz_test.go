package fileio

import (
	"slices"
	"strings"
	"testing"
)

func FuzzBracesExpandToGlobsWithoutThem(f *testing.F) {
	f.Add(`a{b,c{d,}}/[{,]\{{e/f,g}`)
	f.Fuzz(func(t *testing.T, glob string) {
		if strings.Count(glob, "{") > maxBraces {
			return
		}
		if items := splitOutsideBraces(glob); strings.Join(items, ",") != glob {
			t.Fatalf("%q has the items %q", glob, items)
		}
		globs, err := expandBraces(nil, glob)
		if err == nil && (len(globs) == 0 || len(globs) > maxAlternatives) {
			t.Fatalf("%q has %d alternatives", glob, len(globs))
		}
		for _, plain := range globs {
			if again, err := expandBraces(nil, plain); err != nil || !slices.Equal(again, []string{plain}) {
				t.Fatalf("%q gave %q, and that %q (%v)", glob, plain, again, err)
			}
		}
	})
}

func FuzzFolderNamesKeepTheirValues(f *testing.F) {
	f.Add("a=b", "../100%")
	f.Add("å r", "é\xc3\uffff")
	f.Fuzz(func(t *testing.T, key, value string) {
		name := string(appendEscaped(append(appendEscaped(nil, key, true), '='), value, false))
		if got := FolderValues(name + "/file"); key != "" && (len(got) != 1 || got[0].Key != key || got[0].Value != value) {
			t.Fatalf("%q=%q was read as %+v", key, value, got)
		}
	})
}
