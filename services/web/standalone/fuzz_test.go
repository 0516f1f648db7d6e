package standalone

import (
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"path"
	"reflect"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/testutil"
)

func FuzzARequestIsASubmissionInClusterModeOrInvalid(f *testing.F) {
	f.Add([]byte(`{"action":"CreateSubmissionRequest","clientSparkVersion":"4.1.2","appResource":"file:/bin/job","appArgs":["a"],"other":1,
		"environmentVariables":{"SPARK_USER":"ada"},
		"sparkProperties":{"spark.app.name":"job","spark.executor.memory":"1g","spark.executorEnv.A":"b","spark.submit.deployMode":"client"}}`))
	s := &server{address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 6066}}
	f.Fuzz(func(t *testing.T, body []byte) {
		testutil.Frugal(t, len(body), 512, func() {
			var event wire.Submission
			req, _, err := decode(bytes.NewReader(body))
			if err == nil {
				sent, _ := json.Marshal(req)
				if again, unknown, err := decode(bytes.NewReader(sent)); err != nil || len(unknown) > 0 || !reflect.DeepEqual(again, req) {
					t.Fatalf("%+v became %+v and %q: %v", req, again, unknown, err)
				}
				event, _, err = s.submission(req)
			}
			if err != nil && !errors.Is(err, wire.CodeInvalid) {
				t.Fatalf("the client is not blamed for %v", err)
			}
			if err == nil && (!path.IsAbs(event.Program.Path) || event.WorkDir != "" && !path.IsAbs(event.WorkDir) ||
				event.Settings["wick.submit.deployMode"] != string(wire.ClusterMode)) {
				t.Fatalf("got %+v", event)
			}
		})
	})
}
