package bus_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus"
)

func TestCallBringsBackRepliesAndCodedErrors(t *testing.T) {
	c := startCluster(t)
	sub := must(bus.AllocateRoute(bus.AnyApp).Serve(c.Conn, func(ctx context.Context, req bus.Allocate) (bus.Allocation, error) {
		switch req.Number {
		case 1:
			return bus.Allocation{}, fmt.Errorf("attempt 1: %w", bus.Errorf(bus.CodeRefused, "superseded"))
		case 2:
			return bus.Allocation{}, errors.New("disk full")
		case 3:
			panic("a bug")
		}
		return bus.Allocation{Waiting: fmt.Sprint(bus.AppOf(ctx), " ", isTraced(ctx))}, nil
	}))
	defer sub.Close()

	for number, want := range map[uint64]struct {
		code bus.Code
		text string
	}{1: {bus.CodeRefused, "attempt 1: superseded"}, 2: {bus.CodeInternal, "disk full"}, 3: {bus.CodeInternal, "a bug"}} {
		_, err := bus.AllocateRoute(app).Call(t.Context(), c.Conn, bus.Allocate{Number: number})
		if !errors.Is(err, want.code) || !strings.Contains(err.Error(), want.text) {
			t.Errorf("call %d: %v, want %+v", number, err, want)
		}
	}
	for _, id := range []bus.AppID{"", "*", "a b", "a/b"} {
		if _, err := bus.AllocateRoute(id).Call(t.Context(), c.Conn, bus.Allocate{}); !errors.Is(err, bus.CodeInvalid) {
			t.Errorf("call for %q: %v", id, err)
		}
	}
	refusal := must(c.plainClient(t).Request(string(bus.AllocateRoute(app)), []byte("{"), time.Minute))
	if !strings.HasPrefix(string(refusal.Data), `{"error":{"code":"invalid"`) {
		t.Errorf("a malformed request got %s", refusal.Data)
	}
	if got := must(bus.AllocateRoute(app).Call(traced(t.Context()), c.Conn, bus.Allocate{})); got.Waiting != string(app)+" true" {
		t.Errorf("the handler saw application and trace %q", got.Waiting)
	}
}

func TestCallWithNoAnswer(t *testing.T) {
	c := startCluster(t)
	if _, err := bus.NodesRoute.Call(t.Context(), c.Conn, bus.Empty{}); !errors.Is(err, bus.ErrNoAnswer) {
		t.Errorf("with no responder: %v", err)
	}
	sub := must(bus.NodesRoute.Serve(c.Conn, func(ctx context.Context, _ bus.Empty) ([]bus.NodeReport, error) {
		<-ctx.Done()
		return nil, nil
	}))
	defer sub.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := bus.NodesRoute.Call(ctx, c.Conn, bus.Empty{}); !errors.Is(err, bus.ErrNoAnswer) {
		t.Errorf("with a slow responder: %v", err)
	}
}

func TestRepliesOfEverySize(t *testing.T) {
	c := startCluster(t)
	replies := make(chan []bus.AppReport, 1)
	sub := must(bus.AppsRoute.Serve(c.Conn, func(context.Context, bus.Empty) ([]bus.AppReport, error) { return <-replies, nil }))
	defer sub.Close()
	call := func(count int, diagnostics func() string) ([]bus.AppReport, error) {
		var apps []bus.AppReport
		for range count {
			apps = append(apps, bus.AppReport{Diagnostics: diagnostics()})
		}
		replies <- apps
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		return bus.AppsRoute.Call(ctx, c.Conn, bus.Empty{})
	}
	if got, err := call(0, nil); len(got) != 0 || err != nil {
		t.Errorf("a nil reply: %v, %v", got, err)
	}
	stack := strings.Repeat("main.go:12\n", 400)
	if got, err := call(1000, func() string { return stack }); err != nil || len(got) != 1000 || got[999].Diagnostics != stack {
		t.Errorf("a reply of 4 MiB: %d reports, %v", len(got), err)
	}
	noise := func() string {
		data := make([]byte, 2000)
		_, _ = rand.Read(data)
		return fmt.Sprintf("%x", data)
	}
	if _, err := call(1000, noise); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("a reply that cannot fit: %v", err)
	}
}

func TestSubscriberSkipsMalformedMessages(t *testing.T) {
	c := startCluster(t)
	got := make(chan string, 10)
	sub := must(bus.ReportTopic(app).Subscribe(c.Conn, func(ctx context.Context, r bus.AppReport) {
		got <- fmt.Sprint(r.Name, " ", isTraced(ctx))
	}))
	defer sub.Close()
	plain := c.plainClient(t)
	for _, body := range []string{"", "junk", `{"name":7}`} {
		check(plain.Publish(string(bus.ReportTopic(app)), []byte(body)))
	}
	check(plain.Flush())
	check(bus.ReportTopic(app).Publish(traced(t.Context()), c.Conn, bus.AppReport{Name: "good"}))
	if first := receive(t, got); first != "good true" {
		t.Errorf("got %q", first)
	}
}

func TestConnectToNothingNamesTheAddressButNotThePassword(t *testing.T) {
	c := startCluster(t)
	c.server.Stop()
	address := strings.TrimPrefix(c.server.URL(), "nats://")
	_, err := bus.Connect(t.Context(), "nats://user:secret@"+address, "test", bus.Credentials{})
	if err == nil || !strings.Contains(err.Error(), address) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
	_, err = bus.Connect(t.Context(), "nats://user:secret/@"+address, "test", bus.Credentials{})
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("an address that cannot be parsed gave %v", err)
	}
}

func TestIDsAreSafeInSubjectsAndPaths(t *testing.T) {
	for _, id := range []string{"", ".", "..", "a.b", "a/b", `a\b`, "*", ">", "a b", "a\n", "-rf", strings.Repeat("a", 129)} {
		for _, err := range []error{bus.AppID(id).Validate(), bus.NodeID(id).Validate(), bus.ContainerID(id).Validate()} {
			if !errors.Is(err, bus.CodeInvalid) {
				t.Errorf("%q: %v", id, err)
			}
		}
	}
	check(errors.Join(app.Validate(), bus.NodeID("node-1").Validate(), bus.ContainerID("container_1_0001_01_000001").Validate()))
}
