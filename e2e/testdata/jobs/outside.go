package main

import (
	"context"
	"fmt"
	"hash/fnv"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type poison struct {
	Seed   int64 // differs in each run of the driver
	Secret string
	Source rdd.Dataset[int64]
	Out    string // where to write, or "" to shuffle again
}

var spread = rdd.Define("spread", func(p *rdd.Plan, seed int64) rdd.RDD[int64] {
	return rdd.Repartition(rdd.Range(p, seed, seed+300), 5).Checkpoint()
})

// poisoned fails in partition 2, with a digest of what that read, unless CURED is set.
var poisoned = rdd.Define("poisoned", func(p *rdd.Plan, a poison) rdd.RDD[string] {
	in := rdd.Repartition(rdd.Repartition(a.Source.In(p), 3).Cache(), 4)
	lines := rdd.MapPartitions(in, func(t *rdd.Task, in iter.Seq[int64], emit func(string)) error {
		alias, err := os.ReadFile("alias")
		if err != nil {
			return err
		}
		digest := fnv.New64()
		fmt.Fprint(digest, a.Secret, alias)
		for n := range in {
			fmt.Fprint(digest, n-a.Seed, n)
			emit(strconv.FormatInt(n, 10))
		}
		if os.Getenv("CURED") != "" {
			fmt.Println("partition", t.Partition())
		} else if t.Partition() == 2 {
			return fmt.Errorf("poisoned by <%x> for %s", digest.Sum64(), a.Secret)
		}
		return nil
	})
	if a.Out == "" {
		return rdd.Repartition(lines, 2)
	}
	return rdd.Map(files.WriteText(lines, a.Out), func(part files.Part) string { return part.Path })
})

// failLater fails in a job that follows others.
func failLater(out string) func(context.Context, *rdd.Session) error {
	return func(ctx context.Context, s *rdd.Session) error {
		fmt.Println("driver ran")
		seed := time.Now().UnixNano()
		source := spread.On(s, seed)
		if err := source.Run(ctx); err != nil {
			return err
		}
		return poisoned.On(s, poison{seed, os.Getenv("DB_PASSWORD"), source, out}).Run(ctx)
	}
}

// ledger leaves a file for each opening, and renames it when it closes.
var ledger = rdd.DefineResource(func(_ context.Context, dir string) (string, error) {
	f, err := os.CreateTemp(dir, fmt.Sprint("open-", os.Getpid(), "-"))
	if err != nil {
		return "", err
	}
	return f.Name(), f.Close()
}, func(path string) error { return os.Rename(path, path+".closed") })

var sharing = rdd.Define("sharing", func(p *rdd.Plan, dir string) rdd.RDD[string] {
	get := ledger.In(p, dir)
	return tasks(p, 40, func(*rdd.Task) (string, error) {
		path, err := get()
		return filepath.Base(path), err
	})
})

func shareResource(ctx context.Context, s *rdd.Session) error { return sharing.On(s, gates).Run(ctx) }

var sleeper = rdd.Define("sleeper", func(p *rdd.Plan, _ int) rdd.RDD[string] {
	return tasks(p, 1, func(*rdd.Task) (string, error) {
		time.Sleep(time.Hour)
		return "", nil
	})
})

func oversleep(ctx context.Context, s *rdd.Session) error { return sleeper.On(s, 0).Run(ctx) }
