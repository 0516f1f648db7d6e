package query

import (
	"fmt"
	"regexp"
)

// tpchTables are the tables of TPC-H. Each is a Parquet file of that name.
var tpchTables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// The targets for the queries of TPC-H, as geometric means.
const (
	// TPCHOverDuckDB is the most that Wick's time may be, over DuckDB's.
	TPCHOverDuckDB = 2
	// TPCHUnderSpark is the least that Spark's time may be, over Wick's.
	TPCHUnderSpark = 5
)

func tpchJobs() (jobs []Job) {
	for number := 1; number <= 22; number++ {
		job := Job{Name: fmt.Sprint("tpch-", number), query: fmt.Sprintf("tpch/%02d", number), Output: Lines, Target: 4, TPCH: number}
		if number == 3 {
			job.Target = 1.5
		}
		for _, table := range tpchTables {
			if regexp.MustCompile(`\b` + table + `\b`).MatchString(job.SQL()) {
				job.Inputs = append(job.Inputs, File(table+".parquet"))
			}
		}
		jobs = append(jobs, job)
	}
	return jobs
}
