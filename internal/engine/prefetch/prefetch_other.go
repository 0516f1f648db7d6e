//go:build !amd64 && !arm64

package prefetch

// All is only a hint, which other processors go without.
func All([]uintptr) {}
