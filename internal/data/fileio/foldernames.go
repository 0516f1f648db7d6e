package fileio

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// nullFolderValue is how Hive, Spark and DuckDB name the folder of a missing value, and Spark that of an empty string.
	nullFolderValue = "__HIVE_DEFAULT_PARTITION__"
	// nullWord, in any case, is a missing value to DuckDB.
	nullWord = "NULL"
	// maxFolderName is the longest name that common file systems allow.
	maxFolderName = 255
)

// FolderKey is a column by which records are sorted into folders.
type FolderKey struct {
	schema.Field
	// Append appends the record's value as text, or reports that it has none.
	Append func(buf []byte, v unsafe.Pointer) (text []byte, null bool, err error)
	// Set sets the column in a zero record as a reader would.
	Set func(folder FolderValue, v unsafe.Pointer) error
}

// Folders names the key=value folder of each record.
type Folders struct {
	keys  []FolderKey
	codec *codec.Type
	value []byte
}

// NewFolders returns nil if there are no keys.
func NewFolders(n *graph.Node, keys []FolderKey) *Folders {
	if len(keys) == 0 {
		return nil
	}
	return &Folders{keys: keys, codec: n.Codec(n.Inputs[0].Record())}
}

// appendPath appends "key=value/" for each key.
func (f *Folders) appendPath(path []byte, v unsafe.Pointer) (_ []byte, err error) {
	for i := range f.keys {
		if path, err = f.appendName(path, &f.keys[i], v); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.keys[i].Name, err)
		}
		path = append(path, '/')
	}
	return path, nil
}

func (f *Folders) appendName(path []byte, key *FolderKey, v unsafe.Pointer) ([]byte, error) {
	value, null, err := key.Append(f.value[:0], v)
	if err != nil {
		return nil, err
	}
	f.value = value
	start := len(path)
	switch path = key.appendKey(path); {
	case !null && len(value) == 0 && key.Nullable:
		return nil, fmt.Errorf("the value is empty, and shares its folder with nulls, so field %s would read back as null; "+
			"make it null or give it some text before writing, or make the field a string", key.Where)
	case null || len(value) == 0:
		path = append(path, nullFolderValue...)
	case string(value) == nullFolderValue, len(value) == len(nullWord) && bytes.EqualFold(value, []byte(nullWord)):
		path = append(appendByte(path, value[0]), value[1:]...)
	default:
		path = appendEscaped(path, unsafe.String(&value[0], len(value)), false)
	}
	if len(path)-start > maxFolderName {
		return nil, fmt.Errorf("the value %.40q… makes a folder name of over %d bytes; partition by a shorter column", value, maxFolderName)
	}
	return path, nil
}

// appendKey keeps spaces, since DuckDB does not unescape a key.
func (key *FolderKey) appendKey(path []byte) []byte {
	return append(appendEscaped(path, key.Name, true), '=')
}

// appendEscaped leaves only characters that mean nothing to a file system, a glob or a list of paths. Those beyond ASCII
// must stay, since Spark takes each escape for a character of its own. A dot at either end is escaped: one would hide
// the folder, and Windows drops the other.
func appendEscaped(path []byte, text string, keepSpaces bool) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '_',
			(c == '.' || c == ' ' && keepSpaces) && 0 < i && i < len(text)-1:
			path = append(path, c)
		default:
			// The last two of the first plane cannot be in the XML that S3 speaks.
			if r, size := utf8.DecodeRuneInString(text[i:]); size > 1 && r != 0xfffe && r != 0xffff {
				path, i = append(path, text[i:i+size]...), i+size-1
			} else {
				path = appendByte(path, c)
			}
		}
	}
	return path
}

func appendByte(path []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(path, '%', hex[c>>4], hex[c&15])
}

// respell is a [commit.Respell]. It reads a folder's value and spells it again, so it knows every name that an earlier
// release or another program has given that value.
func (f *Folders) respell(depth int, name string) (respelled string, hasKey bool) {
	key, folders := &f.keys[depth], FolderValues(name+"/")
	if len(folders) == 0 || folders[0].Key != key.Name {
		return name, false
	}
	if folders[0].Null { // which some fields read as zero, and yet is not that value's folder
		return string(key.appendKey(nil)) + nullFolderValue, true
	}
	if v := f.codec.New(); key.Set(folders[0], v) == nil {
		if ours, err := f.appendName(nil, key, v); err == nil {
			return string(ours), true
		}
	}
	return name, true
}

// FolderValue is what a key=value folder says of the files in it.
type FolderValue struct {
	Key, Value string
	Null       bool
}

// For returns what the folder says to a field of that type. To text that cannot be null, the folder of nulls is that
// of the empty string.
func (v FolderValue) For(t *schema.Type) FolderValue {
	switch {
	case v.Null && t.Holds == schema.Text && !t.Nullable:
		return FolderValue{Key: v.Key}
	case v.Value == nullWord && t.Holds != schema.Text:
		v.Null = true
	}
	return v
}

// FolderValues returns the key=value folders on a file's path, innermost first.
func FolderValues(path string) []FolderValue {
	if !strings.Contains(path, "=") {
		return nil
	}
	var values []FolderValue
	names := strings.Split(path, "/")
	for _, name := range slices.Backward(names[:len(names)-1]) {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			values = append(values, FolderValue{Key: unescape(key), Value: unescape(value), Null: value == nullFolderValue})
		}
	}
	return values
}

// unescape leaves alone a name such as "100%", which no program escaped.
func unescape(name string) string {
	if text, err := url.PathUnescape(name); err == nil {
		return text
	}
	return name
}
