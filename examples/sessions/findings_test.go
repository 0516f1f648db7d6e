package main

import (
	"context"
	"io"
	"testing"

	"github.com/wick/wick/internal/report/diagnose/diagnosetest"
	"github.com/wick/wick/libs/rdd"
)

func TestNoFindings(t *testing.T) {
	diagnosetest.WantNone(t, func(ctx context.Context, s *rdd.Session) error {
		return analyse(ctx, s, sample, t.TempDir()+"/out", io.Discard)
	})
}
