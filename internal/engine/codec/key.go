package codec

import (
	"reflect"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Key gives keys of type K their canonical bytes: two keys are the same exactly when their bytes are.
// 0.0 and -0.0 are one key, and so are all NaNs. A time is its instant, and decodes in UTC. No key's
// bytes begin with another's.
type Key[K comparable] struct{ program *program }

// KeyFor returns the encoding of keys of type K. It refuses a type that compares by identity.
func KeyFor[K comparable]() (*Key[K], error) {
	p, err := compile(reflect.TypeFor[K](), forKeys)
	if err != nil {
		return nil, err
	}
	return &Key[K]{p}, nil
}

// Append appends the bytes of *k, at least one.
func (c *Key[K]) Append(buf []byte, k *K) []byte {
	return c.program.encode(buf, unsafe.Pointer(k), descent{})
}

// Decode overwrites *k with the first key in buf. Strings may point into buf, which must then never change.
func (c *Key[K]) Decode(buf []byte, k *K) (rest []byte) {
	return c.program.decode(buf, unsafe.Pointer(k), 0)
}

// Borrows reports whether a decoded key may point into the bytes that it came from.
func (c *Key[K]) Borrows() bool { return c.program.borrows }

// Normalises reports whether a decoded key may differ from the one encoded, as 0.0 does from -0.0.
func (c *Key[K]) Normalises() bool { return c.program.normalises }

// Verbatim reports whether a key's bytes are just its memory, as an integer's are.
func (c *Key[K]) Verbatim() bool { return c.program.verbatim }

// IsString reports whether K is a string in memory, and its bytes a uvarint length and then the text.
func (c *Key[K]) IsString() bool {
	steps := c.program.steps
	return len(steps) == 1 && steps[0].kind == stepString && c.program.size == unsafe.Sizeof("")
}

// Hash hashes a key's bytes, alike in every process.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }
