package parquet

import (
	"fmt"
	"math"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
)

// bindFolders fills each field of the record that has no column from the innermost folder that is named after it.
func (s *scanner) bindFolders() error {
	folders := fileio.FolderValues(s.file.Path)
	if s.foldersBound && slices.Equal(folders, s.folders) {
		return nil
	}
	s.folders, s.foldersBound = folders, false
	for _, folder := range folders {
		s.record.Note(folder.Key)
	}
	named := false
	for n := range s.fields {
		f := &s.fields[n]
		if f.cursor != nil {
			named = true
			continue
		}
		var err error
		folder, found := folderFor(f.Field, folders)
		if f.fill = nil; !found {
			err = checkMissing(f.Field, s.root, "")
		} else {
			named = true
			f.fill, err = folderFiller(f.Field, folder, s.refuse)
		}
		if err != nil {
			return err
		}
	}
	if !named {
		return fmt.Errorf("it has none of the columns of %s, only %.500s; name the right ones in the fields' tags, or give a pattern that leaves the file out",
			s.record.Where, strings.Join(childNames(s.root), ", "))
	}
	s.foldersBound = true
	return nil
}

func folderFor(f schema.Field, folders []fileio.FolderValue) (fileio.FolderValue, bool) {
	i := slices.IndexFunc(folders, func(folder fileio.FolderValue) bool { return schema.Fold(folder.Key) == schema.Fold(f.Name) })
	if i < 0 || !canNameFolder(f) {
		return fileio.FolderValue{}, false
	}
	return valueFor(f, folders[i]), true
}

// folderFiller gives each of up to stepValues slots a folder's value. It is nil if that is null.
func folderFiller(f schema.Field, folder fileio.FolderValue, refuse func(slot int, f fault)) (filler, error) {
	if f = inFolder(f); folder.Null {
		if !f.Nullable {
			return nil, fmt.Errorf("folder %q: %w", folder.Key, f.NullError())
		}
		return nil, nil
	}
	column := columnOf(f.Type)
	v, err := column.parse(folder.Value)
	if err != nil {
		return nil, fmt.Errorf("folder %s=%s does not fit field %s, a %v: %w; make that a string", folder.Key, folder.Value, f.Where, f.Go, err)
	}
	c, err := newConverter(column, f.Type)
	if err != nil {
		return nil, err
	}
	var one vector
	c.convert(&one, rawOf(column, v), false)
	refuseValue := func(i int, value string, cause error) { refuse(i, fault{folder.Key, value, cause}) }
	return markingPresent(f.Type, func(to slots) {
		values := picks{table: &one, indexes: zeros[:len(to.at)]}
		for i := 0; len(one.misfits) > 0 && i < len(to.at); i++ {
			values.misfits = append(values.misfits, misfit{i, v})
		}
		c.store(to, values, refuseValue)
	}), nil
}

// rawOf reverses [raw.value].
func rawOf(from *columnType, v pq.Value) *raw {
	r := &raw{words: make([]int64, 1)}
	switch from.physical {
	case pq.Boolean:
		r.words[0] = int64(oneIf(v.Boolean()))
	case pq.Int32:
		r.words[0] = int64(v.Int32()) & maskOf32(from)
	case pq.Int64:
		r.words[0] = v.Int64()
	case pq.Float:
		r.words[0] = int64(math.Float32bits(v.Float()))
	case pq.Double:
		r.words[0] = int64(math.Float64bits(v.Double()))
	default:
		r.data, r.spans = v.ByteArray(), []span{{0, int32(len(v.ByteArray()))}}
	}
	return r
}
