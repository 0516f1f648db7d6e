package shuffle

import (
	"fmt"
	"testing"
)

const benchBytes = 64 << 20

func writeNoise(b *testing.B, s site, reducers, recordSize int) {
	w := s.writer(1, reducers, ample())
	for i := range uint64(benchBytes / recordSize) {
		at := int(i) * recordSize & (len(noise)/2 - 1)
		reducer := int(i * 0x9E3779B97F4A7C15 >> 32 * uint64(reducers) >> 32)
		if err := w.Write(reducer, noise[at:at+recordSize]); err != nil {
			b.Fatal(err)
		}
	}
	_, err := w.Commit()
	must(b, err)
}

func BenchmarkWrite(b *testing.B) {
	for _, recordSize := range []int{16, 100} {
		for _, reducers := range []int{16, 200, 10_000} {
			b.Run(fmt.Sprintf("record=%d/reducers=%d", recordSize, reducers), func(b *testing.B) {
				s := newSite(b)
				b.SetBytes(benchBytes)
				for b.Loop() {
					writeNoise(b, s, reducers, recordSize)
					must(b, Remove(s.dir, testShuffle, []int64{1}))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchBytes/recordSize), "ns/record")
			})
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const reducers = 16
	s := newSite(b)
	writeNoise(b, s, reducers, 100)
	for _, source := range []Source{s.local(1), s.remote(1)} {
		b.Run(string(source.Node), func(b *testing.B) {
			r := s.reader(b, ReaderConfig{})
			b.SetBytes(benchBytes)
			for b.Loop() {
				for reducer := range reducers {
					must(b, r.Read(b.Context(), testShuffle, []Source{source}, reducer, &ReadStats{}, func([]byte, int) {}))
				}
			}
		})
	}
}
