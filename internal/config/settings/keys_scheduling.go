package settings

import (
	"fmt"
	"time"
)

// Sharing slots among an application's jobs.
var (
	SchedulerMode = StringKey("wick.scheduler.mode", "FIFO",
		"The order in which concurrent jobs get slots: FIFO, or FAIR among pools.", "FIFO", "FAIR")
	PoolsFile = LocationKey("wick.scheduler.allocation.file", "The XML file that describes the pools of FAIR mode.")
)

// Avoiding bad and slow machines.
var (
	Exclusion = BoolKey("wick.excludeOnFailure.enabled", "false",
		"Whether tasks avoid the executors and nodes on which they have failed.")
	ExclusionTimeout = DurationKey("wick.excludeOnFailure.timeout", "1h", time.Millisecond, time.Millisecond,
		"How long an executor or a node stays excluded from the whole application.")
	UnschedulableTimeout = DurationKey("wick.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", "120s", time.Second, time.Millisecond,
		"How long a task that is excluded from every executor waits for a new one.")

	Speculation         = BoolKey("wick.speculation", "false", "Whether a slow task gets a second copy on another node.")
	SpeculationQuantile = FloatKey("wick.speculation.quantile", "0.75", 0, 1,
		"The part of a stage's tasks that must have succeeded before any is called slow.")
	SpeculationMultiplier = FloatKey("wick.speculation.multiplier", "1.5", 1, 1000,
		"How many times the median a task must run to be called slow.")
	SpeculationThreshold = DurationKey("wick.speculation.task.duration.threshold", "", time.Millisecond, time.Millisecond,
		"The time after which a task is slow in a stage small enough to fit one executor; by default never.")
)

// Executors that come and go.
var (
	DynamicAllocation = BoolKey("wick.dynamicAllocation.enabled", "false",
		"Whether executors are asked for while tasks wait, and given back when idle.")
	MinExecutors     = IntKey("wick.dynamicAllocation.minExecutors", "0", 0, "The fewest executors under dynamic allocation.")
	MaxExecutors     = IntKey("wick.dynamicAllocation.maxExecutors", "10000", 1, "The most executors under dynamic allocation.")
	InitialExecutors = IntKey("wick.dynamicAllocation.initialExecutors", "0", 0,
		"Executors to start with, if more than the minimum and wick.executor.instances.")
	BacklogTimeout = DurationKey("wick.dynamicAllocation.schedulerBacklogTimeout", "1s", time.Second, time.Millisecond,
		"How long tasks wait before each request for more executors.")
	IdleTimeout = DurationKey("wick.dynamicAllocation.executorIdleTimeout", "60s", time.Second, time.Millisecond,
		"How long an executor is kept with no task.")
	CachedIdleTimeout = DurationKey("wick.dynamicAllocation.cachedExecutorIdleTimeout", "", time.Second, time.Millisecond,
		"How long an idle executor is kept if it holds cached partitions, or is a pod that holds shuffle files; by default for ever.")

	Decommission = BoolKey("wick.decommission.enabled", "true",
		"Whether executors leave in good order when their node is drained or their container is claimed.")
)

// FirstTarget returns the number of executors with which dynamic allocation starts.
func (s Settings) FirstTarget() int {
	target := max(MinExecutors.Get(s), InitialExecutors.Get(s))
	if count, named := ExecutorInstances.Lookup(s); named {
		target = max(target, count)
	}
	return min(target, MaxExecutors.Get(s))
}

func (s Settings) checkExecutorCount() error {
	dynamic, least, most := DynamicAllocation.Get(s), MinExecutors.Get(s), MaxExecutors.Get(s)
	switch {
	case !dynamic && ExecutorInstances.Get(s) == 0:
		return fmt.Errorf("setting %s: \"0\" would leave no executor: raise it, or set %s=true", ExecutorInstances.Name(), DynamicAllocation.Name())
	case least > most:
		return fmt.Errorf("%s (%d) is above %s (%d): lower the first or raise the second", MinExecutors.Name(), least, MaxExecutors.Name(), most)
	}
	return nil
}

func (s Settings) checkExclusion() error {
	if failures := TaskMaxFailures.Get(s); Exclusion.Get(s) && failures < 3 {
		return fmt.Errorf("%s is %d, but with %s a task leaves a node only after 2 failures, so one bad node would fail the job: raise it to 3 or more",
			TaskMaxFailures.Name(), failures, Exclusion.Name())
	}
	return nil
}
