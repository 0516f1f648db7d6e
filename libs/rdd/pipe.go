package rdd

import (
	"fmt"
	"slices"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/piping"
)

// Pipe runs a program once for each partition, empty ones too. It writes each record and an LF to the
// program's input, and yields each line of its output without the LF or CRLF. A line of over 64 MiB, or of
// over a third of the task's memory, fails the job.
//
// No shell reads command or args; for one, give "sh", "-c" and a script. The program is looked up on the
// executor, whose environment and folder it gets, and its errors go to the executor's log. A status other
// than 0 fails the task.
//
// When the program and its output have ended, or the task is killed or has enough, or the worker dies, the
// program is killed with all that it has started; so a script must wait for its background work. Only a
// process that has made a session of its own, as a daemon does, is left; on Windows, all but the program
// are. The program has no terminal, so it cannot ask for a password.
func Pipe(r RDD[string], command string, args ...string) RDD[string] {
	n := declare("Pipe", nil, nodeOf(r))
	args = slices.Clone(args)
	n.Detail, n.Escapes, n.Expands = fmt.Sprintf("%q", command), true, true
	return produce(n, func(t *graph.Task, partition int, emit func(string)) {
		must := func(err error) {
			if err != nil {
				t.Check()
				t.Fail(n.Wrap(err))
			}
		}
		p, err := piping.Start(t.Ctx, command, args, t.Memory.RecordLimit(0), func(line string) {
			t.Check()
			emit(line)
		})
		must(err)
		defer p.Stop()
		eachInOrder(r, t, partition, func(line string) { must(p.Write(line)) }) // as MapConcurrent does, and for its reason
		must(p.Finish())
	})
}
