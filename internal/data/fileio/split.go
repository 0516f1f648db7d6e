package fileio

import (
	"fmt"

	"github.com/wick/wick/internal/engine/graph"
)

// Split is a run of a file's bytes. Which records belong to it is for the format to say.
type Split struct {
	File
	Start, End int64
	// Line is 0 until both ends have been moved to the edges of records. It is then the number of the line at
	// Start, or [Unnumbered].
	Line int64
	// Stride is the size at which its file was cut, or 0 if that is whole.
	Stride int64
	// Sift tells a format that can to leave out the rows that fail the filters, and to count them. A task sets it.
	Sift bool
}

// Unnumbered is the [Split.Line] of a split whose edges are known, and whose line number is not.
const Unnumbered = -1

func (s Split) isEmpty() bool { return s.Start == s.End }

// IsWhole reports whether the split is all of its file.
func (s Split) IsWhole() bool { return s.Start == 0 && s.End == s.Size }

// A skim reads skimRuns runs of a split, evenly spaced, if that leaves out three quarters or more.
const (
	skimRuns     = 64
	skimRunBytes = 32 << 10
)

// runs returns the parts of the split that are to be read. Only a file that has been cut is known to allow it.
func (s Split) runs(skim *graph.Skim) []Split {
	if skim == nil {
		return []Split{s}
	}
	skim.TotalBytes += s.bytes()
	stride := (s.End - s.Start) / skimRuns
	if s.IsWhole() || stride < 4*skimRunBytes {
		skim.ReadBytes += s.bytes()
		return []Split{s}
	}
	runs := make([]Split, skimRuns)
	for i := range runs {
		start := s.Start + int64(i)*stride + stride/2
		runs[i] = Split{File: s.File, Start: start, End: start + skimRunBytes, Sift: s.Sift}
	}
	skim.ReadBytes += skimRuns * skimRunBytes
	return runs
}

// withoutPins encodes partitions as manifests digest them, which must never change. Pins differ from run to run.
func withoutPins(partitions [][]Split) []byte {
	type bareSplit struct {
		Path             string
		Size             int64
		Stamp            string
		Start, End, Line int64
	}
	var bare [][]bareSplit
	for _, partition := range partitions {
		splits := make([]bareSplit, len(partition))
		for i, s := range partition {
			splits[i] = bareSplit{s.Path, s.Size, s.Stamp, s.Start, s.End, s.Line}
		}
		bare = append(bare, splits)
	}
	return graph.Encode(bare)
}

const (
	minDefaultSplit = 64 << 10
	maxDefaultSplit = 128 << 20
	// openCost is the number of bytes that take as long to handle as a file takes to open.
	openCost = 4 << 10
	// compressionRatio is a guess at how much a compressed file grows.
	compressionRatio = 4
)

// bytes estimates the size of the split once it is decompressed.
func (s Split) bytes() int64 {
	if CompressionOf(s.Path) != Uncompressed {
		return (s.End - s.Start) * compressionRatio
	}
	return s.End - s.Start
}

// sizing is how much goes into a partition.
type sizing struct {
	split   int64
	perFile int64 // what each file counts for, besides its bytes
}

// chooseSizing uses the size or the count that was asked for. With neither, it gives every core the same
// number of equal partitions.
func chooseSizing(files []File, splitSize int64, partitions, cores int) sizing {
	var total int64
	for _, f := range files {
		total += Split{File: f, End: f.Size}.bytes()
	}
	switch {
	case splitSize > 0:
		return sizing{split: min(splitSize, max(total, 1))}
	case partitions > 0:
		return sizing{split: min(max(ceilDiv(total, int64(partitions)), 1), maxDefaultSplit)}
	}
	total += openCost * int64(len(files))
	wave := int64(max(cores, 1))
	count := wave * max(ceilDiv(total, wave*sizing{split: maxDefaultSplit}.limit()), 1) // no extra wave for a sliver
	return sizing{split: max(ceilDiv(total, count), minDefaultSplit), perFile: openCost}
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

// limit lets a partition run a tenth over, so that no sliver is left for a task of its own.
func (z sizing) limit() int64 { return z.split + z.split/10 }

// cut makes splits of the files. It asks canCut only about those that are large enough.
func (z sizing) cut(files []File, canCut func(File) (bool, error)) ([]Split, error) {
	splits := make([]Split, 0, len(files))
	for _, f := range files {
		var start int64
		if f.Size > z.limit() {
			can, err := canCut(f)
			if err != nil {
				return nil, err
			}
			if can && int64(len(splits))+f.Size/z.split > graph.MaxPartitions {
				return nil, fmt.Errorf("splits of %d bytes would make more than %d partitions; give a larger files.SplitSize",
					z.split, graph.MaxPartitions)
			}
			for ; can && f.Size-start > z.limit(); start += z.split {
				splits = append(splits, Split{File: f, Start: start, End: start + z.split, Stride: z.split})
			}
		}
		splits = append(splits, Split{File: f, Start: start, End: f.Size, Stride: min(start, z.split)})
	}
	return splits, nil
}

// pack puts neighbouring small splits into one partition.
func (z sizing) pack(splits []Split) [][]Split {
	var partitions [][]Split
	var first int
	var filled int64
	for i, s := range splits {
		weight := s.bytes() + z.perFile
		if i > first && (filled >= z.split || filled+weight > z.limit()) {
			partitions = append(partitions, splits[first:i])
			first, filled = i, 0
		}
		filled += weight
	}
	if first < len(splits) {
		partitions = append(partitions, splits[first:])
	}
	return partitions
}
