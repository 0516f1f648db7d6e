// Command lookup asks a slow, flaky HTTP service about each line of its input, and keeps to its rate limit.
//
//	lookup [-rate 50] [-partitions 100] URL PATTERN DIR
//
// It gets URL?q=LINE, and writes the answers to DIR as JSON Lines. If it fails or is killed, the same command
// goes on from the partitions that have committed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

const (
	tasks     = 2 // at once, in the whole application
	inFlight  = 8 // calls in each task
	tries     = 5
	maxAnswer = 1 << 20
)

var client = &http.Client{Timeout: 30 * time.Second}

type job struct {
	URL, In, Out     string
	Rate, Partitions int
}

type answer struct {
	Query  string `json:"query"`
	Status int    `json:"status"`
	Body   string `json:"body"`
}

var lookUp = rdd.Define("lookup", func(p *rdd.Plan, j job) rdd.RDD[files.Part] {
	// Each slot builds the pipeline, so each running task has a service of its own, and a share of the rate.
	s := &service{url: j.URL, interval: tasks * time.Second / time.Duration(j.Rate)}
	queries := files.Text(p, j.In, rdd.Partitions(j.Partitions))
	return files.WriteJSONL(rdd.MapConcurrent(queries, inFlight, s.ask, rdd.MaxTasks(tasks)), j.Out, files.Resumable())
})

type service struct {
	url      string
	interval time.Duration
	turn     sync.Mutex
}

// ask tries again by itself, since the retry of a task would repeat all its calls.
func (s *service) ask(ctx context.Context, query string) (a answer, err error) {
	for try := range tries {
		pause(ctx, time.Duration(try*try)*100*time.Millisecond)
		s.turn.Lock()
		pause(ctx, s.interval) // before the call, so that a new task starts with no burst
		s.turn.Unlock()
		if a, err = s.call(ctx, query); err == nil || ctx.Err() != nil {
			break
		}
	}
	return a, err
}

func (s *service) call(ctx context.Context, query string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"?q="+url.QueryEscape(query), nil)
	if err != nil {
		return answer{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound {
		return answer{}, fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	return answer{query, response.StatusCode, string(body)}, err
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func main() {
	rate := flag.Int("rate", 50, "the most calls a second")
	partitions := flag.Int("partitions", 100, "about how many pieces the work is committed in")
	flag.Parse()
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if flag.NArg() != 3 || *rate < 1 {
			return errors.New("usage: lookup [-rate 50] [-partitions 100] URL PATTERN DIR")
		}
		parts, err := lookUp.On(s, job{flag.Arg(0), flag.Arg(1), flag.Arg(2), *rate, *partitions}).Collect(ctx)
		if err != nil {
			return err
		}
		var answers int64
		for _, part := range parts {
			answers += part.Records
		}
		fmt.Printf("%s has %d answers\n", flag.Arg(2), answers)
		return nil
	})
}
