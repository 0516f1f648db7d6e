package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
)

const followUsage = "go on until the application ends"

func logsCommand() *cobra.Command {
	var (
		follow            bool
		container, output string
	)
	cmd := appCommand("logs", "Print what an application's containers wrote", func(ctx context.Context, c client, app wire.AppID) error {
		query := bus.LogQuery{App: app, Container: wire.ContainerID(container), Output: wire.Output(output)}
		if query.Output != "" && query.Output != wire.Stdout && query.Output != wire.Stderr {
			return fmt.Errorf("--output is stdout or stderr, not %q", output)
		}
		printer := logPrinter{w: c.out, headings: container == "" || output == ""}
		return c.replay(ctx, app, follow, func(ctx context.Context, until <-chan struct{}) (bool, error) {
			err := c.conn.ReadLogs(ctx, query, until, printer.print)
			return printer.container != "", err
		})
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, followUsage)
	cmd.Flags().StringVar(&container, "container", "", "only the container with this `id`")
	cmd.Flags().StringVar(&output, "output", "", "only this `stream`: stdout or stderr; with --container, no heading is added")
	return cmd
}

// logPrinter writes chunks as they are, under a heading whenever their source changes.
type logPrinter struct {
	w         io.Writer
	headings  bool
	container wire.ContainerID
	output    wire.Output
	midLine   bool
}

func (p *logPrinter) print(chunk bus.LogChunk) error {
	if p.headings && (chunk.Container != p.container || chunk.Output != p.output) {
		if p.midLine {
			fmt.Fprintln(p.w)
		}
		fmt.Fprintf(p.w, "==> %s %s <==\n", chunk.Container, chunk.Output)
	}
	p.container, p.output, p.midLine = chunk.Container, chunk.Output, !bytes.HasSuffix(chunk.Data, []byte("\n"))
	_, err := p.w.Write(chunk.Data)
	return err
}

func eventsCommand() *cobra.Command {
	var (
		follow  bool
		format  string
		attempt int
	)
	cmd := appCommand("events", "Print an application's events, a JSON object a line", func(ctx context.Context, c client, app wire.AppID) error {
		switch {
		case format == "spark":
			return c.printSparkLog(ctx, app, attempt, follow)
		case format != "json":
			return fmt.Errorf("--format is json or spark, not %q", format)
		case attempt != 0:
			return errors.New("--attempt goes with --format spark")
		}
		return c.replay(ctx, app, follow, func(ctx context.Context, until <-chan struct{}) (found bool, err error) {
			out := bufio.NewWriter(c.out)
			err = c.conn.ReadEvents(ctx, app, until, func(line []byte) error {
				found = true
				_, err := fmt.Fprintf(out, "%s\n", redactEvent(line))
				if until != nil {
					return out.Flush()
				}
				return err
			})
			return found, cmp.Or(err, out.Flush())
		})
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, followUsage)
	cmd.Flags().StringVar(&format, "format", "json", "the `format`: json, or spark for the event log of Spark's History Server")
	cmd.Flags().IntVar(&attempt, "attempt", 0, "with --format spark, the attempt's `number` (default: the last)")
	return cmd
}

func (c client) replay(ctx context.Context, app wire.AppID, follow bool, read submit.StoredReader) error {
	ctx, release := submit.WhileClusterRuns(ctx, c.url)
	defer release()
	return explainUnknown(app, submit.ReadStored(ctx, c.conn, app, follow, read))
}

// redactEvent hides the settings that an earlier release stored in clear. Any other line stays as it is.
func redactEvent(line []byte) []byte {
	if !bytes.Contains(line, []byte(`"settings"`)) {
		return line
	}
	e, _ := wire.DecodeEvent(line) // the bus has done so once
	if e.Application == nil {
		return line
	}
	shown := settings.Settings(e.Application.Settings).Redacted()
	if !maps.Equal(shown, e.Application.Settings) {
		e.Application.Settings = shown
		line, _ = json.Marshal(e) // it came from JSON
	}
	return line
}
