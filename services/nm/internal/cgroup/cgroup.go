// Package cgroup has the kernel hold containers to their memory. It makes cgroups directly beneath the
// one that this process is in, and removes no others.
package cgroup

// Mount is where Linux shows cgroups.
const Mount = "/sys/fs/cgroup"

// Group is the path of one container's cgroup. A keeper gets it in its environment.
type Group string

// Parent is the cgroup beneath which a node makes its own.
type Parent struct {
	dir    string
	prefix string // of the names that are this node's
	// refuge holds the node's own process if that had to step aside: with cgroups v2, a cgroup that
	// limits its children may have no process itself.
	refuge Group
}

// Usage is what the kernel has seen of a group.
type Usage struct {
	Peak   int64 // bytes; 0 if the kernel does not say
	Killed bool  // a process was killed for want of memory, after the page cache had been given back
}
