package settings

import "time"

// What to run, and where.
var (
	Master = declare(Description{"wick.master", "master", "local[*]", "Where tasks run: " + masterForms + "."},
		func(text string) (string, error) {
			_, err := ParseMaster(text)
			return text, err
		})
	DeployMode = StringKey("wick.submit.deployMode", "",
		"Where the driver runs: cluster, which is natsctl's default on a cluster, or client.", "cluster", "client")
	Program = StringKey("wick.submit.program", "",
		"Set by natsctl: the binary, the .go file or the package's folder (with a last slash), for the command that replays a task.")
	AppName  = StringKey("wick.app.name", "", "The application's name; by default the program's file name.")
	Queue    = StringKey("wick.yarn.queue", "default", "The queue to submit to.")
	Priority = IntKey("wick.yarn.priority", "0", 0, "Within a queue, applications of higher priority are served first and preempted last.")
	Files    = LocationKey("wick.files", "Comma list of path or path#alias to put in each container's working directory.")
	Archives = LocationKey("wick.archives", "Comma list of path or path#alias to unpack in each container's working directory.")

	WaitAppCompletion = BoolKey("wick.yarn.submit.waitAppCompletion", "true",
		"Whether natsctl follows a cluster-mode application to its end.")
	MaxAppAttempts = IntKey("wick.yarn.maxAppAttempts", "2", 1,
		"Attempts before a crashing application fails; more than 2 only with wick.driver.supervise.")
	AttemptFailuresValidity = DurationKey("wick.yarn.am.attemptFailuresValidityInterval", "0s", time.Millisecond, 0,
		"How long a failed attempt counts against the application; 0 is for ever.")
	MasterWaitTime = DurationKey("wick.yarn.am.waitTime", "100s", time.Millisecond, time.Millisecond,
		"How long the ApplicationMaster waits for the program to call rdd.Main.")
)
