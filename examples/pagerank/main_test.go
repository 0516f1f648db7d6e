package main

import (
	"fmt"
	"testing"

	"github.com/wick/wick/libs/rddtest"
)

func TestRanksConverge(t *testing.T) {
	got, err := pageRank.On(rddtest.Session(t), job{"testdata/links.txt", 40, 4}).Collect(t.Context())
	// The solution of a = .15 + .85c, b = .15 + .85a/2, c = .15 + .85(a/2 + b + d), d = .15.
	const want = "[{c 1.58} {a 1.49} {b 0.78} {d 0.15}]"
	var rounded []string
	for _, r := range got {
		rounded = append(rounded, fmt.Sprintf("{%s %.2f}", r.Key, r.Value))
	}
	if err != nil || fmt.Sprint(rounded) != want {
		t.Errorf("got %v, %v; want %v", rounded, err, want)
	}
}
