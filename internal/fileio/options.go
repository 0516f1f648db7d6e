package fileio

import (
	"fmt"

	"github.com/wick/wick/internal/engine"
)

// The options that formats share. libs/files makes them, and they are named as it does.
const (
	SplitSizeOption   engine.OptionKey[int64]       = "SplitSize"
	RecursiveOption   engine.OptionKey[bool]        = "Recursive"
	PartitionByOption engine.OptionKey[[]string]    = "PartitionBy"
	CompressOption    engine.OptionKey[Compression] = "Gzip or Zstd"
)

// Size returns the value of an option that is a number of bytes, or 0 if it was not given.
func Size(n *engine.Node, key engine.OptionKey[int64]) int64 {
	size, given := key.Of(n)
	if given && size < 1 {
		n.Refuse(fmt.Errorf("%s(%d): give a size of at least 1 byte", key, size))
	}
	return size
}
