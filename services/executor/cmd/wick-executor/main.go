// Command wick-executor is the daemon of an executor's container. wick-nm starts it.
package main

import (
	"context"

	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/internal/node/containerfile"
	"github.com/wick/wick/internal/node/spanrelay"
	"github.com/wick/wick/services/executor"
)

const summary = `Registers with an application's driver, and supervises the worker process that runs its tasks.
wick-nm starts it, and describes its container in the file that WICK_CONTAINER_FILE names.`

func main() {
	spanrelay.Start()
	startup.Main("wick-executor", summary, func(ctx context.Context, _ struct{}, tel *telemetry.Provider) error {
		c, err := containerfile.Load()
		if err != nil {
			return err
		}
		telemetry.LogWithin(c.TraceParent)
		return executor.Run(ctx, c, tel)
	})
}
