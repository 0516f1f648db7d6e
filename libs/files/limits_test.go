package files_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func TestADateMayTake200Bytes(t *testing.T) {
	type row struct{ Day time.Time }
	s, dir := rddtest.Session(t), t.TempDir()
	padded := func(size int) string {
		return save(t, dir, "input", "day\n31"+strings.Repeat(" ", size-len("31Jan 2024"))+"Jan 2024\n")
	}
	wantEqual(t, mustRead(t, s, files.CSV[row], padded(200)), []row{{date(2024, 1, 31)}})
	_, err := tryRead(s, files.CSV[row], padded(201))
	wantMention(t, err, "line 2", "limit of 200 bytes", "files.TimeLayout")
}

func TestTheHeaderMustBeNearTheTop(t *testing.T) {
	type row struct{ N int }
	s, dir := rddtest.Session(t), t.TempDir()
	wantEqual(t, mustRead(t, s, files.CSV[row], save(t, dir, "input", strings.Repeat("title\n", 100)+"n\n1\n")), []row{{1}})
	for _, titles := range []string{strings.Repeat("title\n", 101), strings.Repeat("t", 256<<10) + "\n"} {
		_, err := tryRead(s, files.CSV[row], save(t, dir, "input", titles+"n\n1\n"))
		wantMention(t, err, "first 101 lines and 256 KiB")
	}
}

func TestAZstdWindowOverTheLimitIsNamed(t *testing.T) {
	// A frame with a window of 256 MiB, whose one block is stored as it is.
	path := save(t, t.TempDir(), "input.zst", "\x28\xb5\x2f\xfd\x00\x90\x11\x00\x00a\n")
	_, err := tryRead(rddtest.Session(t), files.Text, path)
	wantMention(t, err, path, "limit of 128 MiB", "--long")
}

func TestPartitionsHaveALimit(t *testing.T) {
	s, path := rddtest.Session(t), save(t, t.TempDir(), "input", "")
	must(t, os.Truncate(path, 1<<24+1))
	for _, option := range []rdd.Option{rdd.Partitions(1<<24 + 1), files.SplitSize(1)} {
		_, err := tryRead(s, files.Text, path, option)
		wantMention(t, err, "16777216")
	}
}
