package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"log"
	"math/bits"
	"path/filepath"
	"slices"
	"strconv"
)

// corpusHalves cuts the corpus in two at a line end.
func corpusHalves(data string) [2][]byte {
	text := mapFile(filepath.Join(data, "corpus.txt"))
	mid := len(text) / 2
	mid += bytes.IndexByte(text[mid:], '\n') + 1
	return [2][]byte{text[:mid], text[mid:]}
}

// table counts words of up to 16 bytes, which it keeps inside its slots, so that
// a look-up touches one place in memory. It probes linearly, at most half full.
type table struct {
	slots []slot
	used  int
}

type slot struct {
	lo, hi uint64 // the word, little-endian, padded with zeros
	n      int
}

func (t *table) add(s slot) {
	mask := uint64(len(t.slots) - 1)
	for i := (s.lo ^ s.hi*0xbf58476d1ce4e5b9) * 0x9e3779b97f4a7c15 >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if at := &t.slots[i]; at.n == 0 {
			*at = s
			break
		} else if at.lo == s.lo && at.hi == s.hi {
			at.n += s.n
			return
		}
	}
	if t.used++; t.used > len(t.slots)/2 {
		bigger := table{slots: make([]slot, 2*len(t.slots))}
		bigger.addAll(t)
		*t = bigger
	}
}

func (t *table) addAll(from *table) {
	for _, s := range from.slots {
		if s.n != 0 {
			t.add(s)
		}
	}
}

func wordcount(data, out string) {
	halves := corpusHalves(data)
	var tables [2]*table
	both(func(g int) {
		t := &table{slots: make([]slot, 1<<16)}
		// Looking words up in batches lets their cache misses overlap.
		batch := make([]slot, 0, 512)
		flush := func() {
			for _, s := range batch {
				t.add(s)
			}
			batch = batch[:0]
		}
		var lo, hi uint64
		var shift uint
		for _, c := range halves[g] {
			switch {
			case c <= ' ':
				if batch = append(batch, slot{lo, hi, 1}); len(batch) == cap(batch) {
					flush()
				}
				lo, hi, shift = 0, 0, 0
				continue
			case shift < 64:
				lo |= uint64(c) << shift
			case shift < 128:
				hi |= uint64(c) << (shift - 64)
			default:
				log.Fatal("a word is longer than 16 bytes")
			}
			shift += 8
		}
		flush()
		tables[g] = t
	})
	tables[0].addAll(tables[1])
	all := tables[0].slots
	both(func(g int) {
		writePart(out, g, func(w *bufio.Writer) {
			for _, s := range all[g*len(all)/2:][:len(all)/2] {
				if s.n != 0 {
					b := binary.LittleEndian.AppendUint64(w.AvailableBuffer(), s.lo)
					b = bytes.TrimRight(binary.LittleEndian.AppendUint64(b, s.hi), "\x00")
					_, _ = w.Write(append(strconv.AppendInt(append(b, '\t'), int64(s.n), 10), '\n'))
				}
			}
		})
	})
}

func sortRecords(data, out string) {
	const size = 100
	type entry struct {
		head uint64 // key bytes 0-7
		tail uint16 // key bytes 8-9
		row  uint32
	}
	text := mapFile(filepath.Join(data, "records.txt"))
	rows := len(text) / size
	var sample []uint64
	for i := 0; i < rows; i += rows/1000 + 1 {
		sample = append(sample, binary.BigEndian.Uint64(text[i*size:]))
	}
	slices.Sort(sample)
	pivot := sample[len(sample)/2]
	both(func(g int) {
		mine := make([]entry, 0, rows*6/10)
		for i := range rows {
			rec := text[i*size:]
			if head := binary.BigEndian.Uint64(rec); (head < pivot) == (g == 0) {
				mine = append(mine, entry{head, binary.BigEndian.Uint16(rec[8:]), uint32(i)})
			}
		}
		slices.SortFunc(mine, func(a, b entry) int {
			if a.head != b.head {
				return cmp.Compare(a.head, b.head)
			}
			return cmp.Compare(a.tail, b.tail)
		})
		writePart(out, g, func(w *bufio.Writer) {
			for _, e := range mine {
				_, _ = w.Write(text[int(e.row)*size:][:size])
			}
		})
	})
}

func pagerank(data, out string) {
	var edges [][2]int32
	vertices := 0
	for line := range bytes.Lines(mapFile(filepath.Join(data, "edges.txt"))) {
		a, b, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
		src, err := strconv.Atoi(string(a))
		must(err)
		dst, err := strconv.Atoi(string(b))
		must(err)
		edges = append(edges, [2]int32{int32(src), int32(dst)})
		vertices = max(vertices, src+1, dst+1)
	}
	degree := make([]float64, vertices)
	for _, e := range edges {
		degree[e[0]]++
	}
	rank := slices.Repeat([]float64{1}, vertices)
	for range 10 {
		sum := make([]float64, vertices)
		for _, e := range edges {
			sum[e[1]] += rank[e[0]] / degree[e[0]]
		}
		for v := range rank {
			rank[v] = 0.15 + 0.85*sum[v]
		}
	}
	writePart(out, 0, func(w *bufio.Writer) {
		for v, r := range rank {
			fmt.Fprintf(w, "%d\t%v\n", v, r)
		}
	})
}
