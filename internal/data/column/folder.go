package column

import (
	"bytes"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// folderStyle is fixed, so that the options for a file's cells do not change its folder's name.
var folderStyle = Style{Decimal: '.'}

// PartitionBy reads the option of that name, for a write of records whose columns are named by tag. It
// returns the folders, which are nil without the option, and the names of the columns that they hold.
func PartitionBy(n *graph.Node, tag string) (*fileio.Folders, []string) {
	asked, given := fileio.PartitionByOption.Of(n)
	if !given {
		return nil, nil
	}
	record, err := schema.Format{Tag: tag}.Of(n.Inputs[0].Record())
	var picked []schema.Field
	if err == nil {
		picked, err = record.Pick(asked)
	}
	if err == nil && len(asked) == 0 {
		err = fmt.Errorf("name at least one of the columns %q", Names(Of(record)))
	}
	if err != nil {
		n.Refuse(fmt.Errorf("PartitionBy: %w", err))
	}
	var keys []fileio.FolderKey
	var names []string
	for _, f := range picked {
		keys, names = append(keys, folderKey(f)), append(names, f.Name)
	}
	return fileio.NewFolders(n, keys), names
}

// folderKey spells a time as one even if files have it as a number, so that a day has one name in every format.
func folderKey(f schema.Field) fileio.FolderKey {
	spelled, typ := f, *f.Type
	spelled.Type, typ.Epoch = &typ, 0
	formatter, column := NewFormatter(spelled, &folderStyle), &Column{Field: f, form: formOf(f.Type)}
	return fileio.FolderKey{
		Field: f,
		Append: func(buf []byte, v unsafe.Pointer) ([]byte, bool, error) {
			text, null, err := formatter.Append(buf, v)
			if f.Holds == schema.Timestamp {
				text = bytes.TrimSuffix(text, []byte("T00:00:00Z"))
			}
			return text, null, err
		},
		Set: func(folder fileio.FolderValue, v unsafe.Pointer) error {
			return FromFolder{Column: column, value: folder.For(f.Type)}.Set(v)
		},
	}
}

// ParseEpoch reads a folder's value for a time whose tag gives a unit.
func ParseEpoch(text string, unit time.Duration) (t time.Time, err error) {
	err = Leaf{class: timeLeaf}.InEpoch(unit).Parse(unsafe.Pointer(&t), text, &folderStyle)
	return t, err
}

// Names lists the columns' names.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// FromFolder is a column whose value is in the name of a folder above the file.
type FromFolder struct {
	Column *Column
	path   string
	value  fileio.FolderValue
}

// FromFolders returns the columns that a file's path gives values. Where a key repeats, the innermost
// folder stands.
func FromFolders(columns []Column, path string) []FromFolder {
	values := fileio.FolderValues(path)
	if len(values) == 0 {
		return nil
	}
	var found []FromFolder
	names := schema.IndexOf(Names(columns))
	for _, value := range values {
		if i, _ := names.Find(value.Key); i >= 0 && columns[i].Err == nil && !InFolders(found, &columns[i]) {
			found = append(found, FromFolder{Column: &columns[i], path: path, value: value.For(columns[i].Type)})
		}
	}
	return found
}

// InFolders reports whether c is among the columns that [FromFolders] found.
func InFolders(found []FromFolder, c *Column) bool {
	return slices.ContainsFunc(found, func(f FromFolder) bool { return f.Column == c })
}

// IsNull reports whether the folder is the one for missing values.
func (f FromFolder) IsNull() bool { return f.value.Null }

// Set sets the column in record, in which it is still zero. Records share no memory through it. Its error
// is final.
func (f FromFolder) Set(record unsafe.Pointer) error {
	text := f.value.Value
	if f.value.Null {
		text = ""
	}
	if err := f.Column.Parse(record, text, !f.value.Null, &folderStyle, nil); err != nil {
		return graph.Final(fmt.Errorf("%s: column %q, from the name of its folder: %q %w", f.path, f.Column.Name, text, err))
	}
	return nil
}
