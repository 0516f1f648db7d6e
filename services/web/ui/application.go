package ui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/report/diagnose"
	"github.com/wick/wick/internal/report/history"
	"github.com/wick/wick/services/web/access"
)

// application is what every view of one starts from. It is valid only during the request's call.
type application struct {
	Report  wire.AppReport
	History *history.App
	// Attempt is the one that the query names, or else the latest.
	Attempt *history.Attempt
	// Refusal is why the visitor may see only the report, if that is so. History is then empty.
	Refusal error
}

func (s *Site) withApplication(r *http.Request, use func(*application) error) error {
	id := wire.AppID(r.PathValue("app"))
	attempt, err := number("attempt", r.FormValue("attempt"), 0)
	if err = cmp.Or(id.Validate(), err); err != nil {
		return err
	}
	conn := access.Conn(r.Context())
	report, err := submit.Ask(r.Context(), conn, wire.AppRoute, wire.AppRef{ID: id})
	forgotten := errors.Is(err, wire.CodeNotFound)
	if err != nil && !forgotten {
		return err
	}
	switch err := conn.MayRead(r.Context(), id); { // since all visitors share the histories
	case errors.Is(err, wire.CodeForbidden) && !forgotten:
		none := &history.App{}
		return use(&application{report, none, none.Latest(), err})
	case err != nil:
		return err
	}
	return s.histories.read(r.Context(), id, forgotten || report.State.Ended(), func(events *history.App) error {
		app := &application{Report: report, History: events, Attempt: events.Latest()}
		if forgotten && len(events.Attempts) == 0 {
			return wire.Errorf(wire.CodeNotFound, "the cluster knows no application %s", id)
		}
		if forgotten {
			app.Report = reportFrom(id, events)
		}
		if attempt != 0 {
			i := slices.IndexFunc(events.Attempts, func(at *history.Attempt) bool { return at.Attempt == attempt })
			if i < 0 {
				return wire.Errorf(wire.CodeNotFound, "%s has no events of attempt %d", id, attempt)
			}
			app.Attempt = events.Attempts[i]
		}
		return use(app)
	})
}

// reportFrom stands in for the ResourceManager, whose memory of an application may end before its events do.
func reportFrom(id wire.AppID, events *history.App) wire.AppReport {
	last := events.Latest()
	report := wire.AppReport{
		ID: id, Name: last.Name, User: last.User, State: wire.AppFinished, FinalStatus: wire.StatusUndefined,
		Submitted: events.Attempts[0].Start, Finished: last.End, TraceID: last.TraceID,
	}
	if last.Outcome != nil {
		report.FinalStatus, report.Diagnostics = last.Outcome.Status, last.Outcome.Diagnostics
	}
	return report
}

// Live reports whether its pages may yet change.
func (a *application) Live() bool { return !a.Report.State.Ended() }

// Link returns the URL of one of its pages, about the same attempt.
func (a *application) Link(path string, ids ...int) string {
	parts := []string{"/apps/" + string(a.Report.ID) + path}
	for _, id := range ids {
		parts = append(parts, strconv.Itoa(id))
	}
	link := strings.Join(parts, "/")
	if len(a.History.Attempts) > 0 && a.Attempt != a.History.Latest() {
		link += fmt.Sprint("?attempt=", a.Attempt.Attempt)
	}
	return link
}

// now is how long the attempt has lasted.
func (a *application) now() time.Duration { return lasted(a.Attempt.Start, a.Attempt.End) }

type overview struct {
	Report   wire.AppReport     `json:"report"`
	Findings []diagnose.Finding `json:"findings"`
	Tally    history.Tally      `json:"tally"`
	Counters map[string]int64   `json:"counters"`
	Counts   wire.Counts        `json:"counts,omitempty"`
	Jobs     listing[jobRow]    `json:"jobs"` // the newest first
	// MissingEvents counts those that were never stored, or have been dropped as too old.
	MissingEvents uint64 `json:"missingEvents,omitempty"`

	Shown *history.Job `json:"-"` // the job whose graph is drawn
	Graph graph        `json:"-"`
}

type jobRow struct {
	*history.Job
	// Tasks is of the stages that it did not skip.
	Tasks       int `json:"tasks"`
	DoneTasks   int `json:"doneTasks"`
	FailedTasks int `json:"failedTasks"`
}

func rowOf(at *history.Attempt, job *history.Job) jobRow {
	row := jobRow{Job: job}
	for _, id := range job.Stages {
		if st := at.Stage(id); st != nil && !slices.Contains(job.Skipped, id) {
			row.Tasks += st.Partitions
			row.DoneTasks += min(st.Tally.Succeeded, st.Partitions)
			row.FailedTasks += st.Tally.Failed
		}
	}
	return row
}

func overviewOf(r *http.Request, app *application) (view overview, err error) {
	at := app.Attempt
	view = overview{
		Report: app.Report, Findings: append([]diagnose.Finding{}, diagnose.Find(app.History, app.Report)...),
		Tally: at.Tally, Counters: map[string]int64{}, Counts: maps.Clone(at.Counts), MissingEvents: app.History.Missing,
	}
	maps.Copy(view.Counters, at.Counters)
	if len(at.Jobs) > 0 {
		view.Shown = jobToShow(app, view.Findings)
		view.Graph = drawGraph(app, view.Shown, view.Findings)
	}
	var rows []jobRow
	for _, job := range slices.Backward(at.Jobs) {
		rows = append(rows, jobRow{Job: job})
	}
	view.Jobs, err = pageOf(r, rows)
	for i, row := range view.Jobs.Items {
		view.Jobs.Items[i] = rowOf(at, row.Job)
	}
	return view, err
}

// jobToShow picks the newest job that runs, or else that of the gravest finding, or else the longest. The last is
// seldom of interest: after a write it is a single task.
func jobToShow(app *application, findings []diagnose.Finding) *history.Job {
	at := app.Attempt
	for _, job := range slices.Backward(at.Jobs) {
		if job.Status == history.Running {
			return job
		}
	}
	for _, id := range app.stagesOf(findings) {
		if st := at.Stage(id); st != nil && at.Job(st.Job) != nil {
			return at.Job(st.Job)
		}
	}
	return slices.MaxFunc(at.Jobs, func(a, b *history.Job) int { return cmp.Compare(a.End.Sub(a.Start), b.End.Sub(b.Start)) })
}

// stagesOf lists the stages that the findings name. Those are of the latest attempt alone.
func (a *application) stagesOf(findings []diagnose.Finding) (ids []int) {
	for _, f := range findings {
		if f.Stage != nil && a.Attempt == a.History.Latest() {
			ids = append(ids, *f.Stage)
		}
	}
	return ids
}

type jobView struct {
	Job    jobRow           `json:"job"`
	Stages []*history.Stage `json:"stages"`
	Graph  graph            `json:"-"`
}

func jobOf(r *http.Request, app *application) (view jobView, err error) {
	id, err := number("a job's id", r.PathValue("job"), 0)
	if err != nil {
		return view, err
	}
	job := app.Attempt.Job(id)
	if job == nil {
		return view, wire.Errorf(wire.CodeNotFound, "%s has no job %d among its last %d", app.Report.ID, id, history.MaxJobs)
	}
	return jobView{rowOf(app.Attempt, job), stagesIn(app.Attempt, job), drawGraph(app, job, diagnose.Find(app.History, app.Report))}, nil
}

// stagesIn lists a job's stages by id, as that job saw them: one that another job ran is skipped.
func stagesIn(at *history.Attempt, job *history.Job) []*history.Stage {
	stages := []*history.Stage{}
	for _, id := range slices.Sorted(slices.Values(job.Stages)) {
		st := at.Stage(id)
		if st == nil {
			continue
		}
		if slices.Contains(job.Skipped, id) {
			st = new(*st)
			st.Status = history.Skipped
		}
		stages = append(stages, st)
	}
	return stages
}

func stagesOf(r *http.Request, app *application) (listing[*history.Stage], error) {
	stages := slices.Clone(app.Attempt.Stages)
	slices.Reverse(stages)
	return pageOf(r, stages)
}

func executorsOf(r *http.Request, app *application) (listing[*history.Executor], error) {
	return pageOf(r, app.Attempt.Executors)
}

func cacheOf(r *http.Request, app *application) (listing[history.Cached], error) {
	return pageOf(r, app.Attempt.Cache)
}

func settingsOf(_ *http.Request, app *application) (map[string]string, error) {
	settings := map[string]string{}
	maps.Copy(settings, app.Attempt.Settings)
	return settings, nil
}

type containerRow struct {
	ID   wire.ContainerID `json:"id"`
	Role string           `json:"role"`
	Node wire.NodeID      `json:"node"`
}

func containersOf(_ *http.Request, app *application) ([]containerRow, error) {
	rows := []containerRow{}
	master := "driver"
	if app.Report.DeployMode == wire.ClientMode {
		master = "application master"
	}
	for _, at := range app.Report.Attempts {
		if at.Container != "" {
			rows = append(rows, containerRow{at.Container, fmt.Sprintf("%s, attempt %d", master, at.Number), at.Node})
		}
	}
	for _, e := range app.Attempt.Executors {
		if e.Container != "" {
			rows = append(rows, containerRow{e.Container, fmt.Sprint("executor ", e.ID), e.Node})
		}
	}
	return rows, nil
}
