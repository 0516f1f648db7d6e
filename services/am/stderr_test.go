package am

import (
	"slices"
	"strings"
	"testing"
)

func TestDigestKeepsWhatExplainsTheExit(t *testing.T) {
	noise := strings.Repeat("progress\n", 1000)
	stacks := strings.Repeat("\ngoroutine 7 [select]:\nmain.wait()\n\t/src/main.go:9\n", 1000)
	for name, tc := range map[string]struct {
		stderr      string
		crashed     bool
		first, last string
	}{
		"an error":            {noise + "no such file", false, "progress\n", "no such file"},
		"a panic":             {noise + "panic: boom\n" + stacks, true, "panic: boom\n\ngoroutine 7", ""},
		"a crash in parts":    {"runtime: out of memory\nfatal error: oom\n" + stacks, true, "runtime: out of memory\nfatal error: oom", ""},
		"a recovered panic":   {"panic: old\n" + stacks + "bad flag\n", false, "", "bad flag"},
		"the second of two":   {"panic: old\n\ngoroutine 1 [running]:\npanic: new\n" + stacks, true, "panic: new", ""},
		"status 2, no crash":  {"usage: x\n", true, "usage: x", "usage: x"},
		"a very long message": {"panic: " + strings.Repeat("é", 1<<16) + "\n" + stacks, true, "panic: éé", ""},
	} {
		for _, chunk := range []int{7, 1 << 20} {
			var d stderrDigest
			for piece := range slices.Chunk([]byte(tc.stderr), chunk) {
				_, _ = d.Write(piece)
			}
			got := d.lastWords(tc.crashed)
			if !strings.HasPrefix(got, tc.first) || !strings.HasSuffix(got, tc.last) || len(got) > 2*digestBytes {
				t.Errorf("%s, in writes of %d: %q", name, chunk, got)
			}
		}
	}
}
