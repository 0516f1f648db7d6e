package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
)

// A key keeps a job from running twice at once. Until an application's outcome is decided, a submission
// with its key starts nothing and is attached to it. That answer is stored like any other, so an event
// that comes again after a restart gets the same one. Once the outcome is decided there is no point in
// attaching, so the next submission is accepted; but it joins its queue only when nothing of the
// earlier run can still be running.

// keyUse is what has one key. It exists while any of that does.
type keyUse struct {
	live       []*app // oldest first
	containers int    // strays too
}

// useKey changes what has a key, unless that is empty.
func (s *Scheduler) useKey(key string, change func(*keyUse)) {
	if key == "" {
		return
	}
	use := s.keys[key]
	change(&use)
	if s.keys[key] = use; len(use.live) == 0 && use.containers == 0 {
		delete(s.keys, key)
	}
	s.reschedule = true
}

func (s *Scheduler) holdKey(c *container, key string) {
	c.key = key
	s.useKey(key, func(use *keyUse) { use.containers++ })
}

// holderOf returns the application to which a submission with that key is attached, or nil.
func (s *Scheduler) holderOf(key string) *app {
	for _, a := range s.keys[key].live {
		if a.End == nil {
			return a
		}
	}
	return nil
}

// deferTo ends a submission in favour of the application that holds its key. It refuses one that asks for
// other work, since the holder's outcome would say nothing of that.
func (s *Scheduler) deferTo(a, holder *app) error {
	if by := a.Submission.By; by.Credential != "" && !s.Oversees(by, holder.User, holder.Queue) {
		return fmt.Errorf("%s, which is another user's, holds the key %q; use another key", holder.ID, holder.Key)
	}
	if other := differences(a.Submission, holder.Submission); other != "" {
		return fmt.Errorf("%s holds the key %q, and has %s; wait for it, kill it, or use another key", holder.ID, holder.Key, other)
	}
	a.AttachedTo = holder.ID
	text := fmt.Sprintf("attached to %s, which holds the key %q; nothing new was started", holder.ID, holder.Key)
	s.end(a, wire.AppKilled, wire.Outcome{Status: wire.StatusKilled, Diagnostics: text})
	return nil
}

func differences(mine, theirs *wire.Submission) string {
	sameFile := func(a, b wire.File) bool {
		return a.SHA256 == b.SHA256 && (a.SHA256 != "" || a.Path+a.Object == b.Path+b.Object)
	}
	var found []string
	if !sameFile(mine.Program, theirs.Program) {
		found = append(found, "another program")
	}
	if !slices.Equal(mine.Args, theirs.Args) {
		found = append(found, "other arguments")
	}
	if !slices.EqualFunc(mine.Files, theirs.Files, sameFile) {
		found = append(found, "other files")
	}
	if last := len(found) - 1; last > 0 {
		return strings.Join(found[:last], ", ") + " and " + found[last]
	}
	return strings.Join(found, "")
}

// keyWait says what keeps an application's key from being free, or nothing.
func (s *Scheduler) keyWait(a *app) string {
	switch use := s.keys[a.Key]; {
	case a.Key == "":
		return ""
	case use.containers > 0 || use.live[0] != a:
		return fmt.Sprintf("an earlier run with the key %q is still stopping", a.Key)
	case s.nodes.awaited > 0:
		return fmt.Sprintf("%s may still run a container with the key %q, and has not reported since the ResourceManager restarted",
			count(s.nodes.awaited, "node"), a.Key)
	}
	return ""
}

// enqueueFreed lets the applications whose keys have come free join their queues.
func (s *Scheduler) enqueueFreed() {
	waiting := s.keyWaiters
	s.keyWaiters = nil
	for _, a := range waiting {
		if a.End == nil {
			s.enqueue(a)
		}
	}
}

// checkTimeout kills an application that has lived too long. Its time counts from the stored moment of
// its submission, so waits, attempts and restarts all use it up.
func (s *Scheduler) checkTimeout(a *app) {
	if a.Timeout > 0 && a.End == nil && s.now.Sub(a.Submitted) >= a.Timeout {
		s.kill(a, fmt.Sprintf("the application was killed at its time-out, %v after it was submitted (--timeout, or %s)",
			a.Timeout, settings.AppTimeout.Name()))
	}
}
