package natsserver

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestServerListensOnLoopbackAndRefusesAPortInUse(t *testing.T) {
	first, err := Start(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer first.Stop()
	port := first.nats.Addr().(*net.TCPAddr).Port
	address := "127.0.0.1:" + strconv.Itoa(port)
	if first.URL() != "nats://"+address || !first.nats.JetStreamConfig().SyncAlways {
		t.Errorf("it listens at %s with %+v", first.URL(), first.nats.JetStreamConfig())
	}
	_, err = Start(Options{Port: port, Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second server on the port: %v", err)
	}
}
