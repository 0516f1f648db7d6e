// Command jobs runs the scenarios that its arguments name, in order, and prints what each one finds.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/wick/wick/libs/rdd"
)

var scenarios = map[string]func(context.Context, *rdd.Session) error{
	"both":           awaitBothExecutors,
	"words":          countWords,
	"pause":          pause,
	"flags":          readFlags,
	"surroundings":   readSurroundings,
	"large":          moveLargeValues,
	"cache":          shareCache,
	"loop":           loop,
	"gated":          shuffleAfterGate,
	"span":           startSpan,
	"zone":           tellZone,
	"hang":           hang,
	"stubborn":       cancelStubbornTask,
	"crash-once":     func(ctx context.Context, s *rdd.Session) error { return show(crashes.On(s, 1).Collect(ctx)) },
	"crash-always":   func(ctx context.Context, s *rdd.Session) error { return crashes.On(s, 1000).Run(ctx) },
	"crash-driver":   crashDriver,
	"in-place":       markInPlace,
	"panic":          func(ctx context.Context, s *rdd.Session) error { return panics.On(s, 0).Run(ctx) },
	"bad-record":     func(ctx context.Context, s *rdd.Session) error { return badRecords.On(s, 1).Run(ctx) },
	"differs":        func(ctx context.Context, s *rdd.Session) error { return differs.On(s, 1).Run(ctx) },
	"three-failures": failThreeTimes,
	"straggler":      outrunStraggler,
	"pools":          sharePools,
	"keep":           keep,
	"hold":           hold,
	"reread":         reread,
	"rollback":       spanRollback,
	"define-late":    defineLate,
	"poison-write":   failLater("out"),
	"poison-map":     failLater(""),
	"adapt":          func(ctx context.Context, s *rdd.Session) error { return show(adapts.On(s, -1).Collect(ctx)) },
	"adapt-poison":   func(ctx context.Context, s *rdd.Session) error { return adapts.On(s, 50_007).Run(ctx) },
	"leak-secret":    leakSecret,
	"crash-secret":   crashWithSecret,
	"resource":       shareResource,
	"reuse":          reuseShuffle,
	"oversleep":      oversleep,
	"three-shuffles": shuffleThrice,
	"collect-bulk":   collectBulk,
	"stream-bulk":    streamBulk,
	"long-lines":     countLongLines,
	"hoard":          func(ctx context.Context, s *rdd.Session) error { return hoards.On(s, 1).Run(ctx) },
	"flaky-node":     func(ctx context.Context, s *rdd.Session) error { return badNode.On(s, true).Run(ctx) },
	"slow-node":      func(ctx context.Context, s *rdd.Session) error { return badNode.On(s, false).Run(ctx) },
}

// gates is the folder in which the test, the driver and tasks signal to each other by making files.
var gates = os.Getenv("GATES")

func main() {
	if os.Getenv("DEFINE_TWICE") != "" {
		rdd.Define("crashes", numbers)
	}
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		driverRuns = true
		flag.Parse() // which a worker never reaches
		for _, name := range flag.Args() {
			if err := scenarios[name](ctx, s); err != nil {
				return err
			}
		}
		return nil
	})
}

func numbers(p *rdd.Plan, n int64) rdd.RDD[int64] { return rdd.Range(p, 0, n) }

func show[T any](value T, err error) error {
	if err == nil {
		fmt.Println(value)
	}
	return err
}

func open(gate string) error { return os.WriteFile(gates+"/"+gate, nil, 0o600) }

func await(ctx context.Context, gate string) error {
	for ctx.Err() == nil {
		if _, err := os.Stat(gates + "/" + gate); err == nil {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	return context.Cause(ctx)
}

// pause keeps the application alive while the test looks at it.
func pause(ctx context.Context, _ *rdd.Session) error {
	fmt.Println("paused")
	return await(ctx, "resume")
}
