package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/report/diagnose"
	"github.com/wick/wick/internal/report/display"
	"github.com/wick/wick/internal/report/history"
)

func appsCommand() *cobra.Command {
	return listCommand("apps", "List the applications", wire.AppsRoute, func(w io.Writer, apps []wire.AppReport) error {
		return display.Apps(w, apps, time.Now())
	})
}

func nodesCommand() *cobra.Command {
	return listCommand("nodes", "List the nodes, with what is used of each", wire.NodesRoute, display.Nodes)
}

func listCommand[T any](name, short string, route wire.Route[wire.Empty, []T], table func(io.Writer, []T) error) *cobra.Command {
	var asJSON bool
	cmd := clusterCommand(name, short, func(ctx context.Context, c client) error {
		items, err := submit.Ask(ctx, c.conn, route, wire.Empty{})
		switch {
		case err != nil:
			return err
		case asJSON:
			return writeJSON(c.out, append([]T{}, items...)) // none is [], not null
		}
		return table(c.out, items)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := appCommand("status", "Show an application, and why it waits, failed or is slow", func(ctx context.Context, c client, app wire.AppID) error {
		return c.status(ctx, app, asJSON)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}

func (c client) status(ctx context.Context, app wire.AppID, asJSON bool) error {
	report, err := c.askAbout(ctx, wire.AppRoute, app)
	if err != nil {
		return err
	}
	past, unread := history.Load(ctx, c.conn, app) // the report is worth showing without them
	if errors.Is(unread, wire.CodeForbidden) {
		c.warn("its diagnostics, findings and counts are left out: " + unread.Error())
		unread = nil
	} else if unread != nil {
		unread = fmt.Errorf("some findings and counts may be missing, since the events could not be read: %w", unread)
	}
	if report.State.Ended() {
		past.Close()
	}
	findings := append([]diagnose.Finding{}, diagnose.Find(past, report)...) // none is [], not null
	counts := past.Latest().Counts
	if asJSON {
		return errors.Join(unread, writeJSON(c.out, struct {
			wire.AppReport
			Findings []diagnose.Finding `json:"findings"`
			Counts   wire.Counts        `json:"counts,omitempty"`
		}{report, findings, counts}))
	}
	return errors.Join(unread, display.App(c.out, report, counts, time.Now()), diagnose.Write(c.out, findings, report.Diagnostics))
}

func killCommand() *cobra.Command {
	return appCommand("kill", "End an application", func(ctx context.Context, c client, app wire.AppID) error {
		return c.kill(ctx, app)
	})
}

func (c client) kill(ctx context.Context, app wire.AppID) error {
	report, err := c.askAbout(ctx, wire.KillRoute, app)
	if err == nil && !report.State.Ended() {
		report, err = c.awaitEnd(ctx, app)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.out, "%s: %s\n", app, display.State(report))
	return err
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
