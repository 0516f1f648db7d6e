// Command wrong breaks the rule on each line that says "want". The word after the pattern marks the finding's other line.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wick/wick/internal/cli/vet/testdata/settings"
	"github.com/wick/wick/libs/rdd"
)

type config struct {
	Min, Max int64
	Names    map[string]int64
}

func (c config) least() int64 { return c.Min } // least

type scaler interface{ scale(int64) int64 }

type times struct{ by int64 }

func (t *times) scale(n int64) int64 { return n * t.by } // scale

type cell[T any] struct{ value T }

func (c *cell[T]) set(v T) { c.value = v }    // want `sets generic.value after` generic
func (c *cell[T]) get() T  { return c.value } // generic

var (
	direct, helped, pointed, inPipeline, late, onlyDriver, spawned, scanned, waivedOnce int64

	byValue, decoded config
	table            = map[string]int64{}
	list             = make([]int64, 3)
	doubler          = &times{2}
	anyScaler        = scaler(doubler)
	generic          cell[int64]
	hook             = func(n int64) int64 { return n }
	gate             atomic.Int64
	shared           sync.Map
	once             sync.Once
	overridden       = flag.Int64("overridden", 0, "")
	named            = flag.Int64("named", 0, "")
	own              = flag.NewFlagSet("own", flag.ExitOnError)
	ownFlag          = own.Int64("n", 0, "")
	total            int64
	loaded           config
	order            = []string{"b", "a"}
	cutoff           = time.Now().Add(-time.Hour) // want `warning: cutoff is set from time.Now before` cutoff
)

func init() { _ = json.Unmarshal([]byte(`{"Names":{}}`), &loaded) }

func setHelped(n int64) { helped = n } // want `sets helped after` helped

func assign(to *int64) { *to = 1 } // want `sets pointed after` pointed

func addHelped(n int64) int64 { return n + helped } // helped

var state = rdd.Define("state", func(p *rdd.Plan, _ int64) rdd.RDD[int64] {
	r := rdd.Map(rdd.Range(p, 0, inPipeline), addHelped) // inPipeline
	r = rdd.Map(r, anyScaler.scale)
	return rdd.Map(r, func(n int64) int64 {
		n += direct                    // direct
		n += pointed                   // pointed
		n += table["a"]                // table
		n += list[n]                   // list
		n += decoded.Max               // decoded
		n += settings.Limit            // limit
		n += gate.Load()               // gate
		n += late                      // late
		n += *overridden               // overridden
		n += *named                    // named
		n += *ownFlag                  // ownFlag
		n += onlyDriver                // onlyDriver
		n += spawned                   // spawned
		n += scanned                   // scanned
		n += loaded.Names["a"]         // loaded
		n += int64(len(order[0]))      // order
		n += cutoff.Unix()             // cutoff
		n += time.Unix(n, 0).Unix()    // zone
		n += waivedOnce                //wick:allow the next line is not waived
		n += waivedOnce                // waivedOnce
		_, _ = shared.Load(n)          // shared
		_ = os.Getenv("MODE")          // env
		_, _ = os.ReadFile("data.txt") // folder
		total += n                     // want `a task sets total in its worker` total
		n = hook(n)                    // hook
		return n + byValue.least() + generic.get() + settings.Default.Factor()
	})
})

type job struct{ threshold int64 }

func (j *job) build(p *rdd.Plan, _ int64) rdd.RDD[int64] { return rdd.Map(rdd.Range(p, 0, 1), j.apply) }

func (j *job) apply(n int64) int64 { return n + j.threshold } // threshold

func (j *job) run(ctx context.Context, s *rdd.Session) error {
	j.threshold = 3 // want `sets job.threshold after` threshold
	setState()
	fmt.Println(total) // total
	return state.On(s, 0).Run(ctx)
}

func setState() {
	direct = 10 // want `the driver sets direct after rdd.Main has started` direct
	setHelped(1)
	assign(&pointed)
	inPipeline = 3  // want `sets inPipeline after` inPipeline
	byValue.Min = 1 // want `sets byValue.Min after` least
	table["a"] = 1  // want `sets table\[…\] after` table
	list[1] = 2     // want `sets list\[…\] after` list
	doubler.by = 3  // want `sets doubler.by after` scale
	generic.set(4)
	settings.Limit = 5 // want `sets settings.Limit after` limit
	settings.Default.SetFactor(2)
	hook = addHelped                     // want `sets hook after` hook
	_ = json.Unmarshal(nil, &decoded)    // want `sets decoded.Max, by json.Unmarshal, after` decoded
	_, _ = fmt.Sscan("1", &scanned)      // want `sets scanned, by fmt.Sscan,` scanned
	gate.Store(1)                        // want `sets gate, by atomic.Int64.Store,` gate
	shared.Store(1, 2)                   // want `sets shared, by` shared
	flag.Int64Var(&late, "late", 0, "")  // want `sets late, by flag.Int64Var,` late
	*overridden = 1                      // want `sets overridden after` overridden
	_ = flag.Set("named", "1")           // want `sets named, by flag.Set,` named
	_ = own.Parse(os.Args[1:])           // want `sets ownFlag, by flag.FlagSet.Parse,` ownFlag
	once.Do(func() { onlyDriver = 1 })   // want `sets onlyDriver after` onlyDriver
	go func() { spawned++ }()            // want `sets spawned after` spawned
	loaded.Names["a"] = 1                // want `sets loaded.Names\[…\] after` loaded
	sort.Strings(order)                  // want `sets order, by sort.Strings,` order
	waivedOnce = 1                       // want `sets waivedOnce after` waivedOnce
	_ = os.Setenv("MODE", "fast")        // want `sets MODE in the environment, by os.Setenv,` env
	_ = os.Chdir("/tmp")                 // want `sets the working folder, by os.Chdir,` folder
	time.Local = time.FixedZone("x", 60) // want `sets time.Local after` zone
}

func main() {
	var local int64
	rdd.Define("local", func(p *rdd.Plan, _ int64) rdd.RDD[int64] {
		return rdd.Map(rdd.Range(p, 0, 1), func(n int64) int64 { return n + local }) // local
	})
	j := &job{}
	rdd.Define("method", j.build)
	if len(os.Args) > 1 {
		rdd.Main(j.run)
		rdd.Main(share)
		rdd.Main(tune)
	}
	rdd.Main(func(context.Context, *rdd.Session) error {
		local = 1 // want `sets local after` local
		return nil
	})
}
