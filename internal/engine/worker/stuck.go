package worker

import (
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/engine/protocol"
)

// maxDumpBytes bounds the goroutine dump that is searched for tasks' stacks.
const maxDumpBytes = 1 << 20

// reportStuck asks to be restarted: a goroutine cannot be interrupted, so nothing else frees the slot.
func (w *worker) reportStuck(k protocol.Kill, after time.Duration) {
	dump := make([]byte, maxDumpBytes)
	dump = dump[:runtime.Stack(dump, true)]
	reason := fmt.Appendf(nil, "task %d is still running %v after it was killed (%s); "+
		"make long work watch Task.Context. The running tasks are at:", k.Task, after, k.Reason)
	for stack := range strings.SplitSeq(string(dump), "\n\n") {
		// Only as far as the stage's first frame: the rest is the same for every task.
		if top, _, isTask := strings.Cut(stack, "\ngithub.com/wick/wick/internal/engine.(*Task).Run"); isTask {
			reason = fmt.Appendf(reason, "\n%s", top[:min(len(top), 4<<10)])
		}
	}
	w.send(bus.FrameStuckTask, reason)
}
