package suite

import (
	"fmt"
	"math"
	"slices"

	"github.com/wick/wick/bench/internal/query"
)

// printTPCH has a line for each query, and then the geometric means and the worst ratios. A query that lacks a time
// leaves those unknown, so that a failure cannot improve them.
func (s *Sitting) printTPCH(jobs []Job) {
	var (
		lines               [][]string
		wick, duckDB, spark []float64
	)
	for _, job := range jobs {
		took := func(engine string) float64 { return s.median(row{job.Name, engine}, timeOf) }
		w, d, sp := took(Wick), took(DuckDB), took(Spark)
		wick, duckDB, spark = append(wick, w), append(duckDB, d), append(spark, sp)
		lines = append(lines, []string{job.Name, seconds(w), seconds(d), times(w / d), atMost(w/d, job.table.Target), seconds(sp), times(sp / w), ""})
	}
	if !slices.ContainsFunc(wick, func(t float64) bool { return t > 0 }) {
		return
	}
	worst := func(of func([]float64) float64, over, under []float64) string {
		ratios := make([]float64, len(jobs))
		for i := range ratios {
			ratios[i] = over[i] / under[i]
		}
		if i := slices.Index(ratios, of(ratios)); i >= 0 {
			return times(ratios[i]) + " (" + jobs[i].Name + ")"
		}
		return unknown
	}
	w, d, sp := geometricMean(wick), geometricMean(duckDB), geometricMean(spark)
	lines = append(lines,
		[]string{
			fmt.Sprint("Geometric mean of ", len(jobs)), seconds(w), seconds(d), times(w / d), atMost(w/d, query.TPCHOverDuckDB),
			seconds(sp), times(sp / w), atLeast(sp/w, query.TPCHUnderSpark),
		},
		[]string{"Worst", "", "", worst(slices.Max, wick, duckDB), "", "", worst(slices.Min, spark, wick), ""})
	s.printTable([]string{"Query", "Wick", "DuckDB", "Wick over DuckDB", "At most", "Spark", "Spark over Wick", "At least"}, lines)
	fmt.Fprintln(s.Report, "\nThese queries are derived from TPC-H. The figures are no audited TPC result, and cannot be compared with one.")
}

func geometricMean(figures []float64) float64 {
	var logs float64
	for _, f := range figures {
		logs += math.Log(f)
	}
	return math.Exp(logs / float64(len(figures)))
}
