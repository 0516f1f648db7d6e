package settings

import "time"

// Scheduling and running tasks.
var (
	TaskCPUs = IntKey("wick.task.cpus", "1", 1, "Cores that each task takes.")

	TaskMaxFailures = IntKey("wick.task.maxFailures", "4", 1,
		"Failures of one partition that fail its job. A local master has its own count: local[N,F].")
	DefaultParallelism = IntKey("wick.default.parallelism", "", 1,
		"Partitions where a pipeline names no count; by default the cores asked for.")
	LocalityWait = DurationKey("wick.locality.wait", "3s", time.Millisecond, 0,
		"How long tasks wait for a slot near their data before they accept the next level.")
	StarvationTimeout = DurationKey("wick.starvation.timeout", "15s", time.Millisecond, time.Millisecond,
		"How often to warn about a stage that has launched nothing.")
	TaskKillTimeout = DurationKey("wick.task.reaper.killTimeout", "10s", time.Millisecond, time.Millisecond,
		"How long a killed task may run on before its worker is restarted.")
	MaxResultSize = SizeKey("wick.driver.maxResultSize", "1g", 1, 0,
		"The most that one action may bring to the driver; 0 is unlimited.")
)

// Noticing failures.
var (
	HeartbeatInterval = DurationKey("wick.executor.heartbeatInterval", "1s", time.Millisecond, time.Millisecond,
		"How often an executor reports to the driver.")
	NetworkTimeout = DurationKey("wick.network.timeout", "8s", time.Second, time.Millisecond,
		"The silence after which a driver, an executor or an ApplicationMaster is taken for dead.")
	ExecutorMaxFailures = IntKey("wick.executor.maxNumFailures", "", 1,
		"Executor failures that fail the attempt; by default twice the executors, and at least 3.")
	ExecutorFailureValidity = DurationKey("wick.executor.failuresValidityInterval", "", time.Millisecond, time.Millisecond,
		"How long an executor failure counts towards that limit; by default for ever.")
)
