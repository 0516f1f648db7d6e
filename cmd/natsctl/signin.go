package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/client/submit"
)

func tokenCommand() *cobra.Command {
	var lifetime time.Duration
	cmd := clusterCommand("token", "Print a bearer token for the web API, the REST servers and profiles", func(ctx context.Context, c client) error {
		token, err := c.token(ctx, lifetime)
		if err == nil {
			_, err = fmt.Fprintln(c.out, token)
		}
		return err
	})
	cmd.Long = "Print a token that acts as you. It outlasts restarts, and ends when your credential is revoked."
	lifetimeFlag(cmd, &lifetime)
	return cmd
}

func webCommand() *cobra.Command {
	var (
		lifetime time.Duration
		address  string
	)
	cmd := clusterCommand("web", "Print a link that signs your browser in to the web pages", func(ctx context.Context, c client) error {
		pages, err := c.pages(address)
		if err != nil {
			return err
		}
		token, err := c.token(ctx, lifetime)
		if err == nil {
			_, err = fmt.Fprintln(c.out, signInLink(pages, token))
		}
		return err
	})
	cmd.Long = "Print a link that signs your browser in to the web pages. Whoever has the link can act as you."
	cmd.Flags().StringVar(&address, "url", "", "the `address` of the pages (default: "+submit.WebURLEnv+", or else that of the cluster in WICK_HOME)")
	lifetimeFlag(cmd, &lifetime)
	return cmd
}

func lifetimeFlag(cmd *cobra.Command, lifetime *time.Duration) {
	cmd.Flags().DurationVar(lifetime, "lifetime", wire.DefaultTokenLifetime, "how long the token lasts, up to a year")
}

func (c client) token(ctx context.Context, lifetime time.Duration) (string, error) {
	if lifetime < time.Second || lifetime > wire.MaxTokenLifetime {
		return "", fmt.Errorf("--lifetime is %v; give from 1s to %.0fh", lifetime, wire.MaxTokenLifetime.Hours())
	}
	token, err := submit.Ask(ctx, c.conn, wire.TokenRoute, wire.TokenRequest{Lifetime: lifetime})
	return token.Text, err
}

// pages finds the web pages of the client's cluster. It guesses no address, since a token is sent there.
func (c client) pages(given string) (string, error) {
	if given = cmp.Or(given, os.Getenv(submit.WebURLEnv)); given != "" {
		u, err := url.Parse(given)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(given, "?#") {
			return "", fmt.Errorf("%q is not the address of web pages; it looks like http://127.0.0.1:8088", given)
		}
		return given, nil
	}
	if dir, err := home.Locate(); err == nil {
		if at, err := dir.Addresses(); err == nil && cmp.Or(c.url, os.Getenv(submit.URLEnv), at.URL) == at.URL {
			return at.Web, nil
		}
	}
	return "", fmt.Errorf("say where this cluster's wick-web is, with --url or %s, such as http://127.0.0.1:8088", submit.WebURLEnv)
}

func signInLink(pages, token string) string {
	return strings.TrimSuffix(pages, "/") + "/?token=" + url.QueryEscape(token)
}
