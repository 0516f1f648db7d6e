module github.com/wick/wick/bench

go 1.26.0

require github.com/wick/wick v0.0.0

replace github.com/wick/wick => ..
