package output

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func create(t *testing.T, ship func(context.Context, []byte) error) *Log {
	l, err := Create(Config{Path: filepath.Join(t.TempDir(), "stdout"), Limit: 1 << 30, Patience: 5 * time.Second, Ship: ship})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCloseWaitsForAsLongAsShippingAdvances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shipped []byte
		calls := 0
		l := create(t, func(_ context.Context, data []byte) error {
			time.Sleep(time.Second)
			if calls++; calls%2 == 1 {
				return errors.New("not now")
			}
			shipped = append(shipped, data...)
			return nil
		})
		want := strings.Repeat("0123456", shipPiece)
		fmt.Fprint(l, want)
		if err := l.Close(); err != nil || string(shipped) != want {
			t.Errorf("shipped %d of %d bytes, %v", len(shipped), len(want), err)
		}
	})
}

// RM-26: what could not be shipped stays in its file, and the error says where that is.
func TestCloseGivesUpOnAnAbsentStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := create(t, func(ctx context.Context, _ []byte) error { <-ctx.Done(); return ctx.Err() })
		fmt.Fprint(l, "precious")
		began := time.Now()
		err := l.Close()
		if !errors.Is(err, ErrNotShipped) || !strings.Contains(err.Error(), l.cfg.Path) || time.Since(began) != l.cfg.Patience {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		if kept, _ := os.ReadFile(l.cfg.Path); string(kept) != "precious" {
			t.Errorf("the file holds %q", kept)
		}
	})
}
