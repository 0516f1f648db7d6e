module github.com/wick/wick/bench/dbgen

go 1.26.0

require github.com/pingcap/go-tpc v1.0.7
