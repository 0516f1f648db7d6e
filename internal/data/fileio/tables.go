package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/storage"
)

// tableFormat is one whose folder keeps the files of removed rows and failed writes, beside a log that says which count.
type tableFormat struct {
	name, log string
	// The log has a file that starts with prefix and matches proof.
	prefix string
	proof  *regexp.Regexp
	// data, if set, is the folder that has the rows.
	data string
}

var tableFormats = []tableFormat{
	{name: "a Delta", log: "_delta_log", prefix: "0", proof: regexp.MustCompile(`^\d{20}\.`)},
	{name: "a Hudi", log: ".hoodie", prefix: "hoodie.properties", proof: regexp.MustCompile(`^hoodie\.properties`)},
	{name: "an Iceberg", log: "metadata", proof: regexp.MustCompile(`^(v\d+|\d+-[-0-9a-f]{36})(\.gz)?\.metadata\.json(\.gz)?$`), data: "data"},
}

// tableLog is where a format's log would be.
type tableLog struct{ dir, log string }

// noteLogs takes a whole listing, after which a folder that has no log needs no asking.
func (l *lister) noteLogs(dir string, entries []storage.Entry) {
	for _, e := range entries {
		if e.Kind == storage.Folder && slices.ContainsFunc(tableFormats, func(f tableFormat) bool { return f.log == e.Name }) {
			l.logs[tableLog{dir, e.Name}] = true
		}
	}
}

// mayHoldTableRows goes by the name. Some writers give their Parquet files no suffix.
func mayHoldTableRows(file string) bool {
	return strings.HasSuffix(file, ".parquet") || path.Ext(file) == "" && !commit.IsPart(file)
}

// mustBeInNoTable refuses a folder or a glob that takes rows from a table. A file that is named by itself is read, since
// the name may come from the log. Of the folders that were not listed, only those above the first and the last file are
// asked about, so the cost does not grow with the input.
func (l *lister) mustBeInNoTable(f *find) error {
	if f.named {
		return nil
	}
	var first, last, dir string
	for _, file := range f.files {
		if !mayHoldTableRows(file.real) {
			continue
		}
		if last = max(last, file.real); first == "" || file.real < first {
			first = file.real
		}
		if parent := storage.Parent(file.real); parent != dir {
			dir = parent
			if err := l.mustBeUnderNoTable(f.store, file.real, false); err != nil {
				return err
			}
		}
	}
	if err := l.mustBeUnderNoTable(f.store, first, true); err != nil {
		return err
	}
	return l.mustBeUnderNoTable(f.store, last, true)
}

// mustBeUnderNoTable looks at the folders above a path. Unless ask is set, it keeps to those that were listed.
func (l *lister) mustBeUnderNoTable(store storage.Store, below string, ask bool) error {
	for dir := storage.Parent(below); dir != "" && !strings.HasSuffix(dir, ":/"); below, dir = dir, storage.Parent(dir) {
		_, listed := l.seen[dir]
		for _, format := range tableFormats {
			at, child := tableLog{dir, format.log}, path.Base(below)
			worthAsking := ask && !listed && (format.data == "" || child == format.data) && (storage.IsLocal(dir) || !isKeyFolder(dir))
			if child == format.log || l.cleared[at] || !l.logs[at] && !worthAsking {
				continue
			}
			if is, err := l.hasLog(store, dir, format); err != nil {
				return err
			} else if is {
				return fmt.Errorf("%s is %s table, whose folder also keeps removed rows, and Wick does not read the log that tells them apart; "+
					"export the table to plain Parquet, or name each of its current files", dir, format.name)
			}
			l.cleared[at] = true
		}
	}
	return nil
}

// hasLog takes S3 one request.
func (l *lister) hasLog(store storage.Store, dir string, format tableFormat) (_ bool, err error) {
	var entries []storage.Entry
	if searcher, ok := store.(storage.Searcher); ok {
		entries, err = searcher.Search(l.ctx, storage.Join(dir, format.log), format.prefix, false)
	} else {
		entries, err = store.List(l.ctx, storage.Join(dir, format.log))
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) { // a reader need have no right to the folders above its own
		return false, nil
	}
	return slices.ContainsFunc(entries, func(e storage.Entry) bool { return format.proof.MatchString(e.Name) }), err
}
