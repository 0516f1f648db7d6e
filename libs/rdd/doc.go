// Package rdd runs Go programs over more data than one process can handle.
//
// A program defines pipelines, and calls [Main]. Run directly, it uses this machine's cores and needs no
// server. Given to natsctl submit, the same program runs on a cluster.
//
// Go cannot send a closure to another process, so Wick sends the binary, and each worker rebuilds the
// graph by calling the same pipeline function with the same arguments. Hence the rules:
//
//   - Whatever runs on executors is declared inside a pipeline, from its arguments.
//   - A pipeline function is deterministic: it uses no clock, random source, I/O or map order.
//   - [Define] is called before Main, normally at package level.
//   - A worker runs main as far as Main, so effects belong inside the function that Main is given.
//
// Each slot of a worker has its own build of the graph, so no closure runs on two goroutines at once,
// except [MapConcurrent]'s. What a closure captures outlives its task, and is for scratch use only.
// Slices, maps and pointers that come from the arguments or from a join are read-only.
//
// Wick never overwrites a value that it has handed out, and copies what it keeps of yours before emit
// returns. Strings from a reader share memory with their neighbours: use strings.Clone on one that you
// keep for long.
package rdd
