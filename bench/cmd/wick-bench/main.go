// Command wick-bench times Wick and its peers on the same jobs, and checks every answer. It runs on Linux,
// inside Wick's checkout.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bench/internal/rebuild"
	"github.com/wick/wick/bench/internal/suite"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	root := compareCommand()
	root.AddCommand(growthCommand(), memoryCommand(), rebuildCommand(), setupCommand())
	root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func compareCommand() *cobra.Command {
	var (
		opts options
		c    suite.Comparison
	)
	cmd := &cobra.Command{Use: "wick-bench", Short: "Compare Wick with Spark, DuckDB, Polars and plain Go", Args: cobra.NoArgs}
	opts.declare(cmd, []string{suite.CoreJobs, suite.TableJobs, suite.TPCHJobs})
	cmd.Flags().StringSliceVar(&c.Engines, "engines", nil,
		"`list` from "+strings.Join(suite.Engines, ", ")+" (default: wick, and each peer that is installed)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if c.Engines, err = chooseEngines(cmd, c.Engines); err != nil {
			return err
		}
		return opts.sit(cmd, func(s *suite.Sitting, jobs []suite.Job) error {
			c.Jobs = jobs
			return s.Compare(cmd.Context(), c)
		})
	}
	return cmd
}

// chooseEngines refuses a missing peer that was asked for, and leaves out one that was not.
func chooseEngines(cmd *cobra.Command, asked []string) (chosen []string, err error) {
	peers, err := findPeers()
	if err != nil {
		return nil, err
	}
	missing := map[string]bool{suite.Spark: peers.Spark() == "", suite.DuckDB: peers.DuckDB() == "", suite.Polars: peers.Polars() == ""}
	wanted := asked
	if len(asked) == 0 {
		wanted = []string{suite.Wick, suite.Spark, suite.DuckDB, suite.Polars, suite.Plain}
	}
	for _, engine := range wanted {
		absent := fmt.Errorf("%s is not in %s; `wick-bench setup` installs it", engine, peers)
		switch {
		case !slices.Contains(suite.Engines, engine):
			return nil, fmt.Errorf("there is no engine %q; choose from %s", engine, strings.Join(suite.Engines, ", "))
		case !missing[engine]:
			chosen = append(chosen, engine)
		case len(asked) > 0:
			return nil, absent
		default:
			cmd.PrintErrln("Left out:", absent)
		}
	}
	return chosen, nil
}

func growthCommand() *cobra.Command {
	var opts options
	all := slices.Sorted(maps.Keys(suite.Studies))
	cmd := &cobra.Command{
		Use:       "growth [" + strings.Join(all, "|") + "]...",
		Short:     "Show how Wick's costs grow; by default, every study",
		ValidArgs: all,
		Args:      cobra.OnlyValidArgs,
	}
	opts.declare(cmd, []string{"wordcount", "sort", "join", "pagerank"})
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		var studies []suite.Study
		for _, name := range all {
			if len(names) == 0 || slices.Contains(names, name) {
				studies = append(studies, suite.Studies[name])
			}
		}
		return opts.sit(cmd, func(s *suite.Sitting, jobs []suite.Job) error { return s.Growth(cmd.Context(), studies, jobs) })
	}
	return cmd
}

func memoryCommand() *cobra.Command {
	var opts options
	cmd := &cobra.Command{Use: "memory", Short: "Run large jobs on small executors, with one try for each task", Args: cobra.NoArgs}
	opts.declare(cmd, []string{"sort", "join", "groupsort"})
	size := cmd.Flags().String("executor-memory", "128m", "`size` of each executor")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return opts.sit(cmd, func(s *suite.Sitting, jobs []suite.Job) error { return s.CheckMemory(cmd.Context(), jobs, *size) })
	}
	return cmd
}

func rebuildCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rebuild", Short: "Time go build after a one-line edit to a program of forty operator uses", Args: cobra.NoArgs}
	repeats := cmd.Flags().Int("repeats", 3, "edits, each followed by a build")
	checkout := cmd.Flags().String("checkout", ".", "a `folder` in the checkout of Wick to build against, which may be of an older version")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *repeats < 1 {
			return fmt.Errorf("--repeats is %d, and must be at least 1", *repeats)
		}
		return rebuild.Measure(cmd.Context(), *checkout, *repeats, cmd.ErrOrStderr(), cmd.OutOrStdout())
	}
	return cmd
}

func setupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "setup",
		Short: "Install Spark, DuckDB and Polars from conda-forge into PEER_HOME, with micromamba",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			peers, err := findPeers()
			if err != nil {
				return err
			}
			if err := peers.Install(cmd.Context(), cmd.ErrOrStderr()); err != nil {
				return err
			}
			cmd.Printf("Spark %s, DuckDB %s and Polars %s are in %s.\n", peers.Spark(), peers.DuckDB(), peers.Polars(), peers)
			return nil
		},
	}
}
