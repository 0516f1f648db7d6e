//go:build !linux

package process

func preferHugePages() {}
