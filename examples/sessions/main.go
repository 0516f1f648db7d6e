// Command sessions cuts each user's page views into visits.
//
//	sessions [-gap 30m] PATTERN DIR
//
// It reads JSON Lines such as {"user":"ann","time":"2026-03-01T09:00:00Z","path":"/"}, and writes CSV
// into one folder for each day.
package main

import (
	"context"
	"errors"
	"flag"
	"slices"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type view struct {
	User string    `json:"user"`
	Time time.Time `json:"time"`
	Path string    `json:"path"`
}

type session struct {
	Day     string    `csv:"day"`
	User    string    `csv:"user"`
	Start   time.Time `csv:"start"`
	End     time.Time `csv:"end"`
	Landing string    `csv:"landing"`
	Views   int       `csv:"views"`
}

type job struct {
	Logs, Out string
	Gap       time.Duration // a longer pause starts a new session
}

var sessionize = rdd.Define("sessions", func(p *rdd.Plan, j job) rdd.RDD[files.Part] {
	byUser := rdd.GroupByKey(rdd.KeyBy(files.JSONL[view](p, j.Logs), func(v view) string { return v.User }))
	sessions := rdd.FlatMap(rdd.Values(byUser), func(views []view, emit func(session)) {
		slices.SortFunc(views, func(a, b view) int { return a.Time.Compare(b.Time) })
		var s session
		for _, v := range views {
			if s.Views > 0 && v.Time.Sub(s.End) > j.Gap {
				emit(s)
				s.Views = 0
			}
			if s.Views == 0 {
				s = session{Day: v.Time.UTC().Format(time.DateOnly), User: v.User, Start: v.Time, Landing: v.Path}
			}
			s.End = v.Time
			s.Views++
		}
		emit(s)
	})
	return files.WriteCSV(sessions, j.Out, files.PartitionBy("day"))
})

func main() {
	gap := flag.Duration("gap", 30*time.Minute, "the longest pause within a session")
	flag.Parse()

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if flag.NArg() != 2 {
			return errors.New("usage: sessions [-gap 30m] PATTERN DIR")
		}
		return sessionize.On(s, job{flag.Arg(0), flag.Arg(1), *gap}).Run(ctx)
	})
}
