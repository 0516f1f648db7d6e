//go:build soak

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
)

var soakApps = flag.Int("apps", 500, "how many applications TestSoak runs; a multiple of 100")

// rest outlasts the readers and cached blocks that NATS keeps for 10 s, which follow the rate and not the total.
const rest = 13 * time.Second

// allowance is how much a figure may grow: by noise, and for each application that the cluster remembers.
type allowance struct{ noise, perApp float64 }

// allowances go by the end of a figure's name. Streams and logs have limits of their own.
var allowances = map[string]allowance{
	"goroutines":          {noise: 5},
	"descriptors":         {noise: 5},
	"heap KiB":            {noise: 1024},
	"wick-rm heap KiB":    {noise: 1024, perApp: 4},
	"resident MiB":        {noise: 24},
	"files":               {},
	"nodes KiB":           {noise: 16},
	"consumers":           {noise: 8},
	"wick-web goroutines": {noise: 20}, // two for each of the 8 applications that it may hold
	"SUBMISSIONS KiB":     {},
	"STAGED KiB":          {},
	"objects KiB":         {},
}

func TestSoak(t *testing.T) {
	s := harness.New(t)
	s.Up()
	answer := writeCorpus(s)
	wordcount := s.Program(harness.Wordcount)
	var samples []map[string]float64
	for n := 1; n <= *soakApps; n++ {
		// A subtest, so that what the harness holds for a command is let go.
		if !t.Run(strconv.Itoa(n), func(t *testing.T) { runOneOfTheMix(t, s.In(t), n, wordcount, answer) }) {
			t.FailNow()
		}
		if n%100 == 0 {
			awaitIdle(t, s)
			time.Sleep(rest)
			samples = append(samples, weigh(t, s))
			fmt.Printf("%d applications have run; NATS holds %.0f MiB\n", n, samples[len(samples)-1]["NATS resident MiB"])
		}
	}
	first, last := samples[0], samples[len(samples)-1]
	for _, name := range slices.Sorted(maps.Keys(last)) {
		fmt.Printf("%-32s", name)
		for _, sample := range samples {
			fmt.Printf("%9.0f", sample[name])
		}
		fmt.Println()
		if a, bounded := allowanceOf(name); bounded && last[name]-first[name] > a.noise+a.perApp*float64(*soakApps-100) {
			t.Errorf("%s grew from %.0f to %.0f", name, first[name], last[name])
		}
	}
}

func allowanceOf(name string) (allowance, bool) {
	for start := range name {
		if a, found := allowances[name[start:]]; found {
			return a, true
		}
	}
	return allowance{}, false
}

// runOneOfTheMix ends applications in each of the ways that leave something to clear up.
func runOneOfTheMix(t *testing.T, s *harness.Sandbox, n int, wordcount, answer string) {
	switch n % 20 {
	case 3:
		start(t, s, "panic").Wait().Exits(1)
	case 7:
		running := start(t, s, "hang")
		s.Natsctl("kill", string(running.awaitTask())).Succeeds()
		running.Wait().Exits(1)
	case 11:
		start(t, s, "crash-once").Wait().Succeeds()
	case 1, 5, 9, 13:
		s.Natsctl("submit", patient, "--deploy-mode=client", wordcount, "-top=1000", "input").Succeeds().PrintsOnly(answer)
	case 15:
		app := string(s.Natsctl("submit", patient, wordcount, "-top=1000", "input").Succeeds().App())
		s.Natsctl("logs", app).Succeeds()
		s.Natsctl("events", app).Succeeds()
		scrape(t, strings.TrimPrefix(s.WebWithToken(), "http://")+"/apps/"+app)
	default:
		s.Natsctl("submit", patient, wordcount, "-top=1000", "input").Succeeds().PrintsOnly(answer)
	}
}

// weigh measures an idle cluster.
func weigh(t *testing.T, s *harness.Sandbox) map[string]float64 {
	figures, token := map[string]float64{}, s.Token()
	for _, name := range []string{"wick-rm", "node-1", "node-2", "wick-web"} {
		var groups []struct{ Targets []string }
		check(t, json.Unmarshal(read(t, s.Home, "targets", name+".json"), &groups))
		address := groups[0].Targets[0]
		for range 2 { // the second collection empties the pools
			scrape(t, "me:"+token+"@"+address+"/debug/pprof/heap?gc=1")
		}
		page := scrape(t, address+"/metrics")
		metric := func(name string) float64 {
			value, err := strconv.ParseFloat(regexp.MustCompile(`\n` + name + ` (.*)`).FindStringSubmatch(page)[1], 64)
			check(t, err)
			return value
		}
		figures[name+" heap KiB"] = metric("go_memstats_heap_alloc_bytes") / (1 << 10)
		figures[name+" resident MiB"] = metric("process_resident_memory_bytes") / (1 << 20)
		figures[name+" goroutines"] = metric("go_goroutines")
		figures[name+" descriptors"] = metric("process_open_fds")
	}
	weighNATS(t, s, figures)
	for _, folder := range []string{"nodes", "nats", "logs"} {
		check(t, filepath.Walk(filepath.Join(s.Home, folder), func(path string, info fs.FileInfo, err error) error {
			if filepath.Base(path) == "programs" { // a cache with its own limit, which a node fills when it first needs one
				return filepath.SkipDir
			}
			if err == nil { // else it has just been removed
				figures["disk, "+folder+" KiB"] += float64(info.Size()) / (1 << 10)
				if folder == "nodes" {
					figures["disk, nodes' files"]++
				}
			}
			return nil
		}))
	}
	return figures
}

func weighNATS(t *testing.T, s *harness.Sandbox, figures map[string]float64) {
	pid, err := home.Dir(s.Home).Owner()
	check(t, err)
	server := process.Process{Pid: int32(pid)}
	memory, err := server.MemoryInfo()
	check(t, err)
	descriptors, err := server.NumFDs()
	check(t, err)
	figures["NATS resident MiB"], figures["NATS descriptors"] = float64(memory.RSS>>20), float64(descriptors)

	client, err := nats.Connect(s.URL(), nats.UserCredentials(s.Keys().Path(credsfile.OperatorFile)))
	check(t, err)
	defer client.Close()
	js, err := jetstream.New(client)
	check(t, err)
	streams := js.ListStreams(t.Context())
	for stream := range streams.Info() {
		if stream.Config.MaxBytes <= 0 && stream.Config.MaxAge == 0 {
			t.Errorf("stream %s has no limit", stream.Config.Name)
		}
		figures[stream.Config.Name+" KiB"] = float64(stream.State.Bytes >> 10)
		figures["NATS consumers"] += float64(stream.State.Consumers)
	}
	check(t, streams.Err())
}
