package spelling

import (
	"strings"
	"testing"
)

func TestName(t *testing.T) {
	flags := []string{"master", "name", "key", "queue", "executor-memory", "executor-cores", "num-executors", "timeout"}
	for typed, want := range map[string]string{
		"mastr": "master", "anme": "name", "QUEUE": "queue", "kye": "key", "executor_memroy": "executor-memory",
		"executors": "num-executors", "time": "timeout", "time-out": "timeout",
		"frobnicate": "", "x": "", "": "", "é": "", strings.Repeat("name", 1000): "",
	} {
		if got, found := Nearest(typed, flags); got != want || found != (want != "") {
			t.Errorf("Name(%.20q) = %q, %v; want %q", typed, got, found, want)
		}
	}
}
