package host

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Opener opens a file that a submission names by its path on the node.
type Opener func(path string) (*os.File, error)

// OpenExcept keeps a submission from having the node fetch what its containers may not read: a file whose real path
// is hidden, or the node's own environment and memory.
func OpenExcept(path string, hidden func(found string) bool) (*os.File, error) {
	found, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	refusal := fmt.Errorf("%s is hidden from applications on this node; put the file elsewhere", path)
	if hidden(found) || strings.HasPrefix(found, "/proc/") {
		return nil, refusal
	}
	file, err := os.OpenFile(found, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil || runtime.GOOS != "linux" {
		return file, err
	}
	// A running container may have put a link in the path meanwhile.
	if opened, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd())); opened != found {
		file.Close()
		return nil, refusal
	}
	return file, nil
}
