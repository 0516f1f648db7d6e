package cgroup

import "errors"

var errNone = errors.New("macOS has no cgroups")

// Open always fails.
func Open(string) (*Parent, error) { return nil, errNone }

// Close has nothing to undo.
func (*Parent) Close() {}

// Create always fails.
func (*Parent) Create(string, int64) (Group, error) { return "", errNone }

// Add always fails.
func (Group) Add(int) error { return errNone }

// Usage always fails.
func (Group) Usage() (Usage, error) { return Usage{}, errNone }

// Remove always fails.
func (Group) Remove() error { return errNone }
