// Command nomain imports rdd and defines a pipeline, but forgets to call rdd.Main.
package main

import "github.com/wick/wick/libs/rdd"

var _ = rdd.Define("numbers", func(p *rdd.Plan, n int64) rdd.RDD[int64] { return rdd.Range(p, 0, n) })

func main() {}
