package nm

import (
	"os"
	"testing"
)

func tellPIDs(testing.TB, string) {}

func outerPID() int { return os.Getpid() }
