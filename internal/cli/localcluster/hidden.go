package localcluster

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
)

// hiddenBeside lists what nodes are to hide from containers besides the cluster's folder, and could not find by themselves.
func hiddenBeside(cfg Config) string {
	paths := []string{os.Getenv("WICK_HIDE"), cfg.QueueFile}
	if own, err := home.Locate(); err == nil && string(own) != cfg.Dir { // this cluster is a temporary one
		paths = append(paths, string(own))
	}
	if file := os.Getenv(credsfile.Env); file != "" { // the user's own, in place of which nodes get theirs
		if file, err := filepath.Abs(file); err == nil {
			paths = append(paths, file)
		}
	}
	return strings.Join(paths, ":")
}
