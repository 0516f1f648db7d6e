package submit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/settings"
)

// LinkFiles makes a temporary folder that has the files of wick.files under their aliases, for a program
// that runs outside a container. The caller removes it. It returns "" if the current folder will do.
func LinkFiles(s settings.Settings, workDir string) (dir string, err error) {
	files, err := attachments(s, workDir, settings.Files)
	if err != nil || !slices.ContainsFunc(files, isElsewhere) {
		return "", err
	}
	if dir, err = os.MkdirTemp("", "wick-files-"); err != nil {
		return "", err
	}
	for _, file := range files {
		if err := os.Symlink(file.Path, filepath.Join(dir, file.Alias)); err != nil {
			return "", errors.Join(fmt.Errorf("%s: %w", settings.Files.Name(), err), os.RemoveAll(dir))
		}
	}
	return dir, nil
}

func isElsewhere(f bus.File) bool {
	here, hereErr := os.Stat(f.Alias)
	there, thereErr := os.Stat(f.Path)
	return hereErr != nil || thereErr != nil || !os.SameFile(here, there)
}
