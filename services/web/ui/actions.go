package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/services/web/access"
)

const defaultProfileTime = "10s"

func (s *Site) kill(w http.ResponseWriter, r *http.Request) error {
	id := wire.AppID(r.PathValue("app"))
	if err := id.Validate(); err != nil {
		return err
	}
	report, err := submit.Ask(r.Context(), access.Conn(r.Context()), wire.KillRoute, wire.AppRef{ID: id})
	if err != nil {
		return err
	}
	if !isAPI(r) {
		http.Redirect(w, r, "/apps/"+string(id), http.StatusSeeOther)
		return nil
	}
	body, err := json.Marshal(report)
	if err == nil {
		send(w, r, http.StatusOK, body)
	}
	return err
}

// download is a response of any length, which drops a client that stops reading.
type download struct {
	w       http.ResponseWriter
	started bool
}

func (d *download) Write(p []byte) (int, error) {
	d.started = true
	control := http.NewResponseController(d.w)
	_ = control.SetWriteDeadline(time.Now().Add(viewPatience))
	n, err := d.w.Write(p)
	return n, cmp.Or(err, control.Flush())
}

// transfer bounds how many run, and breaks the connection of one that fails midway, so that a part is
// not taken for the whole.
func (s *Site) transfer(run func(http.Header, io.Writer, *http.Request) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !s.transfers.TryAcquire(1) {
			return errBusy
		}
		defer s.transfers.Release(1)
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or the server would end the request
		out := &download{w: w}
		err := run(w.Header(), out, r)
		if err != nil && out.started {
			panic(http.ErrAbortHandler)
		}
		if err != nil {
			w.Header().Del("Content-Disposition")
		}
		return err
	}
}

func (s *Site) profile(header http.Header, out io.Writer, r *http.Request) error {
	query := r.URL.Query()
	app, kind := wire.AppID(r.PathValue("app")), wire.ProfileKind(cmp.Or(query.Get("type"), string(wire.ProfileCPU)))
	executor, err := number("an executor's id", r.PathValue("executor"), 0)
	if err != nil {
		return err
	}
	lasting, err := time.ParseDuration(cmp.Or(query.Get("duration"), defaultProfileTime))
	if err != nil {
		return wire.Errorf(wire.CodeInvalid, "duration must be a time such as %s", defaultProfileTime)
	}
	if err := cmp.Or(app.Validate(), wire.ProfileRequest{Kind: kind, Duration: lasting}.Validate()); err != nil {
		return err
	}
	header.Set("Content-Type", "text/plain; charset=utf-8")
	if kind != wire.ProfileGoroutine {
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-executor-%d-%s.pprof"`, app, executor, kind))
	}
	return access.Conn(r.Context()).Profile(r.Context(), app, wire.ExecutorID(executor), kind, lasting, out)
}

// logPiece is a line of the answer. Its bytes may end within a character, so they are in base64.
type logPiece struct {
	Container wire.ContainerID `json:"container"`
	Output    wire.Output      `json:"output"`
	Data      []byte           `json:"data"`
}

func (s *Site) logs(header http.Header, out io.Writer, r *http.Request) error {
	query := bus.LogQuery{App: wire.AppID(r.PathValue("app")), Container: wire.ContainerID(r.FormValue("container")), Output: wire.Output(r.FormValue("output"))}
	if err := query.App.Validate(); err != nil {
		return err
	}
	var visit func(bus.LogChunk) error
	switch r.FormValue("format") {
	case "", "json":
		header.Set("Content-Type", "application/x-ndjson")
		lines := json.NewEncoder(out)
		visit = func(chunk bus.LogChunk) error { return lines.Encode(logPiece(chunk)) }
	case "text":
		header.Set("Content-Type", "text/plain; charset=utf-8")
		visit = func(chunk bus.LogChunk) error {
			_, err := out.Write(chunk.Data)
			return err
		}
	default:
		return wire.Errorf(wire.CodeInvalid, "format must be json or text")
	}
	conn, follow := access.Conn(r.Context()), r.FormValue("follow") == "true"
	return submit.ReadStored(r.Context(), conn, query.App, follow, func(ctx context.Context, until <-chan struct{}) (found bool, err error) {
		err = conn.ReadLogs(ctx, query, until, func(chunk bus.LogChunk) error {
			found = true
			return visit(chunk)
		})
		return found, err
	})
}
