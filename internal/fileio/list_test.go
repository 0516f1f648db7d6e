package fileio

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// tree makes empty files, and returns their folder. A name that ends in a slash is an empty folder.
func tree(t *testing.T, names ...string) string {
	t.Helper()
	root := filepath.ToSlash(t.TempDir())
	for _, name := range names {
		dir, file := filepath.Split(root + "/" + name)
		err := os.MkdirAll(dir, 0o777)
		if err == nil && file != "" {
			err = os.WriteFile(dir+file, nil, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// listed returns the relative paths with spaces between, or the error.
func listed(t *testing.T, root, pattern string, recursive bool) string {
	files, err := List(t.Context(), root, pattern, recursive)
	if err != nil {
		return "error: " + strings.ReplaceAll(err.Error(), root+"/", "")
	}
	var paths []string
	for _, f := range files {
		paths = append(paths, strings.TrimPrefix(f.Path, root+"/"))
	}
	return strings.Join(paths, " ")
}

// RDD-26, RDD-27: lists, folders and globs find their files in order of name, hidden names are skipped,
// and what is missing is named.
func TestList(t *testing.T) {
	root := tree(t, "flat/b.txt", "flat/a.txt", "flat/c.log", "flat/_SUCCESS", "flat/.swap", "flat/_temporary/x.txt",
		"deep/top.txt", "deep/in/low.txt", "deep/in/in/lowest.txt", "keys/_k=1/p", "keys/_k=2/p", "odd/a,b[1].txt", "empty/")
	for pattern, want := range map[string]string{
		"flat":                     "flat/a.txt flat/b.txt flat/c.log",
		"./flat/":                  "flat/a.txt flat/b.txt flat/c.log",
		"fl?t":                     "flat/a.txt flat/b.txt flat/c.log",
		"flat/c.log,flat/*.txt":    "flat/c.log flat/a.txt flat/b.txt",
		"flat/a.txt,flat/a.txt":    "flat/a.txt flat/a.txt",
		"flat/[b-c].*":             "flat/b.txt flat/c.log",
		"flat/{b,a,a,z}.txt":       "flat/a.txt flat/b.txt",
		"{deep/in,flat}/{l*,{a}*}": "deep/in/low.txt flat/a.txt",
		"**/l*.txt":                "deep/in/in/lowest.txt deep/in/low.txt",
		"deep/**":                  "deep/in/in/lowest.txt deep/in/low.txt deep/top.txt",
		"deep/**/in/**/*":          "deep/in/in/lowest.txt deep/in/low.txt",
		"keys":                     "keys/_k=1/p keys/_k=2/p",
		"odd/a,b[1].txt":           "odd/a,b[1].txt",
		"empty":                    "",
		root + "/flat/a.*":         "flat/a.txt",
		"file://" + root + "/keys": "keys/_k=1/p keys/_k=2/p",
	} {
		if got := listed(t, root, pattern, false); got != want {
			t.Errorf("%s gave %q, not %q", pattern, got, want)
		}
	}
	for pattern, want := range map[string]string{
		"flat,gone":                  "input gone: file does not exist",
		"flat/a.txt/x":               "input flat/a.txt/x: file does not exist",
		"flat/*.csv":                 "input flat/*.csv matches nothing",
		"falt/*.txt":                 "there is no folder falt",
		"deep/**.csv":                "only between slashes",
		"s3:/bucket/key":             "has lost a slash",
		"flat/_*":                    "matches nothing",
		"flat/_SUCCESS":              "names that start with _ or . are never read",
		"flat/[a":                    "has no partner",
		"flat,":                      "an input path is empty",
		"deep":                       "input deep holds the folder in; add files.Recursive()",
		"gopher://x/y":               "no store for gopher://",
		strings.Repeat("{a,b}", 100): "more than 10000 patterns",
		strings.Repeat("{a}", 1001):  "over 1000 pairs of braces",
	} {
		if got := listed(t, root, pattern, false); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%s gave %q, not an error with %q", pattern, got, want)
		}
	}
	if got := listed(t, root, "deep/top"+strings.Repeat("{}", 1000)+".txt", false); got != "deep/top.txt" {
		t.Errorf("the most braces gave %.300q", got)
	}
	if got := listed(t, root, "deep", true); got != "deep/in/in/lowest.txt deep/in/low.txt deep/top.txt" {
		t.Errorf("recursion gave %q", got)
	}
}

func TestListFollowsLinks(t *testing.T) {
	root := tree(t, "real/a.txt", "linked/", "loop/a.txt", "broken/a.txt")
	for link, target := range map[string]string{"linked/dir": "../real", "linked/b.txt": "../real/a.txt", "loop/back": ".", "broken/b.log": "gone"} {
		if err := os.Symlink(target, root+"/"+link); err != nil {
			t.Skip("links cannot be made here:", err)
		}
	}
	for pattern, want := range map[string]string{
		"linked/**":     "linked/b.txt linked/dir/a.txt",
		"loop/**/*.txt": "more than 16 links, which probably form a loop",
		"broken":        "broken/b.log is a pipe, a device",
		"broken/*.txt":  "broken/a.txt",
	} {
		if got := listed(t, root, pattern, false); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, not %q", pattern, got, want)
		}
	}
}
