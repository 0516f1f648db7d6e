package keyed

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
)

var le = binary.LittleEndian

// key is a key's canonical bytes packed into two words, so that most keys are hashed and compared in
// registers. A long key always travels with a slice of its bytes, by convention named long.
//
//	short   lo: bytes 0 to 7      hi: bytes 8 to 14, and the length in the top byte; the rest is zero
//	long    lo: the bytes' hash   hi: longMark, and in a table the bytes' place in its arena
type key struct{ lo, hi uint64 }

const (
	maxShortKey = 15
	lengthShift = 56
	longMark    = 0xff << lengthShift
)

func (k key) isLong() bool { return k.hi >= longMark }

// shortMasks keeps the first n bytes of two words.
var shortMasks = func() (masks [maxShortKey + 1]key) {
	for n := range masks {
		masks[n] = key{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// pack packs canonical bytes. It reads a fixed 16 and masks them, since a branch on the length is
// mispredicted about once a key.
func pack(data []byte) key {
	n := len(data)
	if n > maxShortKey {
		return key{codec.Hash(data), longMark}
	}
	if cap(data) < 16 {
		var padded [16]byte
		copy(padded[:], data)
		return key{le.Uint64(padded[:]), le.Uint64(padded[8:]) | uint64(n)<<lengthShift}
	}
	data = data[:16]
	mask := shortMasks[n]
	return key{le.Uint64(data) & mask.lo, le.Uint64(data[8:])&mask.hi | uint64(n)<<lengthShift}
}

// packText is pack for the bytes of a string key shorter than maxShortKey, without making them. Text
// that is written in small pieces and read back in words stalls the processor.
func packText(text []byte) key {
	n := uint64(len(text))
	if n >= 8 {
		return key{le.Uint64(text)<<8 | n, lastBytes(text) | (n+1)<<lengthShift}
	}
	return key{fewBytes(text)<<8 | n, (n + 1) << lengthShift}
}

// fewBytes loads up to seven.
func fewBytes(text []byte) uint64 {
	n := len(text)
	if n >= 4 {
		return uint64(le.Uint32(text)) | uint64(le.Uint32(text[n-4:]))<<(8*(n-4)&63)
	} else if n == 0 {
		return 0
	}
	return (uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16) & shortMasks[n].lo
}

// lastBytes loads all but the first seven, of 8 to 14.
func lastBytes(text []byte) uint64 {
	return le.Uint64(text[len(text)-8:]) >> (8 * (15 - len(text)) & 63)
}

// packFields is packText for a key of several fields. It reports whether the key is short.
func packFields(fields []codec.Field, k unsafe.Pointer) (packed key, short bool) {
	var used uint64 // bytes
	for _, f := range fields {
		var word uint64
		at, size := unsafe.Add(k, f.Offset), uint64(f.Size)
		if size != 0 {
			word = number(at, size)
		} else if text := *(*string)(at); len(text) < 8 {
			word, size = fewBytes(bytesOf(text))<<8|uint64(len(text)), uint64(len(text)+1)
		} else {
			word, size = le.Uint64(bytesOf(text))<<8|uint64(len(text)), uint64(len(text)+1)
			packed.hi |= lastBytes(bytesOf(text)) << (8 * used & 63) // nonsense only if the key is long
		}
		if over, within := bits.Mul64(word, 1<<(8*used&63)); used < 8 {
			packed = key{packed.lo | within, packed.hi | over}
		} else {
			packed.hi |= within
		}
		used += size
	}
	packed.hi |= used << lengthShift
	return packed, used <= maxShortKey
}

// number loads 1, 2, 4 or 8 bytes.
func number(at unsafe.Pointer, size uint64) uint64 {
	switch size {
	case 8:
		return le.Uint64((*[8]byte)(at)[:])
	case 4:
		return uint64(le.Uint32((*[4]byte)(at)[:]))
	case 2:
		return uint64(le.Uint16((*[2]byte)(at)[:]))
	}
	return uint64(*(*byte)(at))
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// appendBytes appends the key's canonical bytes.
func (k key) appendBytes(buf, long []byte) []byte {
	if k.isLong() {
		return append(buf, long...)
	}
	return le.AppendUint64(le.AppendUint64(buf, k.lo), k.hi)[:len(buf)+int(k.hi>>lengthShift)]
}

// Each use of a hash has a seed of its own. The keys of one partition agree in the hash that sent them
// there, and would crowd together in a table or a spill that used it again.
const (
	partitionSeed = 0x2d358dccaa6c78a5
	spillSeed     = 0x4b33a62ed433d4a3 // times the level
	binSeed       = 0x4d5a2da51de1aa47
)

// hash is the same in every process.
func (k key) hash(seed uint64) uint64 {
	return fold(fold(k.lo^seed, k.hi^0x8bb84b93962eacc9), 0x9e3779b97f4a7c15)
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// bucket returns a number from 0 to n-1.
func (k key) bucket(seed uint64, n int) int { return scale(k.hash(seed), n) }

// scale maps the top of a hash to a number from 0 to n-1.
func scale(hash uint64, n int) int {
	hi, _ := bits.Mul64(hash, uint64(n))
	return int(hi)
}
