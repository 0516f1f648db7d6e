package fileio

import (
	"errors"
	"fmt"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/engine/graph"
)

// The options that formats share. libs/files makes them, and they are named as it does.
const (
	SplitSizeOption    graph.OptionKey[int64]       = "SplitSize"
	RecursiveOption    graph.OptionKey[bool]        = "Recursive"
	AllowMissingOption graph.OptionKey[bool]        = "AllowMissing"
	PartitionByOption  graph.OptionKey[[]string]    = "PartitionBy"
	CompressOption     graph.OptionKey[Compression] = "Gzip or Zstd"
)

// The options that choose a mode other than [commit.Create].
const (
	ReplaceOption        graph.OptionKey[bool] = "Replace"
	ReplaceFoldersOption graph.OptionKey[bool] = "ReplaceFolders"
	ResumableOption      graph.OptionKey[bool] = "Resumable"
)

func modeOf(n *graph.Node) commit.Mode {
	chosen := commit.Create
	for mode, key := range map[commit.Mode]graph.OptionKey[bool]{commit.Replace: ReplaceOption, commit.ReplaceFolders: ReplaceFoldersOption, commit.Resume: ResumableOption} {
		if _, given := key.Of(n); given {
			if chosen != commit.Create {
				n.Refuse(errors.New("the options Replace, ReplaceFolders and Resumable exclude one another; give only one"))
			}
			chosen = mode
		}
	}
	return chosen
}

// Size returns the value of an option that is a number of bytes, or 0 if it was not given.
func Size(n *graph.Node, key graph.OptionKey[int64]) int64 {
	size, given := key.Of(n)
	if given && size < 1 {
		n.Refuse(fmt.Errorf("%s(%d): give a size of at least 1 byte", key, size))
	}
	return size
}
