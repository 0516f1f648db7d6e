package files_test

import (
	"archive/tar"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rddtest"
)

func deflated(t reporter, level int, streams ...string) string {
	var packed bytes.Buffer
	for _, text := range streams {
		w, err := zlib.NewWriterLevel(&packed, level)
		must(t, err)
		_, err = w.Write([]byte(text))
		must(t, err)
		must(t, w.Close())
	}
	return packed.String()
}

// inBlocks lays text out as Hadoop does: a block for each text, in chunks of up to 4 KiB.
func inBlocks(pack func(chunk []byte) []byte, blocks ...string) string {
	return inChunks(4<<10, pack, blocks...)
}

func inChunks(size int, pack func(chunk []byte) []byte, blocks ...string) string {
	var file []byte
	for _, text := range blocks {
		file = binary.BigEndian.AppendUint32(file, uint32(len(text)))
		for chunk := range slices.Chunk([]byte(text), size) {
			packed := pack(chunk)
			file = append(binary.BigEndian.AppendUint32(file, uint32(len(packed))), packed...)
		}
	}
	return string(file)
}

func snappyChunk(chunk []byte) []byte { return s2.EncodeSnappy(nil, chunk) }

func lz4Chunk(chunk []byte) []byte {
	packed := make([]byte, lz4.CompressBlockBound(len(chunk)))
	n, _ := lz4.CompressBlock(chunk, packed, nil) // which has room
	return packed[:n]
}

func numberedLines(from, to int) (text string, ids []int) {
	var b strings.Builder
	for id := from; id < to; id++ {
		fmt.Fprintln(&b, id)
		ids = append(ids, id)
	}
	return b.String(), ids
}

func TestCompressedFilesReadWithOrWithoutASuffix(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	a, _ := numberedLines(0, 3000)
	a, b := "id\n"+a, "3000\n"
	want := strings.Fields(a + b)
	for i, c := range []struct{ suffix, content string }{
		{".gz", gzipped(t, a, b)},
		{".zst", zstded(t, a, b)},
		{".zst", "\x50\x2a\x4d\x18\x01\x00\x00\x00?" + zstded(t, a, b)},
		{".deflate", deflated(t, zlib.DefaultCompression, a, "", b)},
		{".deflate", deflated(t, zlib.BestSpeed, a+b)},
		{".deflate", deflated(t, zlib.BestCompression, a+b)},
		{".snappy", inBlocks(snappyChunk, a[:1000], a[1000:], "", b)},
		{".lz4", inBlocks(lz4Chunk, a, b, "")},
	} {
		for _, name := range []string{"in.csv" + c.suffix, "in.csv", "in"} {
			path := save(t, dir, fmt.Sprint(i, name), c.content)
			wantEqual(t, mustRead(t, s, files.Text, path, files.SplitSize(100)), want)
			wantEqual(t, len(mustRead(t, s, files.CSV[struct{ ID int }], path, files.SplitSize(100))), 3001)
			_, err := tryRead(s, files.Text, save(t, dir, fmt.Sprint(i, "cut", name), c.content[:len(c.content)-6]))
			wantMention(t, err, "cut short")
		}
	}
	wantRecords(t, mustRead(t, s, files.Text, save(t, dir, "none.snappy", inBlocks(snappyChunk, ""))), nil)
	for _, line := range []string{"x^2 + y^2", "x\x01y", "x\xda\xa9 Persian", "x^\xe9t\xe9 en latin", "BZh9 is no archive", "PAR1,PAR2", "ORC", "ORCHID\xc9E"} {
		wantEqual(t, mustRead(t, s, files.Text, save(t, dir, "text", line)), []string{line})
	}
	wantEqual(t, mustRead(t, s, files.Text, save(t, dir, "hosts.com.br", "São Paulo")), []string{"São Paulo"})
}

func TestHadoopsFilesWithALongFirstLineNeedNoSuffix(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	numbers, _ := numberedLines(0, 200_000)
	for i, line := range []string{strings.Repeat("a", 1<<20), strings.ReplaceAll(numbers, "\n", " ")} {
		for _, size := range []int{4 << 10, 218_422, 256 << 10, 1 << 20} {
			for name, content := range map[string]string{
				"snappy": inChunks(size, snappyChunk, line, "\nb\n"),
				"lz4":    inChunks(size, lz4Chunk, line, "\nb\n"),
			} {
				name = fmt.Sprint(name, i, "-", size)
				if got := mustRead(t, s, files.Text, save(t, dir, name, content)); !slices.Equal(got, []string{line, "b"}) {
					t.Errorf("%s reads as %.20q", name, got[0])
				}
				_, err := tryRead(s, files.Text, save(t, dir, name+"cut", content[:600]))
				wantMention(t, err, "cut short")
			}
		}
	}
	wantRecords(t, mustRead(t, s, files.Text, save(t, dir, "none", inBlocks(snappyChunk, ""))), nil)

	// These have a zero where the length of a chunk has one.
	for _, line := range []string{"name\x00other", "name\x00 .é" + strings.Repeat("x\x00file", 200)} {
		wantEqual(t, mustRead(t, s, files.Text, save(t, dir, "names", line)), []string{line})
	}
	for _, line := range []string{"id,name", "id 行本" + strings.Repeat("行", 300), strings.Repeat("id,名前", 100)} {
		path := save(t, dir, "wide", encoded(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), line))
		wantEqual(t, mustRead(t, s, files.Text, path, files.Encoding("utf-16be")), []string{line})
	}
}

func TestOtherPackedFilesAreRefusedByName(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	var archive, frame bytes.Buffer
	must(t, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "a"}))
	w := lz4.NewWriter(&frame)
	_, err := w.Write([]byte("a\n"))
	must(t, err)
	must(t, w.Close())
	rest := strings.Repeat("\xfe\n", 300)
	for mention, path := range map[string]string{
		"tar archive":       save(t, dir, "a.tar.gz", gzipped(t, archive.String())),
		"inside compressed": save(t, dir, "twice.gz", gzipped(t, gzipped(t, "a"))),
		"LZ4 frame":         save(t, dir, "a.lz4", frame.String()),
		"framed Snappy":     save(t, dir, "a.snappy", "\xff\x06\x00\x00sNaPpY"+rest),
		"LZO":               save(t, dir, "a.lzo", "\x89LZO\x00"+rest),
		"Brotli":            save(t, dir, "a.br", rest),
		"Avro":              save(t, dir, "avro", "Obj\x01"+rest),
		"ORC":               save(t, dir, "000000_0", "ORC\x11\x00\x00"+rest),
		"Feather":           save(t, dir, "arrow", "ARROW1\x00\x00"+rest),
		"parquet.Read":      saveParquet(t, s, dir+"/p", timed{ID: 1}),
	} {
		_, err := tryRead(s, files.Text, path, files.SplitSize(2))
		wantMention(t, err, path, mention)
	}
}

func TestTablesAreRefusedOnS3InAFewRequests(t *testing.T) {
	s := rddtest.Session(t)
	content, err := os.ReadFile(saveParquet(t, s, t.TempDir()+"/p", timed{ID: 1}))
	must(t, err)
	objects := map[string]string{
		"lake/delta/_delta_log/00000000000000000000.json": "{}", "lake/hudi/.hoodie/hoodie.properties": "#",
		"lake/iceberg/metadata/v1.metadata.json": "{}", "lake/plain/day=1_$folder$": "",
	}
	for _, table := range []string{"delta", "hudi", "iceberg/data", "plain"} {
		for day := range 20 {
			objects[fmt.Sprintf("lake/%s/day=%d/a.parquet", table, day)] = string(content)
		}
	}
	serveBucket(t, objects)
	bucket, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL_S3"))
	must(t, err)
	var probes atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(bucket)
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.RawQuery; strings.Contains(query, "_delta_log") || strings.Contains(query, ".hoodie") || strings.Contains(query, "metadata%2F") {
			probes.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(counter.Close)
	t.Setenv("AWS_ENDPOINT_URL_S3", counter.URL)

	for _, inside := range []string{"", "/day=3", "/day=*/a*.parquet", "/day=1*/a.parquet"} {
		for table, name := range map[string]string{"delta": "Delta", "hudi": "Hudi", "iceberg/data": "Iceberg"} {
			_, err := tryRead(s, parquet.Read[timed], "s3://bucket/lake/"+table+inside)
			wantMention(t, err, name+" table")
		}
		probes.Store(0)
		mustRead(t, s, parquet.Read[timed], "s3://bucket/lake/plain"+inside)
		if n := probes.Load(); n < 4 || n > 6 {
			t.Errorf("%q took %d requests for logs, and has two or three folders to ask about", inside, n)
		}
	}
}
