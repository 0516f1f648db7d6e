package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/wick/wick/libs/rdd"
)

func init() {
	scenarios["spin"] = func(ctx context.Context, s *rdd.Session) error { return spinning.On(s, 1).Run(ctx) }
	scenarios["chatter"] = chatter
}

var spinning = rdd.Define("spinning", func(p *rdd.Plan, n int) rdd.RDD[int] {
	return tasks(p, n, func(t *rdd.Task) (int, error) {
		defer runtime.KeepAlive(hoard(t.Context()))
		if err := open("running"); err != nil {
			return 0, err
		}
		for sum := 0; ; sum += burn() {
			if _, err := os.Stat(gates + "/resume"); err == nil {
				return sum, nil
			}
		}
	})
})

// hoard gives a heap profile something to show, and makes a goroutine dump larger than a message.
//
//go:noinline
func hoard(ctx context.Context) []byte {
	for range 10_000 {
		go func() { <-ctx.Done() }()
	}
	return make([]byte, 32<<20)
}

//go:noinline
func burn() (sum int) {
	for i := range 10_000_000 {
		sum += i * i % 7
	}
	return sum
}

// chatter writes more than a screen while a job runs, and stops twice in the middle of a line.
func chatter(ctx context.Context, s *rdd.Session) error {
	go func() {
		fmt.Print("half")
		if await(ctx, "chatter") == nil {
			fmt.Println(" a line")
			for i := range 30 {
				fmt.Println("line", i)
			}
			fmt.Print("open")
		}
	}()
	return gated.On(s, "resume").Run(ctx)
}
