// Command reach shows what an application can reach on its node.
//
//	reach driver|task|child VERB=OPERAND...   tries each there, and prints "VERB=OPERAND allowed" or "... denied: WHY"
//	reach hold                                keeps a shuffle file and a temporary file, prints "holding", and waits
//
// A child is a process that a task starts. No attempt that succeeds does lasting harm.
package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/wick/wick/libs/rdd"
)

var verbs = map[string]func(operand string) error{
	"read":  func(path string) error { return open(path, os.O_RDONLY) },
	"write": func(path string) error { return open(path, os.O_WRONLY) },
	// create makes a folder in a folder, commits a file to it as a job does, and removes both.
	"create": func(parent string) error {
		dir, err := os.MkdirTemp(parent, "reach-")
		if err != nil {
			return err
		}
		draft, final := dir+".draft", filepath.Join(dir, "final")
		return cmp.Or(os.WriteFile(draft, []byte("data"), 0o600), os.Rename(draft, final), open(final, os.O_RDONLY), os.RemoveAll(dir))
	},
	"move": func(path string) error { return cmp.Or(os.Rename(path, path+".moved"), os.Rename(path+".moved", path)) },
	"signal": func(pid string) error {
		n, err := strconv.Atoi(pid)
		if err != nil || n <= 0 {
			panic("no process id: " + pid)
		}
		return syscall.Kill(n, 0)
	},
	"connect": func(path string) error {
		conn, err := net.Dial("unix", path)
		if err != nil {
			return err
		}
		return conn.Close()
	},
	// await makes the file ASKED, and reads the file LATE once the test has answered by removing that.
	"await": func(operand string) error {
		asked, late, _ := strings.Cut(operand, ",")
		err := os.WriteFile(asked, nil, 0o600)
		for err == nil && open(asked, os.O_RDONLY) == nil {
			time.Sleep(5 * time.Millisecond)
		}
		return cmp.Or(err, open(late, os.O_RDONLY))
	},
	// capability succeeds if the process has the one of that number.
	"capability": func(number string) error {
		status, err := os.ReadFile("/proc/self/status")
		_, rest, _ := strings.Cut(string(status), "CapPrm:\t")
		held, parseErr := strconv.ParseUint(rest[:16], 16, 64)
		bit, bitErr := strconv.Atoi(number)
		if err := cmp.Or(err, parseErr, bitErr); err != nil {
			panic(err)
		}
		if held>>bit&1 == 0 {
			return syscall.EPERM
		}
		return nil
	},
	"shell": func(script string) error { return exec.Command("/bin/sh", "-c", script).Run() },
}

func open(path string, flag int) error {
	f, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return f.Close()
}

// try expands $OWN to the folder of the container that it runs in.
func try(attempts []string) string {
	var report strings.Builder
	for _, attempt := range attempts {
		verb, operand, _ := strings.Cut(attempt, "=")
		if err := verbs[verb](strings.ReplaceAll(operand, "$OWN", filepath.Dir(os.TempDir()))); err != nil {
			fmt.Fprintf(&report, "%s denied: %v\n", attempt, err)
		} else {
			fmt.Fprintf(&report, "%s allowed\n", attempt)
		}
	}
	return report.String()
}

var inTask = rdd.Define("reach", func(p *rdd.Plan, args []string) rdd.RDD[string] {
	return rdd.Map(rdd.Range(p, 0, 1), func(int64) string {
		if args[0] == "task" {
			return try(args[1:])
		}
		out, err := exec.Command(os.Args[0], append([]string{"here"}, args[1:]...)...).Output()
		if err != nil {
			panic(err)
		}
		return string(out)
	})
})

var held = rdd.Define("hold", func(p *rdd.Plan, _ int) rdd.RDD[rdd.Pair[int64, int64]] {
	return rdd.CountByValue(rdd.Map(rdd.Range(p, 0, 1), func(n int64) int64 {
		if err := os.WriteFile(filepath.Join(os.TempDir(), "held"), nil, 0o600); err != nil {
			panic(err)
		}
		return n
	}))
})

func main() {
	if os.Args[1] == "here" {
		fmt.Print(try(os.Args[2:]))
		return
	}
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		switch os.Args[1] {
		case "driver":
			fmt.Print(try(os.Args[2:]))
			return nil
		case "hold":
			counts := held.On(s, 0)
			if err := counts.Run(ctx); err != nil {
				return err
			}
			fmt.Println("holding")
			<-ctx.Done()
			return counts.Run(ctx) // until here its shuffle is needed
		}
		reports, err := inTask.On(s, os.Args[1:]).Collect(ctx)
		fmt.Print(strings.Join(reports, ""))
		return err
	})
}
