// Command natsctl starts a Wick cluster on this machine, submits programs to a cluster and reports on them.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/cli/submitcmd"
	"github.com/wick/wick/internal/client/program"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/internal/report/display"
)

const exitUnusableProgram = 101

func main() { os.Exit(exitCode(rootCommand().Execute())) }

// interruptible is for a command with something to clean up: a signal cancels its context. Other
// commands just die.
func interruptible(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := contexts.OnSignal(cmd.Context(), signals...)
		defer stop()
		cmd.SetContext(ctx)
		err := run(cmd, args)
		cause, signalled := contexts.SignalOf(ctx)
		if _, explained := errors.AsType[submitcmd.Exit](err); err != nil && !explained && signalled {
			return submitcmd.Exit(cause.ExitCode())
		}
		return err
	}
}

// exitCode also prints an error that has not been explained yet.
func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, explained := errors.AsType[submitcmd.Exit](err); explained {
		return int(exit)
	}
	fmt.Fprintln(os.Stderr, "natsctl:", display.Block(err.Error()))
	if _, unusable := errors.AsType[*program.Error](err); unusable {
		return exitUnusableProgram
	}
	return 1
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "natsctl",
		Short:         "Run Go programs on a Wick cluster",
		Version:       startup.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("natsctl {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(upCommand(), downCommand(), webCommand(), tokenCommand(), submitCommand(), vetCommand(), inspectCommand(),
		appsCommand(), nodesCommand(), queuesCommand(), statusCommand(), killCommand(), drainCommand(), logsCommand(), eventsCommand(), profileCommand(),
		credentialsCommand(), auditCommand())
	return root
}
