//go:build interop && linux

package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
)

const (
	// The daemons are in one namespace, and the pool is another.
	system, jobs = "wick", "jobs"
	pods         = "/api/v1/namespaces/" + jobs + "/pods"
	goldens      = "../../services/k8s/internal/kube/testdata/"
	chart        = "../../deploy/helm/wick"
)

// release is the installed chart. Its daemons run as their own pod templates say, but on free loopback ports.
type release struct {
	*harness.Sandbox
	*controlPlane
	kubelet   *kubelet
	collector *harness.Collector
	program   string

	natsAddress, webAddress string
	// api carries all that wick-k8s says to the API server, with the token of the chart's service account.
	api        *harness.Proxy
	kubeconfig string
	k8s        *daemon
}

func install(t *testing.T) *release {
	s := harness.New(t)
	build := exec.Command("go", "build", "-trimpath", "-o", s.Bin+"/", "github.com/nats-io/nats-server/v2", "github.com/wick/wick/services/k8s/cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r := &release{Sandbox: s, program: s.Program("github.com/wick/wick/e2e/testdata/jobs"), collector: s.Collect("http/protobuf"),
		controlPlane: startControlPlane(t), natsAddress: freeAddress(t), webAddress: freeAddress(t)}
	r.kubelet = startKubelet(t, r.controlPlane, s)
	for _, namespace := range []string{system, jobs} {
		check(r.call("POST", "/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, namespace), nil))
	}

	keys := filepath.Join(s.Work, "credentials")
	s.Natsctl("credentials", keys, "--tls", "127.0.0.1").Succeeds()
	secret := []string{"create", "secret", "generic", "wick-credentials", "--namespace=" + system}
	for _, file := range []string{"accounts.conf", "rm.creds", "node.creds", "operator.creds", "nats.pem", "nats-key.pem"} {
		secret = append(secret, "--from-file="+filepath.Join(keys, file))
	}
	must(r.tool("kubectl", secret...))
	values := r.write("values.yaml", `
image: registry.example.com/wick:1
credentials: {tls: true}
pool: {namespace: jobs, cores: 2, memory: 4g, podCores: 1}
rm: {queues: {queues: [{name: default, capacity: 100}]}}`)
	helm := []string{"install", "wick", chart, "--namespace=" + system, "--values=" + values}
	r.collector.Demand(collectorToken)
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_HEADERS=authorization="+collectorToken)
	for _, variable := range s.Env {
		if strings.HasPrefix(variable, "OTEL_") {
			helm = append(helm, "--set=env."+variable)
		}
	}
	must(r.tool("helm", helm...))

	r.api = harness.NewProxy(t, r.address)
	r.kubeconfig = r.controlPlane.kubeconfig("wick-k8s", r.api.Address(), must(r.tool("kubectl", "create", "token", "wick-k8s", "--namespace="+system)))
	s.Env = append(s.Env, "WICK_NATS_URL=nats://"+r.natsAddress, credsfile.Env+"="+filepath.Join(keys, credsfile.OperatorFile))
	nats := r.startWorkload("statefulsets", "nats")
	harness.Eventually(t, "NATS is ready", func() bool { return strings.Contains(nats.output(), "Server is ready") })
	r.startWorkload("deployments", "rm")
	r.startWorkload("deployments", "web")
	r.startK8s()
	return r
}

func (r *release) startK8s() { r.k8s = r.startWorkload("deployments", "k8s") }

// startWorkload runs a pod of one of the chart's workloads, once the API server has said that it would admit
// that pod. It waits for a daemon's readiness probe.
func (r *release) startWorkload(kind, name string) *daemon {
	t := r.t
	var workload struct {
		Spec struct {
			Template struct{ Spec map[string]json.RawMessage }
		}
	}
	check(r.call("GET", "/apis/apps/v1/namespaces/"+system+"/"+kind+"/wick-"+name, "", &workload))
	raw := string(must(json.Marshal(workload.Spec.Template.Spec)))
	if kind == "statefulsets" { // its controller would add the claim
		raw = strings.Replace(raw, `"volumes":[`, `"volumes":[{"name":"data","emptyDir":{}},`, 1)
	}
	harness.Eventually(t, "the default service account is made", func() bool {
		return r.call("GET", "/api/v1/namespaces/"+system+"/serviceaccounts/default", "", nil) == nil
	})
	check(r.call("POST", "/api/v1/namespaces/"+system+"/pods?dryRun=All", `{"metadata": {"name": "trial"}, "spec": `+raw+`}`, nil))

	var spec podSpec
	check(json.Unmarshal([]byte(raw), &spec))
	dir, c := t.TempDir(), spec.Containers[0]
	onLoopback := []string{"wick-nats." + system + ".svc:4222", r.natsAddress, "port: 4222", "listen: " + r.natsAddress,
		"127.0.0.1:8222", freeAddress(t), "127.0.0.1:9410", freeAddress(t), "127.0.0.1:8088", r.webAddress}
	check(r.kubelet.fillVolumes(dir, system, spec, onLoopback...))
	command := func(words []string) *exec.Cmd {
		cmd := r.kubelet.command(dir, c, words, onLoopback...)
		cmd.Env = append(cmd.Env, "WICK_KUBECONFIG="+r.kubeconfig)
		return cmd
	}
	d := startDaemon(t, name, command(c.Command))
	if probe := c.ReadinessProbe.Exec.Command; kind == "deployments" {
		harness.Eventually(t, name+" is ready", func() bool {
			select {
			case <-d.ended:
				panic(name + " has ended:\n" + d.output())
			default:
				return command(probe).Run() == nil
			}
		})
	}
	return d
}

// list returns the pool's pods or secrets that have the labels, in order of name.
func (r *release) list(kind string, labels ...string) []pod {
	var found struct{ Items []pod }
	check(r.call("GET", "/api/v1/namespaces/"+jobs+"/"+kind+"?labelSelector="+strings.Join(labels, ","), "", &found))
	return found.Items
}

// awaitPod returns the running pod that has the labels.
func (r *release) awaitPod(t *testing.T, labels ...string) (found pod) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("a pod runs with ", labels), func() bool {
		return slices.ContainsFunc(r.list("pods", labels...), func(p pod) bool {
			found = p
			return p.Status.Phase == "Running"
		})
	})
	return found
}

func (r *release) awaitEmpty(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "no pod or Secret is left", func() bool { return len(r.list("pods"))+len(r.list("secrets")) == 0 })
}

// collectorToken is given to the daemons, and to no pod of an application.
const collectorToken = "for-the-collector"
