// Command tables is the Wick program for the benchmark's jobs on tables, which package query lists. Each is written
// as a user would first write it: ordinary structs and closures, the general operators and no settings.
//
//	tables JOB DATA OUT
//
// It prints one line that starts with RESULT. The program is apart from bench/jobs, whose size is part of what
// that one measures.
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"slices"
	"time"

	"github.com/wick/wick/bench/internal/profile"
	"github.com/wick/wick/bench/internal/query"
	"github.com/wick/wick/bench/tpch"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
)

// run is a job and its folders.
type run struct{ Job, Data, Out string }

var pipeline = rdd.Define("tables", func(p *rdd.Plan, r run) rdd.RDD[files.Part] {
	if number := query.Named(r.Job).TPCH; number > 0 {
		return files.WriteText(tpch.Queries[number](tpch.DB{Plan: p, Dir: r.Data}), r.Out)
	}
	switch r.Job {
	case "q3":
		return files.WriteText(query3(read[customer](p, r, 0), read[order](p, r, 1), read[shipment](p, r, 2)), r.Out)
	case "csv-to-parquet":
		return parquet.Write(read[lineItem](p, r, 0), r.Out)
	case "parquet-to-csv":
		return files.WriteCSV(read[lineItem](p, r, 0), r.Out)
	case "q1-nulls":
		return files.WriteText(query1WithNulls(read[nullableSale](p, r, 0)), r.Out)
	case "wide-copy":
		return parquet.Write(read[wideItem](p, r, 0), r.Out)
	case "events-jsonl", "events-parquet":
		return files.WriteText(salesByCategory(read[event](p, r, 0)), r.Out)
	case "strings-parquet", "strings-csv":
		return files.WriteText(search(read[article](p, r, 0)), r.Out)
	}
	return files.WriteText(query1(read[sale](p, r, 0)), r.Out)
})

// read reads one of the job's inputs.
func read[T any](p *rdd.Plan, r run, input int) rdd.RDD[T] {
	file := query.Named(r.Job).Inputs[input]
	switch file.Format() {
	case query.CSV:
		return files.CSV[T](p, file.In(r.Data))
	case query.JSONL:
		return files.JSONL[T](p, file.In(r.Data))
	default:
		return parquet.Read[T](p, file.In(r.Data))
	}
}

// nap is long beside the time that it takes to start a task.
const nap = 10 * time.Millisecond

// naps has a task for each core, which yields the time at which it started.
var naps = rdd.Define("naps", func(p *rdd.Plan, _ struct{}) rdd.RDD[int64] {
	return rdd.MapPartitions(rdd.Range(p, 0, 0), func(_ *rdd.Task, _ iter.Seq[int64], emit func(int64)) error {
		emit(time.Now().UnixNano())
		time.Sleep(nap)
		return nil
	})
})

// awaitExecutors returns once a task has run on every core at the same time. It gives up after a minute.
func awaitExecutors(ctx context.Context, s *rdd.Session) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		starts, err := naps.On(s, struct{}{}).Collect(ctx)
		if err != nil {
			return fmt.Errorf("wait for as many cores as the default parallelism: %w", err)
		}
		if time.Duration(slices.Max(starts)-slices.Min(starts)) < nap {
			return nil
		}
	}
}

func main() {
	if len(os.Args) != 4 || query.Named(os.Args[1]) == nil {
		log.Fatal("usage: tables JOB DATA OUT")
	}
	finishProfiles, err := profile.Start()
	if err != nil {
		log.Fatal(err)
	}
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if err := awaitExecutors(ctx, s); err != nil {
			return err
		}
		start := time.Now()
		err := pipeline.On(s, run{os.Args[1], os.Args[2], os.Args[3]}).Run(ctx)
		if err == nil {
			fmt.Printf("RESULT seconds=%f\n", time.Since(start).Seconds())
		}
		return errors.Join(err, finishProfiles())
	})
}
