// Command wick-am is the ApplicationMaster. A NodeManager starts one for each attempt of an application.
package main

import (
	"context"
	"os"

	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/internal/node/containerfile"
	"github.com/wick/wick/internal/node/spanrelay"
	"github.com/wick/wick/services/am"
)

const summary = `The ApplicationMaster gets one application its executors and, in cluster mode, runs its driver.
wick-nm starts it, and describes its container in the file that WICK_CONTAINER_FILE names.`

func main() {
	spanrelay.Start()
	startup.Main("wick-am", summary, func(ctx context.Context, _ struct{}, tel *telemetry.Provider) error {
		c, err := containerfile.Load()
		if err != nil {
			return startup.ExitError{Code: am.ExitInternal, Err: err}
		}
		telemetry.LogWithin(c.TraceParent)
		return am.Run(ctx, am.Config{Container: c, Tracer: tel.Tracer(), Stdout: os.Stdout, Stderr: os.Stderr})
	})
}
