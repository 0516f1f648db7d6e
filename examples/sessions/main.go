// Command sessions cuts each user's clicks into sessions, and counts how far those get through a funnel.
//
//	sessions [-gap 30m] [-funnel /,/pricing,/signup] PATTERN DIR
//
// It reads JSON Lines, in any order and with repeats, such as
//
//	{"id":"e1","time":"2026-03-01T09:00:00Z","user":{"id":"ann"},"page":{"path":"/"},"context":{"campaign":{"source":"search"}}}
//
// It writes the sessions as CSV, into one folder for each day, and prints the funnel. A session reaches a step if it
// visits that page after those of the earlier steps.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// click has only the fields that are needed. Without its id or its user it would be taken for another, so they are required.
type click struct {
	ID   string    `json:"id" wick:"required"`
	Time time.Time `json:"time" wick:"required"`
	User struct {
		ID string `json:"id" wick:"required"`
	} `json:"user" wick:"required"`
	Page struct {
		Path string `json:"path"`
	} `json:"page"`
	Context struct {
		Campaign struct {
			Source string `json:"source"`
		} `json:"campaign"`
	} `json:"context" wick:"missingok"`
}

type session struct {
	Day     string    `csv:"day"`
	User    string    `csv:"user"`
	Start   time.Time `csv:"start"`
	End     time.Time `csv:"end"`
	Source  string    `csv:"source"`
	Landing string    `csv:"landing"`
	Clicks  int       `csv:"clicks"`
	Steps   int       `csv:"steps"` // of the funnel
}

type job struct {
	Logs   string
	Gap    time.Duration // a longer pause starts a new session
	Funnel []string      // paths
}

var sessionize = rdd.Define("sessions", func(p *rdd.Plan, j job) rdd.RDD[session] {
	clicks := rdd.DistinctBy(files.JSONL[click](p, j.Logs), func(c click) string { return c.ID })
	byUser := rdd.KeyBy(clicks, func(c click) string { return c.User.ID })
	byTime := func(a, b click) int { return a.Time.Compare(b.Time) }

	// A user's clicks are streamed, so a robot's need not fit in memory.
	return rdd.MapSortedGroups(byUser, byTime, func(user string, clicks iter.Seq[click], emit func(session)) error {
		var s session
		for c := range clicks {
			at := c.Time.UTC()
			if s.Clicks > 0 && at.Sub(s.End) > j.Gap {
				emit(s)
				s.Clicks = 0
			}
			if s.Clicks == 0 {
				s = session{Day: at.Format(time.DateOnly), User: user, Start: at, Source: c.Context.Campaign.Source, Landing: c.Page.Path}
			}
			s.End = at
			s.Clicks++
			if s.Steps < len(j.Funnel) && c.Page.Path == j.Funnel[s.Steps] {
				s.Steps++
			}
		}
		emit(s)
		return nil
	}).Cache()
})

type output struct {
	Sessions rdd.Dataset[session]
	Dir      string
}

var save = rdd.Define("save", func(p *rdd.Plan, o output) rdd.RDD[files.Part] {
	return files.WriteCSV(o.Sessions.In(p), o.Dir, files.PartitionBy("day"))
})

// countBySteps gives the number of sessions that ended after each number of steps.
var countBySteps = rdd.Define("funnel", func(p *rdd.Plan, sessions rdd.Dataset[session]) rdd.RDD[rdd.Pair[int, int64]] {
	return rdd.CountByValue(rdd.Map(sessions.In(p), func(s session) int { return s.Steps }))
})

func analyse(ctx context.Context, s *rdd.Session, j job, dir string, report io.Writer) error {
	sessions := sessionize.On(s, j)
	if err := save.On(s, output{sessions, dir}).Run(ctx); err != nil {
		return err
	}
	ended, err := countBySteps.On(s, sessions).Collect(ctx)
	if err != nil {
		return err
	}
	reached := make([]int64, 1+len(j.Funnel))
	for _, count := range ended {
		for step := range count.Key + 1 {
			reached[step] += count.Value
		}
	}
	for step, name := range append([]string{"sessions"}, j.Funnel...) {
		fmt.Fprintf(report, "%s\t%d\t%.0f%%\n", name, reached[step], 100*float64(reached[step])/float64(max(reached[0], 1)))
	}
	return nil
}

func main() {
	gap := flag.Duration("gap", 30*time.Minute, "the longest pause within a session")
	funnel := flag.String("funnel", "/,/pricing,/signup", "the paths of the funnel's steps, with commas between")
	flag.Parse()

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if flag.NArg() != 2 {
			return errors.New("usage: sessions [-gap 30m] [-funnel PATH,PATH...] PATTERN DIR")
		}
		return analyse(ctx, s, job{flag.Arg(0), *gap, strings.Split(*funnel, ",")}, flag.Arg(1), os.Stdout)
	})
}
