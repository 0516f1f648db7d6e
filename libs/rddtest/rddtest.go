// Package rddtest runs pipelines in tests, on the engine that a cluster uses.
//
// In a test binary that imports it, rdd.Define may be called at any time, and names may repeat.
package rddtest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/driver"
	"github.com/wick/wick/internal/settings"
	"github.com/wick/wick/libs/rdd"
)

func init() { engine.RelaxRegistry() }

// Session starts a local session of two slots, which ends with the test. Each task gets one try.
func Session(t testing.TB) *rdd.Session {
	t.Helper()
	return SessionWith(t)
}

// SessionWith is [Session] with settings. wick.master may name any local master, such as "local[4,3]",
// and a small wick.executor.memory makes operators spill.
func SessionWith(t testing.TB, with ...rdd.Setting) *rdd.Session {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("rddtest: %v", err)
		}
	}
	own := make([]driver.Setting, len(with))
	for i, s := range with {
		own[i] = driver.Setting(s)
	}
	var (
		cfg driver.Config
		err error
	)
	cfg.Settings, err = driver.Configure(map[string]string{settings.Master.Name(): "local[2]", settings.AppName.Name(): t.Name()}, own)
	must(err)
	cfg.WorkDir, err = os.Getwd()
	must(err)
	master, err := settings.ParseMaster(settings.Master.Get(cfg.Settings))
	must(err)
	if master.Kind != settings.Local {
		t.Fatalf("rddtest: the master is %q, and only local ones can be used in a test", settings.Master.Get(cfg.Settings))
	}
	s, err := driver.StartLocal(context.Background(), cfg, master)
	must(err)
	t.Cleanup(func() { s.Close(&bus.Outcome{Status: bus.StatusSucceeded}, 10*time.Second) })
	return (*rdd.Session)(s)
}
