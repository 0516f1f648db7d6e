package ui

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/services/web/access"
)

// appStatuses are what the pages make of a state and a final status together.
var appStatuses = []string{"waiting", "running", "succeeded", "failed", "killed"}

func statusOf(app wire.AppReport) string {
	switch {
	case app.State == wire.AppRunning:
		return "running"
	case !app.State.Ended():
		return "waiting"
	case app.FinalStatus == wire.StatusUndefined:
		return "unknown"
	}
	return strings.ToLower(string(app.FinalStatus))
}

type appsView struct {
	listing[wire.AppReport]
	// The rest is of all applications, whatever the filters.
	Statuses map[string]int `json:"statuses"`
	Queues   []string       `json:"queues"`
	Users    []string       `json:"users"`
}

func (s *Site) apps(r *http.Request) (view appsView, err error) {
	search, status, queue, user := strings.ToLower(strings.TrimSpace(r.FormValue("q"))), r.FormValue("status"), r.FormValue("queue"), r.FormValue("user")
	if status != "" && !slices.Contains(appStatuses, status) {
		return view, wire.Errorf(wire.CodeInvalid, "status %.40q is not one of %s", status, strings.Join(appStatuses, ", "))
	}
	apps, err := submit.Ask(r.Context(), access.Conn(r.Context()), wire.AppsRoute, wire.Empty{})
	if err != nil {
		return view, err
	}
	view = appsView{Statuses: map[string]int{}, Queues: []string{}, Users: []string{}}
	for _, app := range apps {
		view.Statuses[statusOf(app)]++
		view.Queues, view.Users = append(view.Queues, app.Queue), append(view.Users, app.User)
	}
	view.Queues, view.Users = distinct(view.Queues), distinct(view.Users)
	differs := func(wanted, is string) bool { return wanted != "" && wanted != is }
	apps = slices.DeleteFunc(apps, func(app wire.AppReport) bool {
		text := strings.ToLower(strings.Join([]string{string(app.ID), app.Name, app.User, app.Key}, "\n"))
		return !strings.Contains(text, search) || differs(status, statusOf(app)) || differs(queue, app.Queue) || differs(user, app.User)
	})
	slices.SortFunc(apps, func(a, b wire.AppReport) int {
		return cmp.Or(b.Submitted.Compare(a.Submitted), cmp.Compare(b.ID, a.ID))
	})
	view.listing, err = pageOf(r, apps)
	return view, err
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

type nodesView struct {
	listing[wire.NodeReport]
	// Running counts the nodes that take containers, and the other two are of those.
	Running  int            `json:"running"`
	Capacity wire.Resources `json:"capacity"`
	Used     wire.Resources `json:"used"`
}

func (s *Site) nodes(r *http.Request) (view nodesView, err error) {
	nodes, err := submit.Ask(r.Context(), access.Conn(r.Context()), wire.NodesRoute, wire.Empty{})
	if err != nil {
		return view, err
	}
	add := func(sum *wire.Resources, more wire.Resources) {
		sum.Cores, sum.MemoryMiB = sum.Cores+more.Cores, sum.MemoryMiB+more.MemoryMiB
	}
	for _, node := range nodes {
		if node.State == wire.NodeRunning {
			view.Running++
			add(&view.Capacity, node.Capacity)
			add(&view.Used, node.Used)
		}
	}
	view.listing, err = pageOf(r, nodes)
	return view, err
}

func (s *Site) queues(r *http.Request) (wire.QueuesReport, error) {
	return submit.Ask(r.Context(), access.Conn(r.Context()), wire.QueuesRoute, wire.Empty{})
}
