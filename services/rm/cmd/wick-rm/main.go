// Command wick-rm is Wick's ResourceManager.
package main

import (
	"context"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/daemon"
	"github.com/wick/wick/internal/telemetry"
	"github.com/wick/wick/services/rm"
	"github.com/wick/wick/services/rm/scheduler"
)

type config struct {
	NATSURL string `envconfig:"NATS_URL" default:"nats://127.0.0.1:4222" desc:"The NATS server, which must have JetStream, or a comma list of those of one cluster."`
	Queues  string `desc:"The queue file. Without one there is one queue, called default."`
}

func main() {
	daemon.Main("wick-rm", "The ResourceManager: takes applications, and grants them containers on the cluster's nodes.", run)
}

func run(ctx context.Context, cfg config, tel *telemetry.Provider) error {
	conn, err := bus.Connect(ctx, cfg.NATSURL, "wick-rm")
	if err != nil {
		return err
	}
	defer conn.Close()
	return rm.Run(ctx, conn, tel.Tracer(), rm.Config{Scheduler: scheduler.DefaultConfig(), QueueFile: cfg.Queues})
}
