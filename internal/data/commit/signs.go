package commit

import (
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/wick/wick/internal/data/storage"
)

// partName matches the names that a write gives. Its first group is the [Output.Tag].
var partName = regexp.MustCompile(`^part-\d+(-[a-z2-7]{12})?(\.|$)`)

// IsPart reports whether a file is named as a write's parts are.
func IsPart(file string) bool { return partName.MatchString(path.Base(file)) }

// IsUntaggedPart reports whether a file is named as a resumable write's parts are.
func IsUntaggedPart(file string) bool {
	match := partName.FindStringSubmatch(path.Base(file))
	return match != nil && match[1] == ""
}

// IsHidden reports whether readers pass over an entry. Hadoop marks a folder on S3 with an empty name_$folder$.
func IsHidden(e storage.Entry) bool {
	return strings.HasPrefix(e.Name, ".") || strings.HasPrefix(e.Name, "_") && !IsKeyFolder(e) ||
		e.Kind == storage.Regular && e.Size == 0 && strings.HasSuffix(e.Name, "_$folder$")
}

// IsKeyFolder reports whether an entry is a key=value folder.
func IsKeyFolder(e storage.Entry) bool {
	return e.Kind == storage.Folder && strings.Index(e.Name, "=") > 0
}

// Signs is what a folder's listing shows of the writes to it.
type Signs struct{ Temporary, Manifest, Success, Data bool }

// SignsOf reads a folder's listing.
func SignsOf(entries []storage.Entry) (s Signs) {
	for _, e := range entries {
		s.Temporary = s.Temporary || e.Name == temporaryName
		s.Manifest = s.Manifest || e.Name == ManifestName
		s.Success = s.Success || e.Name == SuccessName
		s.Data = s.Data || !IsHidden(e)
	}
	return s
}

// Void returns the files of a folder that do not count, if it has a journal.
func Void(ctx context.Context, store storage.Store, dir string) (names []string, swapping bool, err error) {
	j, err := readJournal(ctx, store, dir)
	if j != nil {
		_, names = j.sets()
	}
	return names, j != nil, err
}
