package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/cli/localcluster"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
)

func upCommand() *cobra.Command {
	var (
		cfg    localcluster.Config
		memory string
		detach bool
	)
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a cluster on this machine",
		Long: "Start a NATS server, a ResourceManager, some nodes and the web pages, and restart any daemon that dies.\n" +
			"The cluster keeps its data, logs and address in WICK_HOME (default ~/.local/state/wick).",
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&cfg.Nodes, "nodes", 2, "number of nodes")
	flags.IntVar(&cfg.Node.Cores, "cores", 0, "cores of each node (default: this machine's, shared out)")
	flags.StringVar(&memory, "memory", "", "`size` of each node's memory, such as 4g (default: three quarters of this machine's or of the cgroup's limit, shared out)")
	flags.IntVar(&cfg.Port, "port", 4222, "NATS port on 127.0.0.1; 0 picks a free one")
	flags.IntVar(&cfg.WebPort, "web-port", 8088, "port of the web pages on 127.0.0.1; 0 picks a free one, as --port 0 does too")
	restPort := flags.Int("rest-port", 0, "serve Spark's REST submission protocol on this `port` of 127.0.0.1;\n0 picks a free one (default: off)")
	flags.StringVar(&cfg.QueueFile, "queues", "", "`file` that divides the cluster into queues (default: one queue)")
	flags.BoolVarP(&detach, "detach", "d", false, "run in the background, and return once every node has registered")

	cmd.RunE = interruptible(func(cmd *cobra.Command, _ []string) error {
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		cfg.Dir = string(dir)
		if cfg.Port == 0 && !flags.Changed("web-port") {
			cfg.WebPort = 0
		}
		if cfg.RESTAddress = os.Getenv("WICK_REST_ADDRESS"); flags.Changed("rest-port") {
			cfg.RESTPort = restPort
		}
		if !flags.Changed("cores") {
			cfg.Node.Cores = localcluster.DefaultCores(cfg.Nodes)
		}
		if !flags.Changed("memory") {
			cfg.Node.MemoryMiB = localcluster.DefaultMemoryMiB(cfg.Nodes)
		} else if cfg.Node.MemoryMiB, err = settings.ParseMemory(memory); err != nil {
			return fmt.Errorf("--memory: %w", err)
		}
		if cfg.QueueFile != "" {
			if cfg.QueueFile, err = localcluster.FromCallersDir(cfg.QueueFile); err != nil {
				return fmt.Errorf("--queues: %w", err)
			}
		}
		if err := cfg.Validate(); err != nil {
			return err
		}
		detached := localcluster.IsDetached()
		ready := func(at home.Addresses) {
			if !detached { // whose output is a log
				if token, err := submit.OwnersToken(cmd.Context(), dir, at.URL, wire.DefaultTokenLifetime); err == nil {
					at.Web = signInLink(at.Web, token)
				} else {
					fmt.Fprintf(cmd.ErrOrStderr(), "natsctl: warning: no link to sign in with, so run `natsctl web`: %v\n", err)
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Cluster running at %s\n  web:     %s\n  nodes:   %d\n  cores:   %d each\n  memory:  %d MiB each\n  home:    %s\n"+
				"Run a program with `natsctl submit`, and stop the cluster with `natsctl down`.\n",
				at.URL, at.Web, cfg.Nodes, cfg.Node.Cores, cfg.Node.MemoryMiB, dir)
			if at.REST != "" {
				fmt.Fprintf(cmd.OutOrStdout(), "spark-submit can use --deploy-mode cluster with MASTER=%s/$(natsctl token).\n", at.REST)
			}
		}
		if detach && !detached {
			return localcluster.Detach(cmd.Context(), dir, ready)
		}
		return localcluster.Up(cmd.Context(), cfg, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)), ready)
	})
	return cmd
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop the cluster on this machine",
		Long:  "Stop the cluster in WICK_HOME, and return once all its processes have ended. Its history stays.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			err = localcluster.Down(cmd.Context(), dir)
			if errors.Is(err, home.ErrNoCluster) {
				fmt.Fprintln(cmd.ErrOrStderr(), "natsctl: nothing to stop:", err)
				return nil
			}
			return err
		},
	}
}
