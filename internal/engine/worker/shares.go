package worker

import (
	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/settings"
)

// Shares is how a worker divides its container.
type Shares struct {
	Slots int
	Task  int64 // bytes for each task's tables, sorters and buffers
	Fetch int64 // bytes that each task may fetch ahead
	Cache int64 // bytes of cached blocks in memory
}

// reservedBytes is what the executor and the Go runtime of both processes take.
const reservedBytes = 48 << 20

// Divide shares out a container. A quarter of what is usable stays uncounted, for the user's own
// values and for garbage between collections.
func Divide(size bus.Resources, s settings.Settings) Shares {
	total := size.MemoryMiB << 20
	usable := max(total-reservedBytes, total/4)
	slots := max(1, size.Cores/settings.TaskCPUs.Get(s))
	return Shares{
		Slots: slots,
		Task:  usable * 45 / 100 / int64(slots),
		Fetch: min(settings.ShuffleMaxInFlight.Get(s), usable*8/100/int64(slots)),
		Cache: usable * 22 / 100,
	}
}
