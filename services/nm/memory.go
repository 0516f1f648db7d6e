package nm

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/settings"
	"github.com/wick/wick/services/nm/internal/process"
)

const sampleEvery = 500 * time.Millisecond

// memoryWatch holds containers to their memory. They share one reading of the process table in
// each period, since that costs far more than asking for a few processes' memory.
type memoryWatch struct {
	mu    sync.Mutex
	table process.Table
	read  time.Time
}

// enforce samples the descendants of a container's keeper until ctx ends, and stops the container
// if they hold too much.
func (w *memoryWatch) enforce(ctx context.Context, keeper int, spec bus.ContainerSpec, stop context.CancelCauseFunc) {
	meter := process.Meter{Limit: spec.Resources.MemoryMiB << 20}
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if used, over := meter.Sample(w.descendants(keeper), process.Memory); over {
			stop(&stopOrder{bus.ExitOverMemory, fmt.Sprintf("killed for using %d MiB of memory, over its limit of %d MiB; raise %s",
				(used+1<<20-1)>>20, spec.Resources.MemoryMiB, memoryOption(spec))})
			return
		}
	}
}

func (w *memoryWatch) descendants(pid int) []int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.read) > sampleEvery*9/10 {
		w.read = time.Now()
		w.table = process.ReadTable()
	}
	return w.table.Descendants(pid)
}

// memoryOption names what sets the container's size.
func memoryOption(spec bus.ContainerSpec) string {
	switch {
	case spec.Role == bus.RoleExecutor:
		return "--executor-memory"
	case spec.Submission.DeployMode == bus.ClientMode:
		return settings.MasterMemory.Name()
	default:
		return "--driver-memory"
	}
}
