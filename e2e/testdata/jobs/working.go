package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// tasks runs f once in each of n partitions.
func tasks[T any](p *rdd.Plan, n int, f func(*rdd.Task) (T, error)) rdd.RDD[T] {
	return rdd.MapPartitions(rdd.Range(p, 0, 0, rdd.Partitions(n)), func(t *rdd.Task, _ iter.Seq[int64], emit func(T)) error {
		v, err := f(t)
		emit(v)
		return err
	})
}

// meet holds sides 0 and 1 until both run, which takes two one-core executors.
func meet(t *rdd.Task, place string, side int) error {
	if err := open(place + strconv.Itoa(side)); err != nil {
		return err
	}
	return await(t.Context(), place+strconv.Itoa(1-side))
}

var meeting = rdd.Define("meeting", func(p *rdd.Plan, place string) rdd.RDD[bool] {
	return tasks(p, 2, func(t *rdd.Task) (bool, error) { return true, meet(t, place, t.Partition()) })
})

func awaitBothExecutors(ctx context.Context, s *rdd.Session) error {
	return meeting.On(s, rand.Text()).Run(ctx)
}

var (
	greeting = flag.String("greeting", "unset", "")
	names    []string
)

func init() {
	flag.Func("name", "", func(name string) error {
		names = append(names, name)
		return nil
	})
}

var flagValues = rdd.Define("flags", func(p *rdd.Plan, _ struct{}) rdd.RDD[string] {
	return tasks(p, 1, func(*rdd.Task) (string, error) { return fmt.Sprint(*greeting, names), nil })
})

func readFlags(ctx context.Context, s *rdd.Session) error {
	return show(flagValues.On(s, struct{}{}).Collect(ctx))
}

var surroundings = rdd.Define("surroundings", func(p *rdd.Plan, paths []string) rdd.RDD[string] {
	contents := rdd.TryMap(rdd.Parallelize(p, paths), func(path string) (string, error) {
		data, err := os.ReadFile(path)
		return string(data), err
	})
	return rdd.Map(contents, func(text string) string { return os.ExpandEnv(text) })
})

func readSurroundings(ctx context.Context, s *rdd.Session) error {
	return show(surroundings.On(s, []string{"alias", "unpacked/inner/file.txt"}).Collect(ctx))
}

var echo = rdd.Define("echo", func(p *rdd.Plan, data []byte) rdd.RDD[[]byte] {
	return tasks(p, 2, func(t *rdd.Task) ([]byte, error) { return data[t.Partition():], nil })
})

func moveLargeValues(ctx context.Context, s *rdd.Session) error {
	data := make([]byte, 24<<20)
	rand.Read(data)
	got, err := echo.On(s, data).Collect(ctx)
	return show(slices.EqualFunc(got, [][]byte{data, data[1:]}, bytes.Equal), err)
}

var cached = rdd.Define("cached", func(p *rdd.Plan, n int64) rdd.RDD[int64] {
	computed := p.Counter("computed")
	return rdd.MapPartitions(rdd.Range(p, 0, n, rdd.Partitions(2)), func(t *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
		fmt.Println("computing partition", t.Partition())
		for v := range in {
			computed.Add(1)
			emit(v)
		}
		return meet(t, "fill", t.Partition())
	}).Cache()
})

type reader struct {
	Numbers rdd.Dataset[int64]
	Side    int
}

var sums = rdd.Define("sums", func(p *rdd.Plan, r reader) rdd.RDD[int64] {
	return rdd.MapPartitions(r.Numbers.In(p), func(t *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
		var sum int64
		for v := range in {
			sum += v
		}
		err := meet(t, "read", r.Side)
		emit(sum)
		return err
	})
})

// shareCache fills a cache on two executors, and then reads its first partition on both at once.
func shareCache(ctx context.Context, s *rdd.Session) error {
	d := cached.On(s, 1000)
	if err := d.Run(ctx); err != nil {
		return err
	}
	if err := show(d.Counter("computed")); err != nil {
		return err
	}
	readers, ctx := errgroup.WithContext(ctx)
	for side := range 2 {
		readers.Go(func() error { return show(sums.On(s, reader{d, side}).Take(ctx, 1)) })
	}
	return readers.Wait()
}

type cell = rdd.Pair[int64, int64]

// rotate moves each value to the next of ten keys, and adds one to it.
var rotate = rdd.Define("rotate", func(p *rdd.Plan, last rdd.Dataset[cell]) rdd.RDD[cell] {
	if last.IsZero() {
		return rdd.Map(numbers(p, 10), func(k int64) cell { return cell{Key: k} })
	}
	moved := rdd.Map(last.In(p), func(c cell) cell { return rdd.KV((c.Key+1)%10, c.Value+1) })
	return rdd.ReduceByKey(moved, func(a, b int64) int64 { return a + b })
})

func loop(ctx context.Context, s *rdd.Session) error {
	d := rotate.On(s, rdd.Dataset[cell]{})
	for range 300 {
		d = rotate.On(s, d)
		if err := d.Run(ctx); err != nil {
			return err
		}
	}
	cells, err := d.Collect(ctx)
	var sum int64
	for _, c := range cells {
		sum += c.Value
	}
	return show(sum, err)
}

var gated = rdd.Define("gated", func(p *rdd.Plan, gate string) rdd.RDD[rdd.Pair[string, int64]] {
	return rdd.CountByValue(tasks(p, 6, func(t *rdd.Task) (string, error) {
		if err := open("running"); err != nil {
			return "", err
		}
		return "tasks", await(t.Context(), gate)
	}))
})

func shuffleAfterGate(ctx context.Context, s *rdd.Session) error {
	return show(gated.On(s, "resume").Collect(ctx))
}

// reuseShuffle reads one shuffle in three jobs, and pauses before the last.
func reuseShuffle(ctx context.Context, s *rdd.Session) error {
	counts := gated.On(s, "running")
	if err := errors.Join(counts.Run(ctx), counts.Run(ctx), pause(ctx, s)); err != nil {
		return err
	}
	return show(counts.Collect(ctx))
}

// hang runs tasks that end only when they are killed.
func hang(ctx context.Context, s *rdd.Session) error { return gated.On(s, "never").Run(ctx) }

var traced = rdd.Define("traced", func(p *rdd.Plan, name string) rdd.RDD[rdd.Pair[string, int64]] {
	return rdd.CountByValue(tasks(p, 2, func(t *rdd.Task) (string, error) {
		_, span := otel.Tracer("jobs").Start(t.Context(), name)
		span.End()
		return name, nil
	}))
})

func startSpan(ctx context.Context, s *rdd.Session) error {
	return traced.On(s, "user's work").Run(ctx)
}

var words = rdd.Define("words", func(p *rdd.Plan, pattern string) rdd.RDD[rdd.Pair[string, int64]] {
	lines := files.Text(p, pattern, rdd.Partitions(2))
	return rdd.CountByValue(rdd.MapPartitions(lines, func(t *rdd.Task, in iter.Seq[string], emit func(string)) error {
		fmt.Println("splitting partition", t.Partition())
		for line := range in {
			for word := range strings.FieldsSeq(line) {
				emit(word)
			}
		}
		return meet(t, "split", t.Partition())
	}))
})

// countWords reads two files, each on its own executor.
func countWords(ctx context.Context, s *rdd.Session) error {
	pairs, err := words.On(s, "input").Collect(ctx)
	counts := map[string]int64{}
	for _, p := range pairs {
		counts[p.Key] += p.Value
	}
	return show(counts, err)
}
