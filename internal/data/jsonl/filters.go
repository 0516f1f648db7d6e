package jsonl

import (
	"encoding/json"
	"reflect"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// originBytes is about how much of a file shows whether its lines have a key.
const originBytes = 32 << 10

// origin goes by the first records. A file in which none of them is an object shows nothing of the folder's part.
func (r *reader) origin(t *graph.Task, file fileio.File, f schema.Field, folder fileio.FolderValue) (fileio.Origin, error) {
	origin, name, read := fileio.InFile, schema.Fold(f.Name), 0
	err := r.each(t, file, func(record string) bool {
		if read += len(record) + 1; record[0] != '{' || !isWhole(record) {
			return read < originBytes
		}
		if origin == fileio.InFile {
			origin = fileio.InFolder
		}
		for key, value := range Items(record) {
			if schema.Fold(key) != name {
				continue
			}
			// Only a string keeps the spelling, which for a time is not the same in a folder's name.
			text := value
			if _ = json.Unmarshal([]byte(value), &text); f.Go.Kind() == reflect.String && !folder.Null && text != folder.Value {
				origin = fileio.InFile
				return false
			}
			origin = fileio.InBoth
		}
		return read < originBytes
	})
	return origin, err
}
