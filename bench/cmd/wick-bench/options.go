package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bench/internal/engines"
	"github.com/wick/wick/bench/internal/input"
	"github.com/wick/wick/bench/internal/suite"
)

// options are the flags of every command that measures.
type options struct {
	jobs    []string
	scale   float64
	data    string
	repeats int
	wick    engines.WickOptions
}

func (o *options) declare(cmd *cobra.Command, jobs []string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&o.jobs, "jobs", jobs, "`list` from "+strings.Join(suite.JobNames(), ", "))
	flags.Float64Var(&o.scale, "scale", 1, "size of the inputs; 1 is 1.4 GB of text, 3 GB of tables and 330 MB for TPC-H")
	flags.StringVar(&o.data, "data", "", "`folder` of the inputs, filled on first use (default: wick-peer-data-SCALE in the temporary folder)")
	flags.IntVar(&o.repeats, "repeats", 1, "runs of each job, each in new processes")
	flags.StringArrayVar(&o.wick.Submit, "submit", nil, "an `option` for natsctl submit, such as --submit=--executor-memory=512m; repeatable")
	flags.StringVar(&o.wick.Profiles, "profile", "", "`folder` for the CPU profiles and events of each run on Wick's cluster")
}

// sit prepares the inputs and the binaries, and calls measure. It fails if any run did.
func (o *options) sit(cmd *cobra.Command, measure func(*suite.Sitting, []suite.Job) error) error {
	jobs, err := suite.Jobs(o.jobs...)
	if err != nil {
		return err
	}
	if o.repeats < 1 {
		return fmt.Errorf("--repeats is %d, and must be at least 1", o.repeats)
	}
	peers, err := findPeers()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(jobs, suite.Job.OnTables) && peers.DuckDB() == "" {
		absent := fmt.Errorf("the jobs on tables need DuckDB, which is not in %s; `wick-bench setup` installs it", peers)
		if cmd.Flags().Changed("jobs") {
			return absent
		}
		cmd.PrintErrln("Left out:", absent)
		jobs = slices.DeleteFunc(jobs, suite.Job.OnTables)
	}
	s := &suite.Sitting{Repeats: o.repeats, Wick: o.wick, Progress: cmd.ErrOrStderr(), Report: cmd.OutOrStdout()}
	s.Wick.Profiled = func(dir string) { cmd.PrintErrf("go tool pprof -top %s/worker-*.pprof\n", dir) }
	dir := cmp.Or(o.data, filepath.Join(os.TempDir(), fmt.Sprint("wick-peer-data-", o.scale)))
	cmd.PrintErrf("Building Wick, and preparing the inputs in %s\n", dir)
	var more []string
	if slices.ContainsFunc(jobs, suite.Job.OnTables) {
		more = append(more, engines.TablesPackage)
	}
	if s.Lab, err = engines.NewLab(cmd.Context(), peers, true, more...); err != nil {
		return err
	}
	if err = o.openInputs(cmd, s, jobs, dir); err == nil {
		err = measure(s, jobs)
	}
	return errors.Join(err, s.Err(), s.Lab.Close())
}

// openInputs gives the sitting those that the jobs read.
func (o *options) openInputs(cmd *cobra.Command, s *suite.Sitting, jobs []suite.Job, dir string) (err error) {
	duckDB := s.Lab.Peers.DuckDBProgram()
	if slices.ContainsFunc(jobs, suite.Job.OnOwnTables) {
		if s.Tables, err = input.OpenTables(cmd.Context(), dir, o.scale, duckDB); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(jobs, suite.Job.OnTPCH) {
		if s.TPCH, err = input.OpenTPCH(cmd.Context(), dir, o.scale, duckDB, s.Lab.Source); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(jobs, func(j suite.Job) bool { return !j.OnTables() }) || cmd.Name() == "growth" {
		s.Data, err = input.Open(dir, o.scale)
	}
	return err
}

// findPeers returns PEER_HOME, or else wick-peer in the user's cache folder.
func findPeers() (engines.Peers, error) {
	if home := os.Getenv("PEER_HOME"); home != "" {
		home, err := filepath.Abs(home)
		return engines.Peers(home), err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set PEER_HOME to a folder for the peers", err)
	}
	return engines.Peers(filepath.Join(cache, "wick-peer")), nil
}
