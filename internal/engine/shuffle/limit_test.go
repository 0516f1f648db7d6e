package shuffle

import (
	"strings"
	"testing"

	"github.com/wick/wick/internal/engine/memory"
)

func TestARecordOverTheLimitIsRefused(t *testing.T) {
	w := newSite(t).writer(1, 1, memory.NewBudget(1<<20, t.TempDir()))
	defer w.Abort()
	// Its pages are never touched, so they take no memory.
	if err := w.Write(0, make([]byte, 1<<30+1)); err == nil || !strings.Contains(err.Error(), "limit of 1 GiB") {
		t.Errorf("got %v", err)
	}
}
