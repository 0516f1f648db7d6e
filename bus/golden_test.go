package bus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/testutil"
)

func TestGoldenSubjects(t *testing.T) {
	const app wire.AppID = "APP"
	in, out := app.ExecutorLink(2)
	var text strings.Builder
	for _, subject := range []any{
		wire.NewAppRoute, wire.AppRoute, wire.AppsRoute, wire.NodesRoute, wire.KillRoute, wire.NodeHeartbeatRoute, wire.SubmitSubject, wire.OrdersTopic("NODE"),
		wire.ReportTopic(app), wire.RegisterMasterRoute(app), wire.AllocateRoute(app), wire.UnregisterMasterRoute(app), wire.WakeTopic(app),
		wire.MasterStateTopic(app), wire.DriverStateTopic(app), wire.RegisterExecutorRoute(app, 1), in, out,
		wire.QueuesRoute, wire.ReloadQueuesRoute, wire.DrainRoute,
		wire.IssueRoute, wire.RevokeRoute, wire.PeopleRoute, wire.TokenRoute, wire.IdentifyRoute, wire.SignInRoute, wire.MayReadRoute,
		wire.SecretsRoute, wire.ObjectRoute, wire.DriverRoute, wire.WorkerRoute, chunkSubject + "UPLOAD", wire.AuditSubject(wire.Killed, "APP"),
		wire.ProfileRoute(app, 2), wire.ProgressTopic(app),
		wire.CredentialsRoute(app), wire.StagedRoute(app), wire.LastEventRoute(app), wire.SpansRoute(app), app.StagedSubject("NAME"),
		app.EventsSubject(), app.LogSubject("CONTAINER", wire.Stdout), app.LogSubject("CONTAINER", wire.Stderr), app.LogEndSubject("CONTAINER"),
	} {
		fmt.Fprintln(&text, subject)
	}
	for _, crossing := range slices.Concat(Exports(), AppCrossings(app, true), PersonCrossings("ID")) { // NATS stores them
		fmt.Fprintf(&text, "crossing %+v\n", crossing)
	}
	for _, stream := range streamConfigs(1) {
		fmt.Fprintln(&text, "stream", stream.Name, stream.Subjects)
	}
	for _, bucket := range bucketConfigs(1) {
		fmt.Fprintln(&text, "bucket", bucket.Bucket)
	}
	testutil.CheckGolden(t, "testdata/subjects.golden", text.String())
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
	messages := map[string]any{"answer": &answer[wire.AppRef]{}}
	for _, m := range []any{
		&wire.Submission{}, &wire.NewApp{}, &wire.AppRef{}, &wire.AppReport{}, &wire.NodeHeartbeat{}, &wire.NodeOrders{}, &wire.Container{},
		&wire.RegisterMaster{}, &wire.MasterRegistered{}, &wire.Allocate{}, &wire.Allocation{}, &wire.UnregisterMaster{}, &wire.DriverState{}, &wire.MasterState{},
		&wire.RegisterExecutor{}, &wire.RegisteredExecutor{}, &wire.WorkerConfig{}, &wire.WorkerLost{}, &wire.Event{}, &leaseRecord{},
		&wire.QueuesReport{}, &wire.ClusterReport{}, &wire.Drain{},
		&wire.ProfileRequest{}, &wire.ProfilePiece{}, &wire.ProfileOrder{}, &wire.ProfileResult{}, &wire.Progress{},
		&wire.Credentials{}, &wire.StagedRef{}, &storedSecrets{}, &noteHead{}, &wire.LogSizes{},
		&wire.AuditEntry{}, &wire.CredentialReport{}, &wire.Issued{}, &wire.TokenRequest{}, &wire.Token{}, &wire.Secrets{}, &wire.ObjectRequest{}, &wire.ExecutorProfile{},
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
	testutil.CheckGolden(t, "testdata/messages.golden", string(text)+"\n")
}

func TestGoldenFrames(t *testing.T) {
	var text strings.Builder
	for _, frame := range []struct {
		name string
		kind wire.FrameKind
	}{
		{"LaunchTask", wire.FrameLaunchTask}, {"KillTask", wire.FrameKillTask}, {"ToWorker", wire.FrameToWorker},
		{"StopExecutor", wire.FrameStopExecutor}, {"WrittenOff", wire.FrameWrittenOff},
		{"UpdateDelegationTokens", wire.FrameUpdateDelegationTokens},
		{"Configure", wire.FrameConfigure}, {"Shutdown", wire.FrameShutdown},
		{"LaunchedExecutor", wire.FrameLaunchedExecutor}, {"StatusUpdate", wire.FrameStatusUpdate}, {"ToDriver", wire.FrameToDriver},
		{"Heartbeat", wire.FrameHeartbeat}, {"StuckTask", wire.FrameStuckTask}, {"WorkerLost", wire.FrameWorkerLost},
		{"DecommissionExecutor", wire.FrameDecommissionExecutor},
		{"Profile", wire.FrameProfile}, {"Profiled", wire.FrameProfiled},
	} {
		near, far := net.Pipe()
		pipe := NewPipe(near)
		pipe.Send(wire.Frame{Kind: frame.kind, Generation: 0x0102, Body: []byte("abc")})
		raw := make([]byte, frameHeaderSize+3)
		if _, err := io.ReadFull(far, raw); err != nil {
			t.Fatal(err)
		}
		pipe.Close()
		fmt.Fprintf(&text, "%-16s % x\n", frame.name, raw)
	}
	testutil.CheckGolden(t, "testdata/frames.golden", text.String())
}

func TestGoldenPackets(t *testing.T) {
	var text bytes.Buffer
	fmt.Fprintln(&text, "window", linkWindow)
	for _, p := range []packet{{data: []byte("abc")}, {flags: flagProbe}, {flags: flagGap}, {flags: flagClose}} {
		p.instance, p.offset, p.ack, p.limit = 0x0102030405060708, 0x11, 0x22, 0x33
		fmt.Fprintf(&text, "flags=%d data=%-5q %x\n", p.flags, p.data, p.encode(nil))
	}
	testutil.CheckGolden(t, "testdata/packets.golden", text.String())
}
