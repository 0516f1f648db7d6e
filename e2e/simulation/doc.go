// Package simulation runs a whole cluster on a fake clock, under faults, from one seed.
//
// The four schedulers are the real ones: the ResourceManager's, the allocator, and the DAG and task
// schedulers. Everything around them is a small model of the daemon or loop that it is named after,
// so a change to one of those protocols needs the same change here.
//
// A seed decides the nodes, queues, applications, jobs, timings and faults. In one seed of three the applications
// adapt: they measure map stages, hold a side whole, and spread one by position. A run fails if:
//   - an answer is not one that a fault-free run could have given (data.go);
//   - a result is delivered or counted twice, or two tasks may publish one partition (program.go);
//   - a node is given more than it has (node.go);
//   - an acknowledged submission is lost, or an outcome changes or is untrue (rm.go);
//   - something fails that no fault accounts for (program.go, rm.go);
//   - once the faults have stopped, an application does not end, or anything is left (run.go).
//
// From the repository's root:
//
//	make simulate                                    # 100,000 seeds
//	make simulate-bugs                               # plants bugs, and expects each to be caught
//	go test ./e2e/simulation -run Seeds -first 7 -seeds 1
//	go test ./e2e/simulation -run Replay -script /path/to/script.txt -trace
package simulation
