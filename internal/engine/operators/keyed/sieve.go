package keyed

import "bytes"

// sieve is a Bloom filter of keys, by their partition hash. A key sets four bits of one word, so a test reads memory once.
// The word follows from the top of the hash, as a bucket does, so the sieve of a shuffle is those of its buckets in a row.
type sieve []byte

// At two bytes for each key, about one absent key in 200 gets through. At one byte it is one in 30.
const (
	sieveKeyBytes = 2
	wordBytes     = 8
)

func sieveBits(hash uint64) uint64 {
	return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// add takes a key for a sieve of that many words, of which s starts at the word first.
func (s sieve) add(k key, words, first int) {
	hash := k.hash(partitionSeed)
	word := s[(scale(hash, words)-first)*wordBytes:]
	le.PutUint64(word, le.Uint64(word)|sieveBits(hash))
}

func (s sieve) mayHold(hash uint64) bool {
	bits := sieveBits(hash)
	return le.Uint64(s[scale(hash, len(s)/wordBytes)*wordBytes:])&bits == bits
}

// A sifter judges its sieve after every sieveTrial keys. If that has dropped under a third, it lets as many again through
// untested, and twice that after each further failure.
const (
	sieveTrial   = 4096
	maxSieveRest = 64 * sieveTrial
)

// sifter uses a sieve, which may be empty, for as long as that pays.
type sifter struct {
	sieve         sieve
	tried, passed int
	resting, rest int
	dropped       int64
}

// admits reports false only for a key that the sieve lacks.
func (s *sifter) admits(k key) bool {
	if s.resting > 0 || len(s.sieve) == 0 {
		s.resting--
		return true
	}
	held := s.sieve.mayHold(k.hash(partitionSeed))
	if held {
		s.passed++
	} else {
		s.dropped++
	}
	if s.tried++; s.tried == sieveTrial {
		if s.rest = min(max(2*s.rest, sieveTrial), maxSieveRest); 3*s.passed < 2*s.tried {
			s.rest = 0
		}
		s.tried, s.passed, s.resting = 0, 0, s.rest
	}
	return held
}

// recentKeys drops most repeats from a side of which only the keys matter. A short key has a pair of places.
type recentKeys struct {
	short [4096][2]key
	long  [1024][]byte
}

const maxRecentKey = 512 // bytes

// repeats reports true only for a key that it was given before.
func (r *recentKeys) repeats(k key, long []byte, hash uint64) bool {
	if k.isLong() {
		place := &r.long[hash%uint64(len(r.long))]
		seen := bytes.Equal(*place, long)
		if !seen && len(long) <= maxRecentKey {
			*place = append((*place)[:0], long...)
		}
		return seen
	}
	k.hi ^= longMark // so that no key is the zero of an empty place
	places := &r.short[hash%uint64(len(r.short))]
	if places[0] == k || places[1] == k {
		return true
	}
	places[0], places[1] = k, places[0]
	return false
}
