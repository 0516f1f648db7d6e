package main

import (
	"slices"
	"testing"

	"github.com/wick/wick/libs/rddtest"
)

func TestTopWords(t *testing.T) {
	s := rddtest.Session(t)
	got, err := rankWords.On(s, ranking{countWords.On(s, "testdata/verse.txt"), 3}).Collect(t.Context())
	want := []count{{Key: "the", Value: 4}, {Key: "flame", Value: 2}, {Key: "wick", Value: 2}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
