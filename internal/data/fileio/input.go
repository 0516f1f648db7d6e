package fileio

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// input is the files that a reader was asked for.
type input struct {
	node         *graph.Node
	pattern      string
	recursive    bool
	allowMissing bool
	format       *Reader
}

// listing is what was found of an input.
type listing struct {
	Files []File
	// Skipped counts the folders that fail a filter, and were left out.
	Skipped int
	// Missing has the paths and globs that found nothing, where that is allowed.
	Missing []string
	// Again says that a write of the job comes first, which may add to it, and may take long.
	Again bool
	// Awaited says that such a write may make some of it. That may be a reader's rejects, which are then due.
	Awaited bool
}

func (in input) search(ctx context.Context, app *graph.Application, pattern string) search {
	return search{ctx: ctx, workDir: app.WorkDir, pattern: pattern, recursive: in.recursive, allowMissing: in.allowMissing, storeFor: storage.For}
}

// list finds the files of the pattern, or of a part of it.
func (in input) list(ctx context.Context, app *graph.Application, pattern string) (listing, error) {
	s := in.search(ctx, app, pattern)
	if filters := in.format.Filters; len(filters.Tests) > 0 {
		s.skipper = &skipper{Filters: filters, record: in.format.Record, app: app, levels: map[string]*level{}}
	}
	return s.pinned()
}

// find is the reader's [graph.Node.Find]. It fails on any item of the pattern that is missing, unless an
// earlier write of the job may make that.
func (in input) find(s *graph.Survey) ([]byte, error) {
	var made []storage.Place
	for _, n := range s.Nodes {
		if n.Output != nil && !n.Ephemeral && s.Unfinished(n) && s.Before(n, in.node) {
			made = append(made, storage.Places{}.Of(n.Output(s.App)))
		}
	}
	list := func(pattern string) (listing, error) { return in.list(s.Ctx, s.App, pattern) }
	awaits := func(item string) bool {
		return slices.ContainsFunc(made, func(dir storage.Place) bool {
			return slices.ContainsFunc(globsOf(item), func(glob string) bool { return mayMatchIn(s.App.WorkDir, glob, dir) })
		})
	}
	items := splitOutsideBraces(filepath.ToSlash(in.pattern))
	awaited, again := awaits(in.pattern) || slices.ContainsFunc(items, awaits), len(made) > 0
	if !awaited && in.node.Output != nil { // its rejects may be too many
		s.ResolveFirst(in.node)
		again = false
	}
	found, err := list(in.pattern)
	if found.Again, found.Awaited = again, awaited; err == nil || !awaited {
		return graph.Encode(found), err
	}
	if !slices.ContainsFunc(items, awaits) { // the commas are part of one name
		items = nil
	}
	for _, item := range items {
		if !awaits(item) {
			if _, err := list(item); err != nil {
				return nil, err
			}
		}
		for _, glob := range globsOf(item) {
			there, _ := list(glob) // what is there already must not be cleared
			found.Files = append(found.Files, there.Files...)
		}
	}
	return graph.Encode(found), nil
}

// files returns the input's files, as the survey listed them if it can.
func (in input) files(r *graph.Resolver) (listing, error) {
	if r.Survey != nil && r.Survey.Found[in.node] != nil {
		if found := graph.Decode[listing](r.Survey.Found[in.node]); !found.Again {
			return found, nil
		} else if found.Awaited {
			if err := r.Survey.Settle(); err != nil {
				return listing{}, err
			}
		}
	}
	return in.list(r.Ctx, r.App, in.pattern)
}

// Inputs makes the node a [commit.Source].
func (input) Inputs(n *graph.Node, s *graph.Survey) []commit.Input {
	if s != nil && s.Pending(n) {
		return inputsOf(graph.Decode[listing](s.Found[n]).Files)
	}
	var files []File
	for _, split := range slices.Concat(graph.Decode[[][]Split](n.Resolved().Layout.Data)...) {
		files = append(files, split.File)
	}
	return slices.Compact(inputsOf(files))
}

// Unfiltered is the rest of [commit.Source]. Only a listing can tell where the links in a local folder lead.
func (in input) Unfiltered(s *graph.Survey, dir storage.Place) (inputs []commit.Input, _ error) {
	if len(in.format.Filters.Tests) == 0 {
		return nil, nil
	}
	var patterns []string // apart, since one may be missing until a write makes it
	for _, item := range splitOutsideBraces(filepath.ToSlash(in.pattern)) {
		patterns = append(patterns, globsOf(item)...)
	}
	for _, pattern := range slices.Compact(append(patterns, in.pattern)) { // whose commas may be part of one name
		reaches := mayMatchIn(s.App.WorkDir, pattern, dir)
		mayLink := storage.IsLocal(dir.Real) && storage.IsLocal(storage.Resolve(s.App.WorkDir, pattern))
		if !reaches && !mayLink {
			continue
		}
		found, err := in.search(s.Ctx, s.App, pattern).settled()
		if err != nil && reaches && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		inputs = append(inputs, inputsOf(found.Files)...)
	}
	return inputs, nil
}

func inputsOf(files []File) []commit.Input {
	inputs := make([]commit.Input, len(files))
	for i, f := range files {
		inputs[i] = commit.Input{Path: f.Path, Size: f.Size, Stamp: f.Stamp}
	}
	return inputs
}

// mayTakeFrom reports whether a pattern takes, or would take, files from a folder.
func mayTakeFrom(workDir, pattern string, dir storage.Place) bool {
	return slices.ContainsFunc(append(splitOutsideBraces(filepath.ToSlash(pattern)), pattern), func(item string) bool {
		return slices.ContainsFunc(globsOf(item), func(glob string) bool { return mayMatchIn(workDir, glob, dir) })
	})
}

// globsOf expands an item's braces. Listing it says what is wrong with them.
func globsOf(item string) []string {
	if strings.Count(item, "{") <= maxBraces {
		if globs, err := expandBraces(nil, item); err == nil {
			return globs
		}
	}
	return []string{item}
}

// mayMatchIn reports whether a path or a glob without braces may take files from the folder dir.
func mayMatchIn(workDir, glob string, dir storage.Place) bool {
	known := storage.Places{}
	if whole := known.Of(storage.Resolve(workDir, glob)); glob != "" && (dir.Subtree().Holds(whole) || whole.Subtree().Holds(dir)) {
		return true
	}
	base, rest := doublestar.SplitPattern(glob)
	below, err := filepath.Rel(known.Of(storage.Resolve(workDir, base)).Real, dir.Real)
	if err != nil || !filepath.IsLocal(below) || rest == "" {
		return false
	}
	names := strings.Split(filepath.ToSlash(below), "/")
	for i, segment := range strings.FieldsFunc(rest, func(r rune) bool { return r == '/' }) {
		if i == len(names) || segment == "**" {
			break
		}
		if matches, _ := doublestar.Match(segment, names[i]); !matches {
			return false
		}
	}
	return true
}
