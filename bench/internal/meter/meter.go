// Package meter measures the time and memory of trees of processes, in the same way for every engine. It
// reads Linux's /proc, which alone tells the CPU time of children that have ended.
package meter

import (
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// tick is the unit of CPU time in /proc.
	tick           = 10 * time.Millisecond
	sampleInterval = 100 * time.Millisecond
)

// Usage is what a command and its daemons used while it ran.
type Usage struct {
	Wall, CPU time.Duration
	// OtherCPU went to anything else on the machine, or was stolen from it.
	OtherCPU time.Duration
	// PeakMiB is the largest sample of the resident memory, summed over all the processes.
	PeakMiB float64
}

// Disturbed reports whether other work took enough CPU to cast doubt on the times.
func (u Usage) Disturbed() bool { return u.OtherCPU > max(u.CPU/10, 5*tick) }

// Run runs cmd, and charges it for the daemons and their descendants too.
func Run(cmd *exec.Cmd, daemons []int) (Usage, error) {
	return measure(daemons, func(watch func(pids ...int)) (time.Duration, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		watch(cmd.Process.Pid)
		if err := cmd.Wait(); err != nil {
			return 0, err
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
	})
}

// During gives what the daemons and their descendants use until wait returns.
func During(daemons []int, wait func() error) (Usage, error) {
	return measure(daemons, func(watch func(pids ...int)) (time.Duration, error) {
		watch()
		return 0, wait()
	})
}

// measure calls work, which calls watch once with any processes that it has started, and returns their CPU time.
func measure(daemons []int, work func(watch func(pids ...int)) (time.Duration, error)) (Usage, error) {
	machineBefore, err := machineCPU()
	if err != nil {
		return Usage{}, err
	}
	before := Look(daemons)
	start := time.Now()
	ended, peak := make(chan struct{}), make(chan float64, 1)
	cpu, err := work(func(pids ...int) {
		go func() { peak <- peakUntil(ended, append(pids, daemons...), before) }()
	})
	u := Usage{Wall: time.Since(start)}
	close(ended)
	if err != nil {
		return Usage{}, err
	}
	u.PeakMiB, u.CPU = <-peak, cpu+Look(daemons).cpu()-before.cpu()
	machineAfter, err := machineCPU()
	u.OtherCPU = max(0, machineAfter-machineBefore-u.CPU)
	return u, err
}

// peakUntil counts a process from its second sighting, because a child between fork and exec shows its
// parent's memory as its own. It returns 0 for a command that ends before any sample could include it.
func peakUntil(ended <-chan struct{}, roots []int, seen Tree) (mib float64) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for samples := 0; ; samples++ {
		select {
		case <-ended:
			return mib
		case <-ticker.C:
		}
		now, settled := Look(roots), Tree{}
		for pid, p := range now {
			if _, ok := seen[pid]; ok {
				settled[pid] = p
			}
		}
		if seen = now; samples > 0 {
			mib = max(mib, settled.MiB())
		}
	}
}

// Tree is some processes at one moment, by id.
type Tree map[int]procfs.ProcStat

// MiB is the resident memory, summed over the processes. A page that several share counts for each.
func (t Tree) MiB() (total float64) {
	for _, p := range t {
		total += float64(p.ResidentMemory()) / (1 << 20)
	}
	return total
}

// cpu includes the time of the children that the processes have waited for.
func (t Tree) cpu() (total time.Duration) {
	for _, p := range t {
		total += time.Duration(int(p.UTime+p.STime)+p.CUTime+p.CSTime) * tick
	}
	return total
}

// Look returns the roots and all their descendants.
func Look(roots []int) Tree {
	all := Tree{}
	processes, _ := procfs.AllProcs() // without /proc, Run has failed
	for _, p := range processes {
		if stat, err := p.Stat(); err == nil { // else it has just ended
			all[p.PID] = stat
		}
	}
	found := Tree{}
	for pid, p := range all {
		for up := pid; up != 0; up = all[up].PPID {
			if slices.Contains(roots, up) {
				found[pid] = p
				break
			}
		}
	}
	return found
}

// machineCPU is all the CPU time that has been spent on this machine, or stolen from it.
func machineCPU() (time.Duration, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	stat, err := proc.Stat()
	c := stat.CPUTotal
	return time.Duration((c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal) * float64(time.Second)), err
}
