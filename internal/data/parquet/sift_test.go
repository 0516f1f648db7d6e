package parquet_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// parcel has columns in no order, so that statistics skip nothing. Weight is null only in some batches.
type parcel struct {
	ID     int64
	Mode   string    `parquet:",dict"`
	Day    time.Time `parquet:",date,dict"`
	Price  int64
	Label  string
	Weight int16 `parquet:",optional"`
}

var firstDay = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func parcels(count int) []parcel {
	rng, rows := rand.New(rand.NewPCG(3, 4)), make([]parcel, count)
	for i := range rows {
		rows[i] = parcel{int64(i), fmt.Sprint("mode ", rng.IntN(7)), firstDay.AddDate(0, 0, rng.IntN(1000)), rng.Int64N(1e9), fmt.Sprint(rng.Int()), int16(1 + rng.IntN(100))}
		if i/3000%2 == 1 && rng.IntN(10) == 0 {
			rows[i].Weight = 0
		}
	}
	return rows
}

func TestSiftingColumnsKeepsTheRowsOfAPlainLoop(t *testing.T) {
	all, rng := parcels(140_000), rand.New(rand.NewPCG(5, 6)) // two row groups, each with its dictionaries
	s, take := metered(t)
	path := written(t, rddtest.Session(t), all...)
	for range 12 {
		mode, from, price, weight := fmt.Sprint("mode ", rng.IntN(7)), firstDay.AddDate(0, 0, rng.IntN(1000)), rng.Int64N(1e9), int16(rng.IntN(100))
		want, options := slices.Clone(all), []rdd.Option(nil)
		maybe := func(option rdd.Option, holds func(parcel) bool) {
			if rng.IntN(2) == 0 {
				want, options = slices.DeleteFunc(want, func(p parcel) bool { return !holds(p) }), append(options, option)
			}
		}
		maybe(files.Equal("Mode", mode, "mode 0"), func(p parcel) bool { return p.Mode == mode || p.Mode == "mode 0" })
		maybe(files.AtLeast("Day", from), func(p parcel) bool { return !p.Day.Before(from) })
		maybe(files.Below("Day", from.AddDate(0, 0, 300)), func(p parcel) bool { return p.Day.Before(from.AddDate(0, 0, 300)) })
		maybe(files.Below("Price", price), func(p parcel) bool { return p.Price < price })
		maybe(files.AtLeast("Label", "2"), func(p parcel) bool { return p.Label >= "2" })
		maybe(files.Below("Weight", weight), func(p parcel) bool { return p.Weight != 0 && p.Weight < weight })
		got, m := collect(t, reading[parcel](s, path, options...)), take()
		if !slices.Equal(got, want) || m.InputRecords+m.SkippedRecords != int64(len(all)) || m.InputRecords-m.FilteredRecords != int64(len(want)) {
			t.Fatalf("got %d rows, want %d; %d were read, %d filtered out and %d skipped", len(got), len(want), m.InputRecords, m.FilteredRecords, m.SkippedRecords)
		}
	}
}

func TestARowThatIsSiftedOutIsStillBad(t *testing.T) {
	type stored struct{ Odd, Size int64 }
	type narrow struct {
		Odd  int64
		Size int8
	}
	rows := make([]stored, 3000)
	for i := range rows {
		rows[i].Odd = int64(i % 2)
	}
	rows[2000].Size = 300
	s, path := rddtest.Session(t), foreign(t, rows)
	fails(t, reading[narrow](s, path, files.Equal[int64]("Odd", 1)), "row 2001", `column "Size"`, "300")
}

func BenchmarkSift(b *testing.B) {
	type stored struct {
		ID, Price, Weight int64
		Mode              string `parquet:",dict"`
		Day               int32  `parquet:",date,dict"`
		Label             string
	}
	var rows []stored
	var passing int
	for _, p := range parcels(500_000) {
		rows = append(rows, stored{p.ID, p.Price, int64(p.Weight), p.Mode, int32(p.Day.Unix() / 86400), p.Label})
		if p.Mode == "mode 1" && p.Day.Year() == 2020 {
			passing++
		}
	}
	path := filepath.Join(b.TempDir(), "parcels.parquet")
	if err := pq.WriteFile(path, rows); err != nil {
		b.Fatal(err)
	}
	benchmarkCount[parcel](b, path, passing, files.Equal("Mode", "mode 1"), files.Below("Day", firstDay.AddDate(1, 0, 0)))
}
