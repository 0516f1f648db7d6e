package approx_test

import (
	"github.com/wick/wick/libs/approx"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// For each path: how many clients asked for it, and its median and 99th percentile of latency.
func Example() {
	type request struct {
		Path, Client string
		Millis       float64
	}
	type report struct {
		Path     string
		Clients  int64
		P50, P99 float64
	}
	rdd.Define("paths", func(p *rdd.Plan, logs string) rdd.RDD[report] {
		requests := rdd.KeyBy(files.JSONL[request](p, logs), func(r request) string { return r.Path })
		clients := approx.CountDistinctByKey(rdd.MapValues(requests, func(r request) string { return r.Client }))
		latency := approx.QuantilesByKey(rdd.MapValues(requests, func(r request) float64 { return r.Millis }), []float64{0.5, 0.99})
		return rdd.JoinWith(clients, latency, func(path string, clients int64, q []float64) report { return report{path, clients, q[0], q[1]} })
	})
}
