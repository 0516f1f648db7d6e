package fileio

import (
	"bytes"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zlib"
)

// SniffBytes is how much of the top of a file tells what it is.
const SniffBytes = 512

// ParquetName is what [PackingOf] calls a Parquet file.
const ParquetName = "a Parquet file"

var bzip2Start = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// packings names, by their first bytes, the formats that are no text and are not unpacked.
var packings = []struct{ start, name string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet"},
	{"7z\xbc\xaf\x27\x1c", "a 7z archive"},
	{"Rar!\x1a\x07", "a RAR archive"},
	{"\xfd7zX", "compressed with xz"},
	{"\x5d\x00\x00", "compressed with LZMA"},
	{"LZIP\x01", "compressed with lzip"},
	{"\x89LZO\x00", "compressed with LZO"},
	{"\x1f\x9d", "compressed with Unix's compress"},
	{"\x04\x22\x4d\x18", "compressed as an LZ4 frame"},
	{"\x02\x21\x4c\x18", "compressed as an LZ4 frame"},
	{"\xff\x06\x00\x00sNaPpY", "compressed as a framed Snappy stream"},
	{"\xff\x06\x00\x00S2sTwO", "compressed with S2"},
	{"\x82SNAPPY\x00", "compressed as a snappy-java stream"},
	{"LZ4Block", "compressed as an lz4-java stream"},
	{"PAR1\x15", ParquetName},
	{"PAR1\x00", ParquetName},
	{"Obj\x01", "an Avro file"},
	{"SEQ\x06", "a Hadoop SequenceFile"},
	{"RCF\x01", "a Hive RCFile"},
	{"ARROW1\x00\x00", "an Arrow or Feather file"},
	{"\xd0\xcf\x11\xe0\xa1\xb1", "an old Excel or Office file"},
}

// unmarked names, by their suffixes, those that their first bytes may not give away.
var unmarked = map[string]string{".br": "compressed with Brotli", ".lzo_deflate": "compressed with LZO", ".orc": "an ORC file"}

// PackingOf takes the top of a file, or of what it was decompressed to. It names the format if that is known to be
// no text, in words that follow "is".
func PackingOf(file string, head []byte) string {
	for _, p := range packings {
		if len(head) >= len(p.start) && string(head[:len(p.start)]) == p.start {
			return p.name
		}
	}
	const tarMark = 257
	if len(head) > tarMark && bytes.HasPrefix(head[tarMark-1:], []byte("\x00ustar")) {
		return "a tar archive"
	}
	if bytes.HasPrefix(head, []byte("ORC")) && bytes.IndexByte(head, 0) >= 0 { // Hive gives them no suffix
		return unmarked[".orc"]
	}
	if name := unmarked[strings.ToLower(path.Ext(file))]; name != "" && !mayBeUTF8(head) { // unlike hosts.com.br
		return name
	}
	return ""
}

// Sniff says how a file is compressed, by its top, or else by its name. A file that [PackingOf] names is not.
func (f File) Sniff(head []byte) Compression {
	named, marked := CompressionOf(f.Path), CompressionIn(head)
	switch {
	case PackingOf(f.Path, head) != "":
		return Uncompressed
	case marked == Uncompressed, named == HadoopSnappy && marked == HadoopLZ4, named == HadoopLZ4 && marked == HadoopSnappy:
		return named
	}
	return marked
}

// CompressionIn goes by the first [SniffBytes], or all if there are fewer.
func CompressionIn(head []byte) Compression {
	switch {
	case len(head) < 4:
		return Uncompressed
	case string(head[:3]) == "\x1f\x8b\x08":
		return Gzip
	case string(head[:4]) == "\x28\xb5\x2f\xfd", head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18": // a frame to skip, as pzstd starts
		return Zstd
	case head[0] == 'B' && bzip2Start.Match(head):
		return Bzip2
	case head[0] == 'x' && isZlib(head):
		return Deflate
	case string(head[:4]) == "\x00\x00\xfe\xff": // the mark of UTF-32
		return Uncompressed
	}
	return hadoopCodecOf(head)
}

// isZlib tries the top too, since text may start with two bytes that make a header. The usual one is no UTF-8.
func isZlib(head []byte) bool {
	if head[1] == 0x9c {
		return true
	}
	z, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.Copy(io.Discard, z)
	}
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF) && len(head) == SniffBytes && !mayBeUTF8(head)
}

// mayBeUTF8 allows for a last character that was cut.
func mayBeUTF8(head []byte) bool {
	for len(head) > 0 && utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError && size == 1 {
			return false
		}
		head = head[size:]
	}
	return true
}
