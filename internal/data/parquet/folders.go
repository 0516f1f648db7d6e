package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
)

// folderTime is how Spark and DuckDB spell a timestamp in a folder's name. Wick's are in UTC.
const folderTime = "2006-01-02 15:04:05.999999999"

var folderTimes = []string{time.DateOnly, folderTime, folderTime + "Z07", folderTime + "Z07:00", time.RFC3339Nano}

// format spells a value, for a folder's name or an error.
func (c *columnType) format(v pq.Value) string {
	switch c.Class {
	case schema.Bool:
		return strconv.FormatBool(v.Boolean())
	case schema.Signed:
		return strconv.FormatInt(c.integer(v), 10)
	case schema.Unsigned:
		return strconv.FormatUint(c.natural(v), 10)
	case schema.Float:
		return strconv.FormatFloat(c.real(v), 'g', -1, c.Bits)
	case schema.Decimal:
		return c.decimalText(v)
	case schema.Date, schema.Timestamp:
		t, _ := c.instant(v) // only times that have just been encoded come here, and they are finite
		if c.Class == schema.Date {
			return t.Format(time.DateOnly)
		}
		return strings.TrimSuffix(t.Format(folderTime), " 00:00:00")
	case schema.UUID:
		b := v.ByteArray()
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	return string(v.ByteArray())
}

// parse reverses format, for the columns that may name a folder.
func (c *columnType) parse(text string) (pq.Value, error) {
	switch c.Class {
	case schema.Bool:
		b, err := strconv.ParseBool(text)
		return pq.BooleanValue(b), err
	case schema.Signed:
		n, err := strconv.ParseInt(text, 10, c.Bits)
		return c.integerValue(n), err
	case schema.Unsigned:
		n, err := strconv.ParseUint(text, 10, c.Bits)
		return c.integerValue(int64(n)), err
	case schema.Float:
		f, err := strconv.ParseFloat(text, c.Bits)
		return c.realValue(f), err
	case schema.Decimal:
		return c.decimalValue(text)
	case schema.Date, schema.Timestamp:
		for _, layout := range folderTimes {
			if t, err := time.Parse(layout, text); err == nil {
				ticks, err := c.ticks(t)
				return c.integerValue(ticks), err
			}
		}
		return pq.Value{}, fmt.Errorf("%q is not a time such as 2024-12-31 or 2024-12-31 23:59:00", text)
	}
	return pq.ByteArrayValue([]byte(text)), nil
}

func canNameFolder(f schema.Field) bool { return f.Form == schema.Leaf && f.Holds != schema.Binary }

// valueFor returns what a folder says to a field, as [columnType.parse] takes it.
func valueFor(f schema.Field, folder fileio.FolderValue) fileio.FolderValue {
	if folder = folder.For(f.Type); f.Epoch != 0 && !folder.Null {
		if t, err := column.ParseEpoch(folder.Value, f.Epoch); err == nil {
			folder.Value = t.Format(time.RFC3339Nano)
		}
	}
	return folder
}

// takeFolderKeys removes the named columns from a record, and returns them as the keys of folders.
func takeFolderKeys(record *schema.Type, columns []string) (keys []fileio.FolderKey, err error) {
	picked, err := record.Pick(columns)
	if err != nil {
		return nil, fmt.Errorf("PartitionBy: %w", err)
	}
	for _, f := range picked {
		if !canNameFolder(f) {
			return nil, fmt.Errorf("PartitionBy: column %q is a %v, which cannot name a folder; choose a string, a number or a time", f.Name, f.Go)
		}
		keys = append(keys, folderKey(inFolder(f)))
		record.Fields = slices.DeleteFunc(record.Fields, func(other schema.Field) bool { return other.Name == f.Name })
	}
	if len(record.Fields) == 0 {
		return nil, errors.New("PartitionBy: every column names a folder, and none is left for the files; leave one out")
	}
	return keys, nil
}

// folderKey shreds the field as a record of one column, so that it is checked and converted as it would be in a file.
func folderKey(f schema.Field) fileio.FolderKey {
	l, steps := layOut(&schema.Type{Fields: []schema.Field{f}})
	column, b := l.leaves[0], batch{columns: make([]staged, 1)}
	var plain []byte
	set := func(folder fileio.FolderValue, record unsafe.Pointer) error {
		return setFromFolder(f, valueFor(f, folder), record)
	}
	return fileio.FolderKey{Field: f, Set: set, Append: func(buf []byte, record unsafe.Pointer) ([]byte, bool, error) {
		b.empty()
		if err := b.shred(steps, record, 0); err != nil {
			return nil, false, errors.Unwrap(err) // the caller names the column
		}
		values := &b.columns[0].plainValues
		if len(values.words) == 0 {
			return buf, true, nil
		}
		if plain = column.appendPlain(plain[:0], values); column.physical == pq.ByteArray {
			return append(buf, plain[sizeBytes:]...), false, nil
		}
		return append(buf, column.format(column.physical.Value(plain))...), false, nil
	}}
}
