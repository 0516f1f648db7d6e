// Command cleanup turns untidy CSV of payments into Parquet, and sets the bad rows aside.
//
//	cleanup PATTERN DIR
//
// DIR/payments gets a folder for each country, and DIR/rejects each bad row with its file, line and reason.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
)

type payment struct {
	ID      int64     `csv:"id" parquet:"id"`
	Paid    time.Time `csv:"paid on" parquet:"paid"`
	Country string    `csv:"country" parquet:"country"`
	Amount  float64   `csv:"amount" parquet:"amount"`
	Fee     *float64  `csv:"fee" parquet:"fee"` // an empty cell is nil
}

type job struct{ In, Out string }

var clean = rdd.Define("clean", func(p *rdd.Plan, j job) rdd.RDD[files.Part] {
	rows := files.CSV[payment](p, j.In, files.DayFirst(), files.DecimalComma(), files.Rejects(j.Out+"/rejects"))
	tidy := rdd.Map(rows, func(row payment) payment {
		row.Country = strings.ToUpper(strings.TrimSpace(row.Country))
		return row
	})
	return parquet.Write(tidy, j.Out+"/payments", files.PartitionBy("country"))
})

func run(ctx context.Context, s *rdd.Session, j job) (kept, rejected int64, err error) {
	written := clean.On(s, j)
	parts, err := written.Collect(ctx)
	if err != nil {
		return 0, 0, err
	}
	for _, part := range parts {
		kept += part.Records
	}
	rejected, err = written.Counter("rejected")
	return kept, rejected, err
}

func main() {
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if len(os.Args) != 3 {
			return errors.New("usage: cleanup PATTERN DIR")
		}
		kept, rejected, err := run(ctx, s, job{os.Args[1], os.Args[2]})
		if err == nil {
			fmt.Printf("kept %d rows, and set %d aside\n", kept, rejected)
		}
		return err
	})
}
