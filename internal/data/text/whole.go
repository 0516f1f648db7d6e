package text

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// WholeText reads each file as one record, decompressed and decoded, as n's options say.
func WholeText[T any](n *graph.Node, record func(path, text string) T) fileio.Reader {
	c := ConfigOf(n)
	allowed, _ := AllowDamageOption.Of(n)
	return c.Verified(n, wholeFiles(func(t *graph.Task, f fileio.File) (T, error) {
		text, err := c.readWhole(t, f, allowed)
		return record(f.Path, text), err
	}))
}

func (c Config) readWhole(t *graph.Task, f fileio.File, allowDamage bool) (string, error) {
	stream, err := c.Open(t, f)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	limit := t.Memory.RecordLimit(c.MaxRecord)
	var all bytes.Buffer
	all.Grow(int(min(f.Size, int64(limit.Bytes)+1)) + bytes.MinRead)
	if _, err := all.ReadFrom(io.LimitReader(stream, int64(limit.Bytes)+1)); err != nil {
		return "", err
	}
	text := unsafe.String(unsafe.SliceData(all.Bytes()), all.Len())
	if len(text) > limit.Bytes {
		return "", tooLarge(f, limit)
	} else if allowDamage {
		return text, nil
	}
	if at, err := stream.damage(text); err != nil {
		return "", graph.Final(fmt.Errorf("%s, line %d: the line %w%s", f.Path, 1+strings.Count(text[:at], "\n"), err, damageAdvice))
	}
	return text, c.mustNotBeWide(stream, text)
}

// WholeBytes reads each file as one record, as it is stored. maxRecord is as in [Config].
func WholeBytes[T any](maxRecord int, record func(path string, content []byte) T) fileio.Reader {
	return wholeFiles(func(t *graph.Task, f fileio.File) (v T, err error) {
		if limit := t.Memory.RecordLimit(maxRecord); f.Size > int64(limit.Bytes) {
			return v, tooLarge(f, limit)
		}
		file, err := f.Open(t.Ctx)
		if err != nil {
			return v, err
		}
		defer file.Close()
		content := make([]byte, f.Size)
		_, err = io.ReadFull(&section{task: t, counted: &t.Metrics.InputBytes, path: f.Path, file: file, left: f.Size}, content)
		return record(f.Path, content), err
	})
}

func wholeFiles[T any](read func(*graph.Task, fileio.File) (T, error)) fileio.Reader {
	return fileio.Reader{Record: reflect.TypeFor[T](), KeepEmpty: true, Read: func(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer)) error {
		v, err := read(t, s.File)
		if err == nil {
			t.Metrics.InputRecords++
			emit(unsafe.Pointer(&v))
		}
		return err
	}}
}
