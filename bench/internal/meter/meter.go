// Package meter measures the time and memory of trees of processes, in the same way for every engine. It
// reads Linux's /proc, which alone tells the CPU time of children that have ended.
package meter

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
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
	machineBefore, err := machineCPU()
	if err != nil {
		return Usage{}, err
	}
	before := Look(daemons)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Usage{}, err
	}
	ended, peak := make(chan struct{}), make(chan float64)
	go func() { peak <- peakUntil(ended, append([]int{cmd.Process.Pid}, daemons...), before) }()
	err = cmd.Wait()
	u := Usage{Wall: time.Since(start)}
	close(ended)
	u.PeakMiB = <-peak
	if err != nil {
		return Usage{}, err
	}
	u.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime() + Look(daemons).cpu() - before.cpu()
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
type Tree map[int]process

type process struct {
	parent int
	pages  int // resident
	ticks  int // its own, and those of the children that it has waited for
}

// MiB is the resident memory, summed over the processes. A page that several share counts for each.
func (t Tree) MiB() (total float64) {
	for _, p := range t {
		total += float64(p.pages*os.Getpagesize()) / (1 << 20)
	}
	return total
}

func (t Tree) cpu() (total time.Duration) {
	for _, p := range t {
		total += time.Duration(p.ticks) * tick
	}
	return total
}

// Look returns the roots and all their descendants.
func Look(roots []int) Tree {
	all := Tree{}
	entries, _ := os.ReadDir("/proc") // without it, Run has failed
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil || len(stat) == 0 {
			continue // it has just ended
		}
		// The fields after the name, which proc(5) numbers from 3.
		f := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		all[pid] = process{parent: sum(f[1]), pages: sum(f[21]), ticks: sum(f[11:15]...)}
	}
	found := Tree{}
	for pid, p := range all {
		for up := pid; up != 0; up = all[up].parent {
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
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return 0, fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	f := strings.Fields(string(stat)) // "cpu", user, nice, system, idle, iowait, irq, softirq, steal
	return time.Duration(sum(f[1:4]...)+sum(f[6:9]...)) * tick, nil
}

func sum(numbers ...string) (total int) {
	for _, text := range numbers {
		n, _ := strconv.Atoi(text) // the kernel wrote it
		total += n
	}
	return total
}
