package main

import (
	"cmp"
	"slices"
	"testing"

	"github.com/wick/wick/libs/rddtest"
)

func TestTwoClusters(t *testing.T) {
	got, err := cluster(t.Context(), rddtest.Session(t), "testdata/points.csv", 2)
	slices.SortFunc(got, func(a, b point) int { return cmp.Compare(a.X, b.X) })
	if want := []point{{1, 1}, {102, 102}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
