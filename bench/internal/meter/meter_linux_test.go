package meter

import (
	"bufio"
	"os"
	"os/exec"
	"testing"
)

func TestTreeHoldsDescendantsAndNothingElse(t *testing.T) {
	// The shell and a subshell both stay until their input closes.
	cmd := exec.Command("sh", "-c", "(echo started; read line); true")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	}()
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if tree := Look([]int{cmd.Process.Pid}); len(tree) != 2 {
		t.Errorf("the shell's tree is %v, want two processes", tree)
	}
	if tree := Look([]int{os.Getpid()}); len(tree) != 3 || tree.MiB() < 1 {
		t.Errorf("the test's tree is %v, want three processes and at least 1 MiB", tree)
	}
}
