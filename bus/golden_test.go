package bus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/internal/golden"
)

func TestGoldenSubjects(t *testing.T) {
	const app AppID = "APP"
	in, out := app.ExecutorLink(2)
	var text strings.Builder
	for _, subject := range []any{
		NewAppRoute, AppRoute, AppsRoute, NodesRoute, KillRoute, NodeHeartbeatRoute, SubmitSubject, OrdersTopic("NODE"),
		ReportTopic(app), RegisterMasterRoute(app), AllocateRoute(app), UnregisterMasterRoute(app), WakeTopic(app),
		MasterStateTopic(app), DriverStateTopic(app), RegisterExecutorRoute(app, 1), in, out,
		QueuesRoute, ReloadQueuesRoute, DrainRoute,
		ProfileRoute(app, 2), ProgressTopic(app),
		CredentialsRoute(app), StagedRoute(app), LastEventRoute(app), app.StagedSubject("NAME"),
		app.EventsSubject(), app.LogSubject("CONTAINER", Stdout), app.LogSubject("CONTAINER", Stderr), app.LogEndSubject("CONTAINER"),
	} {
		fmt.Fprintln(&text, subject)
	}
	for _, stream := range streamConfigs(1) {
		fmt.Fprintln(&text, "stream", stream.Name, stream.Subjects)
	}
	for _, bucket := range bucketConfigs(1) {
		fmt.Fprintln(&text, "bucket", bucket.Bucket)
	}
	golden.Check(t, "testdata/subjects.golden", text.String())
}

// fill sets every field, so that the golden file shows each one's name and JSON type.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1)
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(1)
	case reflect.String:
		v.SetString("text")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(epoch.UTC()))
			return
		}
		for _, field := range v.Fields() {
			fill(field)
		}
	}
}

func TestGoldenMessages(t *testing.T) {
	messages := map[string]any{"answer": &answer[AppRef]{}}
	for _, m := range []any{
		&Submission{}, &NewApp{}, &AppRef{}, &AppReport{}, &NodeHeartbeat{}, &NodeOrders{}, &Container{},
		&RegisterMaster{}, &MasterRegistered{}, &Allocate{}, &Allocation{}, &UnregisterMaster{}, &DriverState{}, &MasterState{},
		&RegisterExecutor{}, &RegisteredExecutor{}, &WorkerConfig{}, &WorkerLost{}, &Event{}, &leaseRecord{},
		&QueuesReport{}, &ClusterReport{}, &Drain{},
		&ProfileRequest{}, &ProfilePiece{}, &ProfileOrder{}, &ProfileResult{}, &Progress{},
		&Credentials{}, &StagedRef{}, &storedSecrets{}, &noteHead{}, &LogSizes{},
	} {
		messages[reflect.TypeOf(m).Elem().Name()] = m
	}
	for _, m := range messages {
		fill(reflect.ValueOf(m).Elem())
	}
	text, err := json.MarshalIndent(messages, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "testdata/messages.golden", string(text)+"\n")
}

func TestGoldenFrames(t *testing.T) {
	var text strings.Builder
	for _, frame := range []struct {
		name string
		kind FrameKind
	}{
		{"LaunchTask", FrameLaunchTask}, {"KillTask", FrameKillTask}, {"ToWorker", FrameToWorker},
		{"StopExecutor", FrameStopExecutor}, {"WrittenOff", FrameWrittenOff},
		{"UpdateDelegationTokens", FrameUpdateDelegationTokens},
		{"Configure", FrameConfigure}, {"Shutdown", FrameShutdown},
		{"LaunchedExecutor", FrameLaunchedExecutor}, {"StatusUpdate", FrameStatusUpdate}, {"ToDriver", FrameToDriver},
		{"Heartbeat", FrameHeartbeat}, {"StuckTask", FrameStuckTask}, {"WorkerLost", FrameWorkerLost},
		{"DecommissionExecutor", FrameDecommissionExecutor},
		{"Profile", FrameProfile}, {"Profiled", FrameProfiled},
	} {
		near, far := net.Pipe()
		pipe := NewPipe(near)
		pipe.Send(Frame{Kind: frame.kind, Generation: 0x0102, Body: []byte("abc")})
		wire := make([]byte, frameHeaderSize+3)
		if _, err := io.ReadFull(far, wire); err != nil {
			t.Fatal(err)
		}
		pipe.Close()
		fmt.Fprintf(&text, "%-16s % x\n", frame.name, wire)
	}
	golden.Check(t, "testdata/frames.golden", text.String())
}

func TestGoldenPackets(t *testing.T) {
	var text bytes.Buffer
	fmt.Fprintln(&text, "window", linkWindow)
	for _, p := range []packet{{data: []byte("abc")}, {flags: flagProbe}, {flags: flagGap}, {flags: flagClose}} {
		p.instance, p.offset, p.ack, p.limit = 0x0102030405060708, 0x11, 0x22, 0x33
		fmt.Fprintf(&text, "flags=%d data=%-5q %x\n", p.flags, p.data, p.encode(nil))
	}
	golden.Check(t, "testdata/packets.golden", text.String())
}
