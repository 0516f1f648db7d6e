package scheduler

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/sizing"
)

const (
	// maxSubmissionBytes keeps a node's orders, which carry the submission, inside one bus message.
	maxSubmissionBytes = 256 << 10
	maxNameBytes       = 255
)

// SubmitEvent is a submission as it came off the bus. Nothing in it is trusted.
type SubmitEvent struct {
	Submission wire.Submission
	Seq        uint64 // its place in the stream, the same when it is delivered again; 0 if it has none
	Malformed  error  // why it could not be decoded, or is of an unknown version
	// TraceParent and TraceID name the span under which the application's containers are granted.
	TraceParent, TraceID string
}

// Submit takes an application and returns its id. One that is invalid becomes a failed application
// that says why. An event or an id that was seen before changes nothing. The caller acknowledges the
// event once the application is [Scheduler.Durable].
func (s *Scheduler) Submit(now time.Time, ev SubmitEvent) wire.AppID {
	s.now = now
	sub := ev.Submission
	if a := s.apps[sub.ID]; a != nil {
		return a.ID
	}
	if a := s.byEvent[ev.Seq]; a != nil && !appIDForm.MatchString(string(sub.ID)) {
		return a.ID
	}
	err := complete(&sub, ev.Malformed)
	if !appIDForm.MatchString(string(sub.ID)) {
		sub.ID = s.NewAppID()
	}
	key := settings.AppKey.Get(sub.Settings)
	holder := s.holderOf(key)
	a := s.addApp(AppRecord{
		Version: RecordVersion, ID: sub.ID, Event: ev.Seq, Name: sub.Name, User: sub.User, Credential: sub.By.Credential,
		Queue: clip(settings.Queue.Get(sub.Settings), maxNameBytes), DeployMode: sub.DeployMode, Submitted: now, Submission: &sub,
		Key: key, Tags: clip(strings.ToLower(settings.Tags.Get(sub.Settings)), maxNameBytes), Timeout: settings.AppTimeout.Get(sub.Settings),
		TraceParent: ev.TraceParent, TraceID: ev.TraceID,
	})
	s.store(a)
	if err == nil && holder != nil {
		if err = s.deferTo(a, holder); err == nil {
			return a.ID
		}
	}
	if err == nil {
		err = s.accept(a)
	}
	if err != nil {
		s.end(a, wire.AppFailed, wire.Outcome{Status: wire.StatusFailed, Diagnostics: "the submission was refused: " + err.Error()})
		return a.ID
	}
	s.takeAccount(a)
	s.enqueue(a)
	s.schedule()
	return a.ID
}

// accept checks a well-formed application against the cluster.
func (s *Scheduler) accept(a *app) error {
	q, err := s.openQueue(a.Queue)
	if err != nil {
		return err
	}
	a.Priority = settings.Priority.Get(a.Submission.Settings)
	a.join(q)
	if a.submissionBytes = encodedSize(a.Submission); a.submissionBytes > maxSubmissionBytes {
		return fmt.Errorf("its arguments, settings and variables take %d KiB, and the limit is %d KiB; pass large values in a file",
			a.submissionBytes>>10, maxSubmissionBytes>>10)
	}
	if len(s.live) > s.cfg.MaxLiveApps {
		return fmt.Errorf("the cluster already has %d live applications, which is its limit; submit again when some have ended", s.cfg.MaxLiveApps)
	}
	return s.fit(a) // with no node to go by it passes, and is sized again when one comes
}

// fit sizes an application for the part of the running nodes that its queue may use.
func (s *Scheduler) fit(a *app) error {
	if a.fittedTo == s.nodes.generation {
		return a.unfit
	}
	nodes := s.nodesFor(a)
	a.fittedTo, a.sized, a.unfit = s.nodes.generation, len(nodes) > 0, a.size(nodes)
	if a.unfit == nil || !a.queue.capped() {
		return a.unfit
	}
	if a.unfit = a.size(a.scope.Among(s.nodes.runningReports())); a.unfit == nil {
		a.unfit = fmt.Errorf("queue %s may use at most %s (%.4g%% of the cluster), which is too little for the ApplicationMaster and one executor; "+
			"lower --driver-memory, --executor-memory or --executor-cores, or use another queue", a.Queue, describe(s.limit(a.queue)), a.queue.maximum*100)
	}
	return a.unfit
}

func (a *app) size(nodes []wire.NodeReport) error {
	master, err := sizing.Master(a.Submission.Settings, a.DeployMode, nodes)
	if err != nil {
		return err
	}
	a.masterSize = wire.Resources{MemoryMiB: roundMemory(master.MemoryMiB)}
	if !a.planAsked {
		a.plan, err = sizing.Executors(a.Submission.Settings, a.masterSize, nodes)
		a.plan.Resources = roundExecutor(a.plan.Resources)
	}
	return err
}

// complete fills in a submission's defaults and checks it. Even after an error, its name, user and
// mode are fit to be shown.
func complete(sub *wire.Submission, malformed error) error {
	normal, _, settingsErr := settings.Normalize(sub.Settings)
	if settingsErr == nil {
		sub.Settings = normal
	}
	sub.Settings, _ = settings.Settings(sub.Settings).Split() // the others may be secret, and Wick's clients stage them
	if sub.Name == "" {
		sub.Name, _ = settings.AppName.Lookup(normal)
	}
	if sub.Name == "" {
		sub.Name = fileName(sub.Program)
	}
	sub.Name, sub.User = clip(sub.Name, maxNameBytes), clip(sub.User, maxNameBytes)
	mode := sub.DeployMode
	if mode != wire.ClientMode {
		sub.DeployMode = wire.ClusterMode
	}
	switch {
	case malformed != nil:
		return malformed
	case sub.ID != "" && !appIDForm.MatchString(string(sub.ID)):
		return fmt.Errorf("the id %.80q is not of the form application_<number>_<number>; leave it out, or ask %s for one", sub.ID, wire.NewAppRoute)
	case mode != "" && mode != sub.DeployMode:
		return fmt.Errorf("the deploy mode %.80q is neither %q nor %q", mode, wire.ClusterMode, wire.ClientMode)
	case settingsErr != nil:
		return settingsErr
	}
	sub.Version = wire.Version
	if err := checkProcess(sub); err != nil {
		return err
	}
	return completeFiles(sub)
}

// checkProcess refuses what no operating system could pass to a program.
func checkProcess(sub *wire.Submission) error {
	for i, arg := range sub.Args {
		if strings.Contains(arg, "\x00") {
			return fmt.Errorf("argument %d holds a NUL character", i+1)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sub.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(sub.Env[name], "\x00") {
			return fmt.Errorf("the variable %.80q needs a name without \"=\", and no NUL character in its name or value", name)
		}
	}
	return nil
}

func completeFiles(sub *wire.Submission) error {
	if err := checkFile(sub.Program); err != nil {
		return fmt.Errorf("program: %w", err)
	}
	if sub.Program.Archive {
		return errors.New("program: it must be a binary, not an archive")
	}
	sub.Files = slices.Clone(sub.Files)
	taken := map[string]bool{}
	for i := range sub.Files {
		f := &sub.Files[i]
		f.Alias = fileName(*f)
		if err := checkFile(*f); err != nil {
			return fmt.Errorf("file %d: %w", i+1, err)
		}
		if taken[f.Alias] {
			return fmt.Errorf("file %d: another file is already called %q; give one of them an alias", i+1, f.Alias)
		}
		taken[f.Alias] = true
	}
	return nil
}

func checkFile(f wire.File) error {
	sum, sumErr := hex.DecodeString(f.SHA256)
	switch {
	case (f.Object == "") == (f.Path == ""):
		return errors.New(`give exactly one of "object" (a name in the object store) and "path" (a file that every node can read)`)
	case f.Path != "" && (!path.IsAbs(f.Path) || strings.Contains(f.Path, "\x00")):
		return fmt.Errorf("the path %.200q must be absolute, since nodes read it", f.Path)
	case f.SHA256 != "" && (sumErr != nil || len(sum) != 32):
		return fmt.Errorf("the sha256 %.80q is not 64 hexadecimal digits", f.SHA256)
	case f.Alias == "." || f.Alias == ".." || len(f.Alias) > maxNameBytes || strings.ContainsAny(f.Alias, "/\\\x00"):
		return fmt.Errorf("the alias %.200q must be a plain file name of at most %d bytes", f.Alias, maxNameBytes)
	}
	return nil
}

func fileName(f wire.File) string {
	if f.Alias != "" || f.Path+f.Object == "" {
		return f.Alias
	}
	return path.Base(f.Path + f.Object)
}

func encodedSize(sub *wire.Submission) int {
	data, _ := json.Marshal(sub) // strings and numbers always encode
	return len(data)
}

// clip shortens a text to about limit bytes. It keeps both ends: the cause tends to be at one.
func clip(text string, limit int) string {
	const gap = " [...] "
	if len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
