package input

import (
	"bufio"
	"fmt"
	"math/bits"
)

// A bufio.Writer keeps its first error for Flush, so the writes here are not checked.

// rng is SplitMix64.
type rng uint64

func (r *rng) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// below returns a uniform number in [0, n).
func (r *rng) below(n int) int {
	hi, _ := bits.Mul64(r.next(), uint64(n))
	return int(hi)
}

// zipf returns i in [0, n) with probability proportional to 1/(i+first).
// It picks an octave, then a rank in it, and keeps the rank with chance
// (start of octave)/rank.
func (r *rng) zipf(n, first int) int {
	lo, hi := bits.Len(uint(first))-1, bits.Len(uint(first+n-1))
	for {
		start := 1 << (lo + r.below(hi-lo))
		rank := start + r.below(start)
		if rank >= first && rank < first+n && r.below(rank) < start {
			return rank - first
		}
	}
}

func shuffle[T any](r *rng, s []T) {
	for i := len(s) - 1; i > 0; i-- {
		j := r.below(i + 1)
		s[i], s[j] = s[j], s[i]
	}
}

// word spells a rank in syllables, so words differ and common ones are short.
// One word in twenty ends in a character of 2, 3 or 4 bytes.
func word(r *rng, rank int) string {
	const consonants, vowels = "bcdfghjklmnpqrstvwxz", "aeiou"
	var w []byte
	for n := rank + 1; n > 0; n = (n - 1) / 100 {
		s := (n - 1) % 100
		w = append(w, consonants[s/5], vowels[s%5])
	}
	for n := r.below(len(w)/2 + 2); n > 0; n-- {
		w = append(w, consonants[r.below(len(consonants))])
	}
	if r.below(20) == 0 {
		wide := []string{"é", "ß", "ñ", "ж", "λ", "語", "の", "🙂"}
		w = append(w, wide[r.below(len(wide))]...)
	}
	return string(w)
}

func corpus(w *bufio.Writer, r *rng, size, distinct int) {
	words := make([]string, distinct)
	for i := range words {
		words[i] = word(r, i)
	}
	for size > 0 {
		for left := 5 + r.below(16); left > 0; left-- {
			s := words[r.zipf(distinct, 1)]
			_, _ = w.WriteString(s)
			if left > 1 {
				_ = w.WriteByte(' ')
			} else {
				_ = w.WriteByte('\n')
			}
			size -= len(s) + 1
		}
	}
}

// records are a random key, the row number and random filler.
func records(w *bufio.Writer, r *rng, n int) {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"
	random := func(count int) {
		for ; count > 0; count-- {
			_ = w.WriteByte(alphabet[r.below(len(alphabet))])
		}
	}
	for i := range n {
		random(10)
		fmt.Fprintf(w, " %012d ", i)
		random(75)
		_ = w.WriteByte('\n')
	}
}

// edges has no duplicate and no loop, and a ring gives each vertex a way in and
// a way out. So the usual PageRank variants all have the same answer on it.
func edges(w *bufio.Writer, r *rng, vertices, n int) {
	seen := make(map[[2]int32]bool, n)
	var list [][2]int32
	add := func(e [2]int32) {
		if e[0] != e[1] && !seen[e] {
			seen[e] = true
			list = append(list, e)
		}
	}
	from, to := make([]int32, vertices), make([]int32, vertices)
	for v := range from {
		from[v], to[v] = int32(v), int32(v)
		add([2]int32{int32(v), int32((v + 1) % vertices)})
	}
	shuffle(r, from)
	shuffle(r, to)
	for len(list) < n {
		add([2]int32{from[r.zipf(vertices, 256)], to[r.zipf(vertices, 16)]})
	}
	shuffle(r, list)
	for _, e := range list {
		fmt.Fprintf(w, "%d %d\n", e[0], e[1])
	}
}

func customers(w *bufio.Writer, r *rng, n int) {
	segments := []string{"retail", "trade", "public", "online", "export"}
	for id := range n {
		fmt.Fprintf(w, "%d,customer-%09d,C%02d,%s\n", id, id, r.zipf(50, 1), segments[r.below(len(segments))])
	}
}

func orders(w *bufio.Writer, r *rng, n, customers int) {
	for id := range n {
		fmt.Fprintf(w, "%d,%d,%d-%02d-%02d,%d\n", id, r.below(customers+customers/49),
			2015+r.below(10), 1+r.below(12), 1+r.below(28), 100+r.below(100_000))
	}
}
