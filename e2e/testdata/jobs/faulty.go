package main

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/wick/wick/libs/rdd"
)

var hoards = rdd.Define("hoards", func(p *rdd.Plan, n int64) rdd.RDD[int64] {
	return rdd.Map(rdd.Range(p, 0, n, rdd.Partitions(1)), func(n int64) int64 { // the hoarder's line
		hoard := bytes.Repeat([]byte{1}, 200<<20)
		time.Sleep(time.Hour)
		runtime.KeepAlive(hoard)
		return n
	})
})

// badNode has tasks fail or crawl on node-2. The other node stops after a few, until the bad one has had its share.
var badNode = rdd.Define("bad node", func(p *rdd.Plan, flaky bool) rdd.RDD[bool] {
	var ran int
	return tasks(p, 24, func(t *rdd.Task) (bool, error) {
		dir, err := os.Getwd()
		switch ran++; {
		case err != nil:
			return false, err
		case !strings.Contains(dir, "node-2"):
			switch ran {
			case 5:
				err = await(t.Context(), "suffered")
			case 12:
				err = open("caught up")
			}
			return true, err
		case flaky && t.Attempt() == 0:
			return false, errors.New("the disk is failing")
		case flaky && ran < 12:
			return true, nil
		case flaky:
			return true, errors.Join(open("suffered"), await(t.Context(), "caught up"))
		}
		time.Sleep(800 * time.Millisecond)
		if ran == 3 {
			return true, open("suffered")
		}
		return true, nil
	})
})
