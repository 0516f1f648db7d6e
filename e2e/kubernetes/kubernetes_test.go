//go:build interop && linux

// Package kubernetes tests the Helm chart and wick-k8s against a real control plane. No kubelet runs: the
// test plays that part.
package kubernetes

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// job is an application of e2e/testdata/jobs, on two executors unless it says otherwise.
type job struct {
	*release
	*harness.Running
	s     *harness.Sandbox
	t     *testing.T
	gates string
	app   wire.AppID
}

func (r *release) job(t *testing.T) *job {
	return &job{release: r, s: r.In(t), t: t, gates: t.TempDir()}
}

func (j *job) submit(scenarios string, options ...string) {
	j.t.Helper()
	j.Running = j.s.StartNatsctl(slices.Concat([]string{"submit", "--master=k8s://" + jobs, "--env=GATES=" + j.gates},
		options, []string{j.program}, strings.Fields(scenarios))...)
	j.app = j.Await("application_").App()
	j.t.Cleanup(func() {
		if j.t.Failed() {
			j.t.Log(j.s.Natsctl("status", string(j.app)), j.s.Natsctl("logs", string(j.app)))
			j.s.Natsctl("kill", string(j.app))
		}
	})
}

func (j *job) open(gate string) { check(os.WriteFile(filepath.Join(j.gates, gate), nil, 0o600)) }

func (j *job) executor(id int) string {
	j.t.Helper()
	return j.awaitPod(j.t, "wick/app="+string(j.app), fmt.Sprint("wick/executor=", id)).Metadata.Name
}

func (j *job) delete(name string) { check(j.call("DELETE", pods+"/"+name, "", nil)) }

// awaitAdmission waits until a change of policy has reached the API server's caches.
func (j *job) awaitAdmission(admits bool) {
	j.t.Helper()
	manifest := string(must(os.ReadFile(goldens + "executor.golden.json")))
	harness.Eventually(j.t, "the policy is in force", func() bool { return (j.call("POST", pods+"?dryRun=All", manifest, nil) == nil) == admits })
}

func (j *job) events(kind wire.EventType) []wire.Event {
	return slices.DeleteFunc(j.s.Events(j.app), func(e wire.Event) bool { return e.Type != kind })
}

// awaitExecutor returns once the driver has an executor, or has lost it.
func (j *job) awaitExecutor(kind wire.EventType, id int) (found *wire.ExecutorInfo) {
	j.t.Helper()
	harness.Eventually(j.t, fmt.Sprint("there is an ", kind, " for executor ", id), func() bool {
		return slices.ContainsFunc(j.events(kind), func(e wire.Event) bool {
			found = e.Executor
			return int(found.ID) == id
		})
	})
	return found
}

func (j *job) wantRemoved(id int, status wire.ExitStatus, phrase string) {
	j.t.Helper()
	if got := j.awaitExecutor(wire.ExecutorRemoved, id); got.Status != status || !strings.Contains(got.Reason, phrase) {
		j.t.Errorf("executor %d ended with %d, %q; want %d, %q", id, got.Status, got.Reason, status, phrase)
	}
}

// shuffleAround does something when two of three shuffles are written, and wants the right answer.
func (j *job) shuffleAround(strike func()) {
	j.t.Helper()
	j.open("middle.hold")
	j.submit("three-shuffles")
	harness.Eventually(j.t, "the job is in the middle", func() bool { return len(must(filepath.Glob(j.gates+"/middle.held.*"))) == 2 })
	strike()
	j.open("resume")
	j.Wait().Succeeds().PrintsOnly("1 part, 100 records, 100 counted\n")
	var want []string
	for key := range 100 {
		want = append(want, fmt.Sprintln(key, 2000*key+100*(1999*2000/2)))
	}
	got := slices.Sorted(strings.Lines(string(must(os.ReadFile(j.gates + "/out/part-00000")))))
	if slices.Sort(want); !slices.Equal(got, want) {
		j.t.Errorf("the answer is %q, want %q", got, want)
	}
}

// wantHistory counts the attempts, and the pods that the kubelet was ever given.
func (j *job) wantHistory(attempts, podCount int) {
	j.t.Helper()
	j.kubelet.mu.Lock()
	given := slices.DeleteFunc(slices.Collect(maps.Values(j.kubelet.pods)), func(p *runningPod) bool { return p.Metadata.Labels["wick/app"] != string(j.app) })
	j.kubelet.mu.Unlock()
	if got := j.s.Status(j.app).Attempts; len(got) != attempts || len(given) != podCount {
		j.t.Errorf("it had %d pods, and the attempts %+v; want %d pods and %d attempts", len(given), got, podCount, attempts)
	}
}

func TestOnKubernetes(t *testing.T) {
	r := install(t)
	for _, scenario := range []struct {
		name string
		run  func(*job)
	}{
		{"least rights", leastRights},
		{"a shuffle with a pod deleted midway", shuffleWithADeletedPod},
		{"exits", exits},
		{"the driver's pod is deleted", driverDeleted},
		{"files and a crash", filesAndCrash},
		{"waits and kill", waitsAndKill},
		{"restart", restart},
		{"broken watch", brokenWatch},
		{"dynamic allocation", dynamicAllocation},
		{"client mode and secrets", clientModeAndSecrets},
		{"refusals", refusals},
		{"another size", resized},
		{"uninstall", uninstall},
	} {
		passed := t.Run(scenario.name, func(t *testing.T) {
			scenario.run(r.job(t))
			r.awaitEmpty(t)
		})
		if !passed { // the rest would not start from an empty namespace
			return
		}
	}
}

func leastRights(j *job) {
	for account, questions := range map[string][]string{
		system + ":wick-k8s": {"get secrets -n jobs", "list secrets -n jobs", "create pods -n wick", "create pods --subresource=exec -n jobs", "patch configmaps/other -n jobs"},
		jobs + ":wick-pods":  {"list pods -n jobs", "get secrets -n jobs"},
	} {
		for _, question := range questions {
			if answer, _ := j.tool("kubectl", append([]string{"auth", "can-i", "--as=system:serviceaccount:" + account}, strings.Fields(question)...)...); answer != "no" {
				j.t.Errorf("may %s %s? %q", account, question, answer)
			}
		}
	}
	// What the quick tests hold wick-k8s to is what a real server accepts.
	for _, golden := range must(filepath.Glob(goldens + "*.golden.json")) {
		if err := j.call("POST", pods+"?dryRun=All&fieldValidation=Strict", string(must(os.ReadFile(golden))), nil); err != nil {
			j.t.Error(err)
		}
	}
}

func shuffleWithADeletedPod(j *job) {
	var driver, first pod
	j.shuffleAround(func() {
		driver, first = j.awaitPod(j.t, "wick/role=am"), j.awaitPod(j.t, "wick/executor=1")
		mounted := must(filepath.Glob(filepath.Join(j.kubelet.find(first.Metadata.Name).dir, "wick-order", "*")))
		if len(mounted) != 1 || strings.Contains(string(must(os.ReadFile(mounted[0]))), j.nodeSeed()) {
			j.t.Errorf("the program can read the node's credentials in %v", mounted)
		}
		j.delete(first.Metadata.Name)
		j.wantRemoved(1, wire.ExitAborted, "pod "+first.Metadata.Name+" was deleted")
		j.awaitExecutor(wire.ExecutorAdded, 3)
	})
	j.wantHistory(1, 4)

	size := first.Spec.Containers[0].Resources
	if want := map[string]string{"cpu": "1", "memory": "1Gi"}; !maps.Equal(size.Requests, want) || !maps.Equal(size.Limits, want) ||
		first.Metadata.OwnerReferences[0].Name != driver.Metadata.Name || driver.Metadata.OwnerReferences[0].Kind != "ConfigMap" || first.Spec.ServiceAccountName != "wick-pods" {
		j.t.Errorf("the driver's pod is %+v\nand an executor's is %+v", driver, first)
	}
	j.s.Natsctl("logs", string(j.app)).Succeeds().Prints("100 counted", "registered with the driver")
	if log := must(os.ReadFile(filepath.Join(j.kubelet.find(driver.Metadata.Name).dir, "wick.log"))); !strings.Contains(string(log), "100 counted") {
		j.t.Errorf("the pod's own log is %q", log)
	}
	trace := j.s.Status(j.app).TraceID
	harness.Eventually(j.t, "every process is in the trace", func() bool {
		missing := map[string]bool{"natsctl": true, "wick-rm": true, "wick-k8s": true, "wick-am": true, "wick-driver": true, "wick-executor": true}
		for _, span := range j.collector.Spans() {
			if span.Trace == trace {
				delete(missing, span.Service)
			}
		}
		return len(missing) == 0
	})
	page, err := j.client.Get("http://test:" + j.s.Token() + "@" + j.webAddress + "/")
	check(err)
	defer page.Body.Close()
	if body := must(io.ReadAll(page.Body)); !strings.Contains(string(body), string(j.app)) {
		j.t.Errorf("wick-web answered %s: %.500s", page.Status, body)
	}
}

func exits(j *job) {
	j.submit("pause both", "--conf=wick.executor.maxNumFailures=2")
	j.Await("paused")
	j.awaitExecutor(wire.ExecutorAdded, 1)
	for i, fault := range []struct {
		strike func(name string)
		status wire.ExitStatus
		phrase string
	}{
		{func(name string) {
			check(j.call("POST", pods+"/"+name+"/eviction", fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, name), nil))
		}, wire.ExitAborted, "was evicted: EvictionByEvictionAPI"},
		{func(name string) { j.kubelet.find(name).stop(errPressure) }, wire.ExitAborted, "was evicted: TerminationByKubelet: The node was low"},
		{func(name string) { j.kubelet.find(name).stop(errOutOfMemory) }, wire.ExitOverMemory, "more than its 1024 MiB of memory; raise --executor-memory"},
		{func(name string) { // as the scheduler does it
			check(j.call("PATCH", pods+"/"+name+"/status", `{"status": {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]}}`, nil))
			j.delete(name)
		}, wire.ExitPreempted, "was preempted"},
	} {
		j.awaitExecutor(wire.ExecutorAdded, i+1)
		fault.strike(j.executor(i + 1))
		j.wantRemoved(i+1, fault.status, fault.phrase)
	}
	j.open("resume")
	j.Wait().Succeeds() // so only one of the four was held against it
	j.wantHistory(1, 7)
}

func driverDeleted(j *job) {
	j.submit("both pause")
	j.Await("paused")
	j.delete(j.awaitPod(j.t, "wick/role=am").Metadata.Name)
	j.Await("paused\npaused")
	j.open("resume")
	j.Wait().Succeeds()
	j.wantHistory(2, 6)
	if why := j.s.Status(j.app).Attempts[0].Diagnostics; !strings.Contains(why, "was deleted") {
		j.t.Errorf("the first attempt ended with %q", why)
	}
}

func filesAndCrash(j *job) {
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	must(io.WriteString(must(zipper.Create("inner/file.txt")), "zipped"))
	check(zipper.Close())
	j.submit("crash-driver surroundings", "--files="+j.s.Write("table.txt", "plain")+"#alias", "--archives="+j.s.Write("bundle.zip", archive.String())+"#unpacked")
	j.Wait().Succeeds().Prints("[plain zipped]")
	if why := j.s.Status(j.app).Attempts[0].Diagnostics; !strings.Contains(why, "the driver fell over") {
		j.t.Errorf("the first attempt ended with %q", why)
	}
}

func waitsAndKill(j *job) {
	const quota = "/api/v1/namespaces/" + jobs + "/resourcequotas"
	cordon := func(on bool) {
		check(j.call("PATCH", "/api/v1/nodes/"+nodeName, fmt.Sprintf(`{"spec": {"unschedulable": %t}}`, on), nil))
	}
	check(j.call("POST", quota, `{"metadata": {"name": "small"}, "spec": {"hard": {"pods": "0"}}}`, nil))
	j.awaitAdmission(false)
	cordon(true)
	j.kubelet.unpullable.Store(true)
	j.submit("hang")
	j.Await("is forbidden: exceeded quota: small")
	check(j.call("PATCH", quota+"/small", `{"spec": {"hard": {"pods": "2"}}}`, nil))
	j.Await("cannot be scheduled: 0/1 nodes are available: 1 node(s) were unschedulable")
	cordon(false)
	j.Await(`cannot pull its image: ImagePullBackOff: Back-off pulling image "registry.example.com/wick:1"`)
	j.kubelet.unpullable.Store(false)
	j.Await("waiting for 1 executor of 1024 MiB and 1 core: cannot create the pod")
	j.s.Natsctl("status", string(j.app)).Succeeds().Prints("exceeded quota: small")

	j.awaitPod(j.t, "wick/role=executor")
	j.s.Natsctl("kill", string(j.app)).Succeeds()
	j.Wait().Exits(1, "KILLED")
	j.awaitEmpty(j.t)
	check(j.call("DELETE", quota+"/small", "", nil))
	j.awaitAdmission(true)
	j.wantHistory(1, 2)
}

func restart(j *job) {
	j.shuffleAround(func() {
		victim := j.executor(1)
		j.k8s.stop(syscall.SIGKILL)
		check(j.call("DELETE", pods+"/"+victim+"?gracePeriodSeconds=0", "", nil))
		j.startK8s()
		j.awaitExecutor(wire.ExecutorAdded, 3)

		// As when a partition has made Kubernetes start a second one.
		old := j.k8s
		j.startK8s()
		if <-old.ended; !strings.Contains(old.output(), "another wick-k8s has taken the namespace over") {
			j.t.Errorf("the older daemon said:\n%s", old.output())
		}
		j.k8s.stop(syscall.SIGTERM)
		must(j.tool("helm", "upgrade", "wick", chart, "--namespace="+system, "--reuse-values", "--set=image=registry.example.com/wick:2"))
		j.startK8s()
	})
	j.wantHistory(1, 4)
}

func brokenWatch(j *job) {
	j.shuffleAround(func() {
		victim := j.executor(2)
		j.api.Point("")
		j.api.Drop()
		j.delete(victim)
		harness.Eventually(j.t, "the pod has gone unseen", func() bool { return len(j.list("pods", "wick/executor=2")) == 0 })
		j.api.Point(j.address)
		j.wantRemoved(2, wire.ExitAborted, "was deleted")
		j.awaitExecutor(wire.ExecutorAdded, 3)
	})
	j.wantHistory(1, 4)
}

// Pods come for waiting tasks and go when idle.
func dynamicAllocation(j *job) {
	const dynamic = "--conf=wick.dynamicAllocation."
	j.submit("both pause", dynamic+"enabled=true", dynamic+"schedulerBacklogTimeout=10ms", dynamic+"executorIdleTimeout=200ms")
	j.Await("paused")
	harness.Eventually(j.t, "the executors' pods have gone", func() bool { return len(j.list("pods", "wick/role=executor")) == 0 })
	j.open("resume")
	j.Wait().Succeeds().Says(0, "was lost")
	j.wantHistory(1, 3)
}

func clientModeAndSecrets(j *job) {
	const value = "postgres://me:hunter2@db"
	j.s.Env = append(j.s.Env, "DSN="+value)
	j.submit("both pause leak-secret", "--deploy-mode=client", "--env=DSN")
	j.Await("paused")
	if shown := must(j.tool("kubectl", "get", "pods", "--namespace="+jobs, "--output=json")); strings.Contains(shown, value) || strings.Contains(shown, j.nodeSeed()) {
		j.t.Errorf("a secret is in a pod:\n%s", shown)
	}
	orders := must(j.tool("kubectl", "get", "secrets", "--namespace="+jobs, `--output=go-template={{range .items}}{{index .data "order.json" | base64decode}}{{end}}`))
	if !strings.Contains(orders, "WICK_RELAY_SPANS") || strings.Contains(orders, collectorToken) {
		j.t.Errorf("the pods' orders are %.2000s", orders)
	}
	j.open("resume")
	j.Wait().Exits(1, `cannot dial "$DSN"`)
}

func (r *release) nodeSeed() string {
	text := string(must(os.ReadFile(filepath.Join(r.Work, "credentials", "node.creds"))))
	_, rest, _ := strings.Cut(text, "-----BEGIN USER NKEY SEED-----")
	return strings.Fields(rest)[0]
}

func refusals(j *job) {
	j.s.Natsctl("submit", "--master=k8s://elsewhere", j.program).Exits(1, "no wick-k8s offers the Kubernetes namespace elsewhere")
	j.s.Natsctl("submit", "--master=k8s://https://"+j.address, "--conf=spark.kubernetes.namespace="+jobs, j.program, "flags").
		Exits(0, j.address+" is not contacted").PrintsOnly("[unset[]]\n")

	const limits = "/api/v1/namespaces/" + jobs + "/limitranges"
	check(j.call("POST", limits, `{"metadata": {"name": "tiny"}, "spec": {"limits": [{"type": "Container", "max": {"memory": "64Mi"}}]}}`, nil))
	j.awaitAdmission(false)
	j.submit("flags")
	j.Wait().Exits(1, "maximum memory usage per Container is 64Mi")
	check(j.call("DELETE", limits+"/tiny", "", nil))
	j.awaitAdmission(true)
}

// resized starts afresh, as a pool also does that was away for too long.
func resized(j *job) {
	j.submit("both pause")
	j.Await("paused")
	j.k8s.stop(syscall.SIGTERM)
	must(j.tool("helm", "upgrade", "wick", chart, "--namespace="+system, "--reuse-values", "--set=pool.memory=5g"))
	j.startK8s()
	j.Await("paused\npaused")
	j.open("resume")
	j.Wait().Succeeds()
	j.wantHistory(2, 6)
}

// uninstall leaves it to the owner references to remove the pods.
func uninstall(j *job) {
	j.submit("both pause")
	j.Await("paused")
	j.k8s.stop(syscall.SIGKILL)
	must(j.tool("helm", "uninstall", "wick", "--namespace="+system))
}
