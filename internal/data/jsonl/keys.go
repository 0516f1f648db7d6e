package jsonl

import (
	"math"
	"strings"
)

// A decoder remembers this many keys for each type of struct, each of up to this many bytes. It looks others
// up each time.
const (
	maxKnownKeys     = 1024
	maxKnownKeyBytes = 128
)

// keyID is a place in a [keyTable].
type keyID uint16

const (
	// openingKey comes before an object's first key, and is itself in no text.
	openingKey keyID = iota
	// strayKey stands for the latest key that is not remembered.
	strayKey
)

// key is a key as it is written, from its opening quote to its colon.
type key struct {
	text  string
	field *field // nil if its value is not wanted
	// head and tail are the first and the last word of text, under mask. They overlap if it is short.
	head, tail, mask uint64
	tailAt           int
	// next is the key that last came after it. Most objects have the keys of the one before in the same order, so
	// a comparison takes the place of scanning a key, unescaping it and finding its field.
	next keyID
	// sibling is the next key in its bucket.
	sibling keyID
}

func newKey(text string, f *field) key {
	k := key{text: text, field: f, mask: math.MaxUint64, tailAt: max(len(text)-8, 0)}
	if len(text) < 8 {
		k.mask = 1<<(8*len(text)) - 1
	}
	k.head, k.tail = paddedWord(text), paddedWord(text[k.tailAt:])
	return k
}

// paddedWord has zeros for the bytes that s lacks.
func paddedWord(s string) (w uint64) {
	if len(s) >= 8 {
		return word(s, 0)
	}
	for i := range len(s) {
		w |= uint64(s[i]) << (8 * i)
	}
	return w
}

// mayBeAt compares the two words, which are all of a key of up to 16 bytes. It is false in the last word of s.
func (k *key) mayBeAt(s string, i int) bool {
	return i+k.tailAt+8 <= len(s) && word(s, i)&k.mask == k.head && word(s, i+k.tailAt)&k.mask == k.tail
}

// keyTable has the keys that have been met in the objects of one type. Where their order varies, a Go map
// took a third of the time of decoding.
type keyTable struct {
	keys    []key
	buckets [256]keyID
}

func newKeyTable(fields int) *keyTable {
	t := &keyTable{keys: make([]key, strayKey+1, 2*fields+2)}
	t.keys[openingKey].head = 1 // no word has that under a mask of zero
	return t
}

func (t *keyTable) bucket(text string) *keyID {
	const odd = 0x9e3779b97f4a7c15
	var hash uint64
	for i := 0; i+8 < len(text); i += 8 {
		hash = (hash ^ word(text, i)) * odd
	}
	hash = (hash ^ hash>>32 ^ paddedWord(text[max(len(text)-8, 0):])) * odd
	return &t.buckets[hash>>56]
}

// keyAt returns openingKey if there is no key at i.
func (d *decoder) keyAt(n *node, s string, i int) keyID {
	end := skipKey(s, i)
	if end == stopped {
		return openingKey
	}
	t, text := d.keys[n.id], s[i:end]
	bucket := t.bucket(text)
	for id := *bucket; id != openingKey; id = t.keys[id].sibling {
		if t.keys[id].text == text {
			return id
		}
	}
	name, _ := d.strings.read(s, i)
	f, _ := n.names.find(name, &d.scratch)
	if f != nil {
		f.entry.Filled()
	} else {
		n.roll.Unread(name)
	}
	k := newKey(text, f)
	if len(t.keys) == maxKnownKeys || len(text) > maxKnownKeyBytes {
		t.keys[strayKey] = k
		return strayKey
	}
	k.text, k.sibling = strings.Clone(text), *bucket
	*bucket, t.keys = keyID(len(t.keys)), append(t.keys, k)
	return *bucket
}
