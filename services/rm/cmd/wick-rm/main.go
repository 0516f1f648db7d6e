// Command wick-rm is Wick's ResourceManager.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/services/rm"
	"github.com/wick/wick/services/rm/scheduler"
)

type config struct {
	startup.Bus
	Queues             string        `desc:"the queue file (default: one queue, called default)"`
	CredentialLifetime time.Duration `split_words:"true" default:"1h" desc:"how long an application's credentials last; they are renewed half way"`
	TraceURL           rm.TraceURL   `split_words:"true" desc:"where people see a trace, such as http://localhost:16686/trace/{id}; submit and status print it"`
	monitoring.Options
}

func main() {
	startup.Main("wick-rm", "The ResourceManager: takes applications, and grants them containers on the cluster's nodes.", run)
}

func run(ctx context.Context, cfg config, tel *telemetry.Provider) error {
	if cfg.CredentialLifetime < time.Second {
		return fmt.Errorf("WICK_CREDENTIAL_LIFETIME is %v; give 1s or more", cfg.CredentialLifetime)
	}
	operator, err := cfg.Start("wick-rm")
	if err != nil {
		return err
	}
	defer operator.Close()
	conn, own, err := cfg.Connect(ctx, "wick-rm")
	if err != nil {
		return err
	}
	defer conn.Close()
	issuer, err := authority.NewIssuer(ctx, conn, own, cfg.CredentialLifetime)
	if err != nil {
		return fmt.Errorf("WICK_CREDENTIALS: %w", err)
	}
	defer issuer.Close()
	return rm.Run(ctx, conn, tel.Tracer(), rm.Config{
		Scheduler: scheduler.DefaultConfig(), QueueFile: cfg.Queues, Issuer: issuer, TraceURL: cfg.TraceURL, Spans: tel.Forwarder(), Admin: operator,
	})
}
