package scheduler

import "testing"

func TestANodeWithoutIsolationTakesOneUserAtATime(t *testing.T) {
	runScript(t, `
		node a 8192x4 isolation=none
		submit A am=128 executors=1x512 user=ann  => ...start A1.1@a
		submit B am=128 executors=1x512 user=ann  => ...start B1.1@a
		submit C am=128 executors=1x512 user=bob  => C ACCEPTED
		why C          => waiting to start: node a has room, but cannot isolate applications, and another user has some there; ...
		submit D am=128 executors=1x512 user=ann  => D ACCEPTED
		why D          => waiting to start: it is behind 1 waiting application in queue default, and for the first: node a has room, but ...
		restart
		beat a
		why C          => waiting to start: node a has room, but ...
		kill A
		kill B
		exit A1.1 -106
		exit B1.1 -106 => ...clean B@a...
		beat a         => start C1.1'@a
		why D          => waiting to start: node a has room, but ...`)
}

// A user's shuffle files keep others off a node, as their containers do.
func TestFilesHoldANodeWithoutIsolation(t *testing.T) {
	runScript(t, `
		node a 1024x1
		submit A am=128 executors=1x512 user=ann
		submit B am=128 executors=1x512 user=bob
		node b 8192x4 isolation=none
		run A 1x2048x1
		exit A1.2 0
		nodes                    => a RUNNING ...x0, b RUNNING 0x0
		register B
		allocate B ask=1x2048x1  => ...waiting for 1 executor of 2048 MiB and 1 core: node b has room, but cannot isolate applications...
		kill A
		exit A1.1 -106
		wait 3s
		allocate B ask=1x2048x1  => grant B1.2@b 2048x1`)
}

func TestASharedNodeTakesEveryUser(t *testing.T) {
	runScript(t, `
		node a 8192x4 isolation=none
		submit A am=128 executors=1x512 user=ann  => ...start A1.1@a
		submit B am=128 executors=1x512 user=bob  => B ACCEPTED
		node b 4096x2                             => ...start B1.1@b
		register B
		allocate B ask=3x512x1                    => grant B1.2@b 512x1, grant B1.3@b 512x1, waiting for 1 executor ...node a has room, but ...
		submit C am=128 executors=1x512 user=cy   => ...start C1.1@b`)
}

// Each master would fill its node, and need the other's for an executor.
func TestUsersDoNotWaitForEachOthersNodes(t *testing.T) {
	runScript(t, `
		queues queues: [{name: default, capacity: 100, maximum-am-percent: 100}]
		node a 2048x1 isolation=none
		node b 2048x1 isolation=none
		node c 2048x1 isolation=none
		submit A am=1024 executors=1x1536 user=ann  => ...start A1.1@a
		submit B am=1024 executors=1x1536 user=bob  => B ACCEPTED
		why B                                       => waiting to start: its ApplicationMaster's 1024 MiB would take the room ...; node a has room, but ...
		register A
		allocate A ask=1x1536x1                     => grant A1.2@b 1536x1`)
}
