// Package answer reduces a job's output files to one line, in the same way for every engine, and holds the
// lines that are known to be right.
package answer

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed answers.txt
var recorded string

// Recorded returns a job's right answer, if one has been recorded for that scale.
func Recorded(job string, scale float64) (answer string, found bool) {
	for line := range strings.Lines(recorded) {
		if answer, found = strings.CutPrefix(line, fmt.Sprintf("%v %s ", scale, job)); found {
			return strings.TrimSpace(answer), true
		}
	}
	return "", false
}

// Digest reduces the part-* files of a folder to an answer.
type Digest func(dir string) (string, error)

// Unordered counts the lines and adds up their CRC-32s.
func Unordered(dir string) (string, error) {
	return checksum(dir, func([]byte) error { return nil })
}

// ByKey is [Unordered], and fails if the first ten bytes of a line ever decrease.
func ByKey(dir string) (string, error) {
	var last []byte
	return checksum(dir, func(line []byte) error {
		key := line[:min(10, len(line))]
		if bytes.Compare(key, last) < 0 {
			return errors.New("out of order")
		}
		last = append(last[:0], key...)
		return nil
	})
}

func checksum(dir string, check func(line []byte) error) (string, error) {
	var sum uint64
	lines, err := eachLine(dir, func(line []byte) error {
		sum += uint64(crc32.ChecksumIEEE(line))
		return check(line)
	})
	return fmt.Sprintf("lines:%d,crcsum:%d", lines, sum), err
}

// Ordered counts the lines and takes one CRC-32 of them all, for output that has only one right order.
func Ordered(dir string) (string, error) {
	crc, newline := crc32.NewIEEE(), []byte("\n")
	lines, err := eachLine(dir, func(line []byte) error {
		crc.Write(line)
		crc.Write(newline)
		return nil
	})
	return fmt.Sprintf("lines:%d,crc:%d", lines, crc.Sum32()), err
}

// Ranks summarises "vertex TAB rank" lines to nine digits, since the last bits of a sum depend on its order.
func Ranks(dir string) (string, error) {
	var top int
	var sum, weighted, best float64
	lines, err := eachLine(dir, func(line []byte) error {
		first, second, _ := strings.Cut(string(line), "\t")
		vertex, vertexErr := strconv.Atoi(first)
		rank, rankErr := strconv.ParseFloat(second, 64)
		sum += rank
		weighted += rank * float64(vertex%1000)
		if rank > best {
			top, best = vertex, rank
		}
		return errors.Join(vertexErr, rankErr)
	})
	return fmt.Sprintf("lines:%d,sum:%.9g,weighted:%.9g,top:%d@%.9g", lines, sum, weighted, top, best), err
}

// eachLine visits the lines, of at most 64 KiB and without their ends, with the files in name order.
func eachLine(dir string, visit func(line []byte) error) (lines int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "part-") {
			n, err := eachLineOf(filepath.Join(dir, entry.Name()), visit)
			if err != nil {
				return 0, err
			}
			lines += n
		}
	}
	return lines, nil
}

func eachLineOf(path string, visit func(line []byte) error) (lines int, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	scanner := bufio.NewScanner(f)
	scanner.Buffer(make([]byte, bufio.MaxScanTokenSize), bufio.MaxScanTokenSize)
	for scanner.Scan() {
		lines++
		if err := visit(scanner.Bytes()); err != nil {
			return 0, fmt.Errorf("%s:%d: %w", path, lines, err)
		}
	}
	return lines, scanner.Err()
}
