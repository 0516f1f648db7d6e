package yarn

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/services/web/access"
)

const maxBodyBytes = 4 << 10

var appIDForm = regexp.MustCompile(`^application_(\d{1,20})_\d{1,20}$`)

type appInfo struct {
	ID           wire.AppID       `json:"id"`
	User         string           `json:"user"`
	Name         string           `json:"name"`
	Queue        string           `json:"queue"`
	State        wire.AppState    `json:"state"`
	FinalStatus  wire.FinalStatus `json:"finalStatus"`
	Progress     float64          `json:"progress"`
	TrackingUI   string           `json:"trackingUI"`
	TrackingURL  string           `json:"trackingUrl"`
	Diagnostics  string           `json:"diagnostics"`
	ClusterID    int64            `json:"clusterId"`
	Type         string           `json:"applicationType"`
	Tags         string           `json:"applicationTags"`
	Priority     int              `json:"priority"`
	Started      int64            `json:"startedTime"`
	Finished     int64            `json:"finishedTime"`
	Elapsed      int64            `json:"elapsedTime"`
	MasterLogs   string           `json:"amContainerLogs"`
	MasterHost   string           `json:"amHostHttpAddress"`
	MemoryMiB    int64            `json:"allocatedMB"`
	Cores        int              `json:"allocatedVCores"`
	Containers   int              `json:"runningContainers"`
	MiBSeconds   int64            `json:"memorySeconds"`
	CoreSeconds  int64            `json:"vcoreSeconds"`
	QueueShare   float64          `json:"queueUsagePercentage"`
	ClusterShare float64          `json:"clusterUsagePercentage"`
	Logs         string           `json:"logAggregationStatus"`
}

func (s sharing) describeApp(r *http.Request, app wire.AppReport) appInfo {
	info := appInfo{
		ID: app.ID, User: app.User, Name: app.Name, Queue: queueName(app.Queue), State: app.State, FinalStatus: app.FinalStatus,
		TrackingUI: "ApplicationMaster", TrackingURL: site(r) + "/apps/" + string(app.ID), Diagnostics: app.Diagnostics,
		Type: "WICK", Tags: app.Tags, Priority: app.Priority,
		Started: millis(app.Submitted), Finished: millis(app.Finished), Elapsed: max(0, time.Since(app.Submitted).Milliseconds()),
		MemoryMiB: app.Used.MemoryMiB, Cores: app.Used.Cores, Containers: app.Containers,
		MiBSeconds: int64(app.Usage.MiBSeconds), CoreSeconds: int64(app.Usage.CoreSeconds),
		ClusterShare: s.share(app.Used), Logs: "RUNNING",
	}
	if parts := appIDForm.FindStringSubmatch(string(app.ID)); parts != nil {
		info.ClusterID, _ = strconv.ParseInt(parts[1], 10, 64)
	}
	if i := slices.IndexFunc(s.queues, func(q wire.QueueReport) bool { return q.Name == info.Queue }); i >= 0 {
		info.QueueShare = percent(info.ClusterShare, s.queues[i].Capacity)
	}
	if app.State.Ended() {
		info.Progress, info.TrackingUI, info.Elapsed, info.Logs = 100, "History", info.Finished-info.Started, "SUCCEEDED"
		info.MemoryMiB, info.Cores, info.Containers, info.QueueShare, info.ClusterShare = -1, -1, -1, 0, 0
	}
	if n := len(app.Attempts); n > 0 {
		info.MasterLogs, info.MasterHost = logsLink(r, app.ID, app.Attempts[n-1]), r.Host
	} else {
		info.Logs = "NOT_START"
	}
	return info
}

func logsLink(r *http.Request, app wire.AppID, attempt wire.AttemptReport) string {
	return site(r) + "/api/v1/apps/" + string(app) + "/logs?format=text&container=" + string(attempt.Container)
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// apps lists the newest first, so that a limit keeps those.
func (a *api) apps(r *http.Request) (map[string][]appInfo, error) {
	filter, err := parseAppFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	v, err := a.survey(r.Context())
	list := []appInfo{}
	for _, app := range slices.Backward(v.apps) {
		if info := v.describeApp(r, app); filter.allows(info) && int64(len(list)) < filter.limit {
			list = append(list, info)
		}
	}
	return map[string][]appInfo{"app": list}, err
}

// report calls a route about the application in the request's path.
func (a *api) report(r *http.Request, route wire.Route[wire.AppRef, wire.AppReport]) (wire.AppReport, error) {
	id := r.PathValue("app")
	if !appIDForm.MatchString(id) {
		return wire.AppReport{}, wire.Errorf(wire.CodeInvalid, "%.200q is not an application's id, which is like application_1700000000000_0001", id)
	}
	return submit.Ask(r.Context(), access.Conn(r.Context()), route, wire.AppRef{ID: wire.AppID(id)})
}

func (a *api) app(r *http.Request) (appInfo, error) {
	app, err := a.report(r, wire.AppRoute)
	if err != nil {
		return appInfo{}, err
	}
	s, err := a.sharing(r.Context())
	return s.describeApp(r, app), err
}

type attemptInfo struct {
	Number      int              `json:"id"`
	ID          string           `json:"appAttemptId"`
	Started     int64            `json:"startTime"`
	Container   wire.ContainerID `json:"containerId"`
	Node        string           `json:"nodeId"`
	HTTPAddress string           `json:"nodeHttpAddress"`
	Logs        string           `json:"logsLink"`
}

func (a *api) attempts(r *http.Request) (map[string][]attemptInfo, error) {
	app, err := a.report(r, wire.AppRoute)
	list := []attemptInfo{}
	for _, at := range app.Attempts {
		list = append(list, attemptInfo{at.Number, at.ID, millis(at.Started), at.Container, nodeID(at.Node), r.Host, logsLink(r, app.ID, at)})
	}
	return map[string][]attemptInfo{"appAttempt": list}, err
}

func (a *api) state(r *http.Request) (wire.AppState, error) {
	app, err := a.report(r, wire.AppRoute)
	return app.State, err
}

func (a *api) setState(w http.ResponseWriter, r *http.Request) error {
	var wanted struct {
		State wire.AppState `json:"state"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&wanted); err != nil {
		return wire.Errorf(wire.CodeInvalid, `the body must be {"state":"KILLED"}, in up to %d KiB: %v`, maxBodyBytes>>10, err)
	}
	route, status := wire.AppRoute, http.StatusOK
	if wanted.State == wire.AppKilled {
		route = wire.KillRoute
	}
	app, err := a.report(r, route)
	switch {
	case err != nil:
		return err
	case wanted.State != wire.AppKilled && wanted.State != app.State:
		return wire.Errorf(wire.CodeInvalid, "an application can only be made KILLED, not %.80q", wanted.State)
	case wanted.State == wire.AppKilled && !app.State.Ended():
		w.Header().Set("Location", site(r)+r.URL.EscapedPath())
		status = http.StatusAccepted
	}
	write(w, status, "state", app.State)
	return nil
}
