package suite

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTargetsAreJudgedOnMedians(t *testing.T) {
	var report strings.Builder
	s := &Sitting{Report: &report}
	for at, figures := range map[row][]float64{
		{"trivial", Wick}: {0.8}, {trivialAgain, Wick}: {0.2}, {"trivial", Spark}: {20},
		{"wordcount", Wick}: {9, 4, 5}, {"wordcount", Spark}: {40}, {"wordcount", sparkFrame}: {20}, {"wordcount", DuckDB}: {6},
		{"sort", Wick}: {2, 4}, {"sort", Spark}: {21},
		{"join", Wick}: {2}, {"join", Spark}: {25}, {"join", DuckDB}: {1}, // the DataFrame form failed
		{"pagerank", Wick}: {4}, {"pagerank", Spark}: {60}, {"pagerank", Plain}: {3},
		{"skew", Spark}:   {20}, // Wick failed
		{idleFresh, Wick}: {60}, {idleAfter, Wick}: {240}, {idleFresh, Spark}: {600},
	} {
		for _, figure := range figures {
			r := run{row: at}
			r.Seconds, r.PeakMiB = figure, figure
			s.runs = append(s.runs, r)
		}
	}
	s.printTargets(compared)
	want := `
| Work | Wick | Spark | Ratio | Must reach | Aim |
| --- | --- | --- | --- | --- | --- |
| trivial | 800 ms | 20.0 s | 25.0× | 40×: **missed** | 100×: **missed** |
| trivial again | 200 ms | 20.0 s | 100× | 40×: met | 100×: met |
| wordcount | 5.00 s | 20.0 s (DataFrame) | 4.00× | 4.5×: **missed** | within 1× duckdb's time (6.00 s): met |
| sort | 3.00 s | 21.0 s | 7.00× | 6×: met | within 1× duckdb's time (-): not measured |
| join | 2.00 s | - | - | 3×: not measured | within 1× duckdb's time (1.00 s): **missed** |
| pagerank | 4.00 s | 60.0 s | 15.0× | 12×: met | within 1.5× go's time (3.00 s): met |
| idle, fresh | 60.0 MiB | 600 MiB | 10.0× | 4×: met | 10×: met |
| idle, after | 240 MiB | 600 MiB | 2.50× | 3×: **missed** | 10×: **missed** |
`
	if diff := cmp.Diff(want, report.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTPCHIsSummedUpOnlyWhereEveryQueryHasATime(t *testing.T) {
	var report strings.Builder
	s := &Sitting{Report: &report}
	for at, figure := range map[row]float64{
		{"tpch-1", Wick}: 1, {"tpch-1", DuckDB}: 2, {"tpch-1", Spark}: 8,
		{"tpch-3", Wick}: 4, {"tpch-3", DuckDB}: 2, // Spark failed
	} {
		r := run{row: at}
		r.Seconds = figure
		s.runs = append(s.runs, r)
	}
	s.printTPCH([]Job{jobNamed("tpch-1"), jobNamed("tpch-3")})
	want := `
| tpch-1 | 1.00 s | 2.00 s | 0.500× | 4×: met | 8.00 s | 8.00× |  |
| tpch-3 | 4.00 s | 2.00 s | 2.00× | 1.5×: **missed** | - | - |  |
| Geometric mean of 2 | 2.00 s | 2.00 s | 1.00× | 2×: met | - | - | 5×: not measured |
| Worst |  |  | 2.00× (tpch-3) |  |  | - |  |
`
	if !strings.Contains(report.String(), want) {
		t.Errorf("got%s\nwhich lacks%s", &report, want)
	}
}
