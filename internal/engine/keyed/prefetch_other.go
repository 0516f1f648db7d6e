//go:build !amd64 && !arm64

package keyed

// prefetch is only a hint, which other processors go without.
func prefetch([]uintptr) {}
