package main

import (
	"slices"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func TestRevenue(t *testing.T) {
	got, err := revenue.On(rddtest.Session(t), inputs{"testdata/orders.csv", "testdata/customers.csv"}).Collect(t.Context())
	want := []rdd.Pair[string, total]{rdd.KV("DE", total{1, 250}), rdd.KV("NO", total{3, 626}), rdd.KV("unknown", total{1, 40})}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
