package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

func TestYARNsClusterAPI(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up("--queues=" + s.Write("queues.yaml", `queues:
- {name: batch, capacity: 50, queues: [{name: etl, capacity: 50, maximum-applications: 7}, {name: ml, capacity: 50}]}
- {name: web, capacity: 50}`))
	root := s.WebWithToken() + "/ws/v1/cluster"
	get := func(path string) answer { t.Helper(); return exchange(t, "GET", root+path, "") }

	for _, path := range []string{"", "/", "/info"} {
		get(path).in("clusterInfo").has(200, `id startedOn state="STARTED" haState="ACTIVE" resourceManagerVersion hadoopVersion`)
	}
	// An idle cluster has all its memory and cores to give.
	get("/metrics").in("clusterMetrics").has(200, `appsSubmitted=0 totalMB=4096 allocatedMB=0 availableMB=4096 reservedMB=0
		totalVirtualCores=2 allocatedVirtualCores=0 availableVirtualCores=2 reservedVirtualCores=0 containersAllocated=0 containersReserved=0
		totalNodes=2 activeNodes=2 lostNodes=0 unhealthyNodes=0 decommissioningNodes=0 decommissionedNodes=0 rebootedNodes=0 shutdownNodes=0`)
	get("/apps").has(200, "apps.app=[]")

	failed := s.Natsctl("submit", patient, "--queue=web", "--name=first", s.Program(probe), "its last words", "fail=no good").Exits(1).App()
	running := start(t, s, "hang", "--queue=root.batch.etl", "--priority=3", "--conf=spark.yarn.tags=Nightly,sales",
		"--num-executors=3", "--executor-memory=256m", "--driver-memory=256m")
	live := running.awaitTask()
	harness.Eventually(t, "both cores are in use", func() bool { return s.Status(live).Containers == 3 })

	// Applications are counted by state, and the executor that no node can hold is pending.
	get("/metrics").in("clusterMetrics").has(200, `appsSubmitted=2 appsPending=0 appsRunning=1 appsCompleted=1 appsFailed=0 appsKilled=0
		totalMB=4096 allocatedMB=768 availableMB=3328 allocatedVirtualCores=2 availableVirtualCores=0 containersAllocated=3 containersPending=1`)

	// Queues nest, a capacity is of the parent's, and use is of the guarantee, which it may pass.
	batch := get("/scheduler").in("scheduler.schedulerInfo").
		has(200, `type="capacityScheduler" queueName="root" capacity=100 usedCapacity=100 maxCapacity=100 queues.queue.#=2`).in("queues.queue.0").
		has(200, `queueName="batch" type= capacity=50 usedCapacity=200 numApplications=1 queues.queue.#=2`)
	batch.in("queues.queue.0").has(200, `queueName="etl" type="capacitySchedulerLeafQueueInfo" state="RUNNING" queues=
		capacity=50 usedCapacity=400 maxCapacity=100 absoluteCapacity=25 absoluteUsedCapacity=100 absoluteMaxCapacity=100
		numApplications=1 numActiveApplications=1 numPendingApplications=0 numContainers=3 maxApplications=7 resourcesUsed={"memory":768,"vCores":2}`)

	// A live application has what it holds, an ended one -1, and their links lead somewhere.
	const always = "user trackingUI diagnostics clusterId startedTime elapsedTime amHostHttpAddress memorySeconds vcoreSeconds "
	get("/apps/"+string(live)).in("app").has(200, always+`name="jobs" queue="etl" state="RUNNING" finalStatus="UNDEFINED" progress=0 priority=3
		applicationType="WICK" applicationTags="nightly,sales" finishedTime=0 allocatedMB=768 allocatedVCores=2 runningContainers=3
		queueUsagePercentage=400 clusterUsagePercentage=100 logAggregationStatus="RUNNING"`)
	ended := get("/apps/"+string(failed)).in("app").has(200, always+`state="FINISHED" finalStatus="FAILED" progress=100 applicationTags=""
		allocatedMB=-1 allocatedVCores=-1 runningContainers=-1 logAggregationStatus="SUCCEEDED"`)
	ended.says("diagnostics", "no good")
	began, finished := ended.number("startedTime"), ended.number("finishedTime")
	if ended.number("elapsedTime") != finished-began || ended.number("memorySeconds") < 1 {
		t.Errorf("times and usage: %s", ended.body)
	}
	if page := textOf(t, ask(t, "GET", ended.text("trackingUrl"), 200, "Authorization", "Bearer "+s.Token())); !strings.Contains(page, "first") {
		t.Errorf("the application's page is %s", page)
	}
	if log := textOf(t, ask(t, "GET", ended.text("amContainerLogs"), 200, "Authorization", "Bearer "+s.Token())); !strings.Contains(log, "its last words") {
		t.Errorf("the driver's log is %q", log)
	}
	attempt := get("/apps/"+string(failed)+"/appattempts").in("appAttempts.appAttempt").has(200, "#=1").in("0").
		has(200, "id=1 containerId nodeId nodeHttpAddress logsLink")
	if at := attempt.number("startTime"); at < began || at > finished {
		t.Errorf("the attempt started at %d, outside %d to %d", at, began, finished)
	}

	// Filters combine, a queue's includes ended applications, and no match is an empty list.
	for query, want := range map[string][]wire.AppID{
		"": {live, failed}, "limit=1": {live}, "states=running,Finished": {live, failed}, "state=FINISHED": {failed}, "finalStatus=FAILED": {failed},
		"queue=web": {failed}, "queue=root.batch.etl": {live}, "queue=web&states=RUNNING": nil, "user=" + ended.text("user"): {live, failed},
		"user=someone-else": nil, "applicationTypes=spark,wick": {live, failed}, "applicationTypes=SPARK": nil, "applicationTags=SALES,x": {live},
		fmt.Sprint("startedTimeBegin=", began+1): {live}, fmt.Sprint("startedTimeEnd=", began): {failed},
		fmt.Sprint("finishedTimeBegin=", finished): {failed}, fmt.Sprint("finishedTimeBegin=1&finishedTimeEnd=", finished-1): nil,
	} {
		list := get("/apps?"+query).in("apps.app").has(200, fmt.Sprint("#=", len(want)))
		for i, id := range want {
			list.has(200, fmt.Sprintf("%d.id=%q", i, id))
		}
	}

	// What is unknown is a 404 and what is malformed a 400, in YARN's envelope.
	for _, path := range []string{"/apps/application_1_0009", "/apps/application_1_0009/state", "/apps/application_1_0009/appattempts", "/nodes/node-9:0", "/nothing"} {
		get(path).in("RemoteException").has(404, `exception="NotFoundException" message javaClassName`)
	}
	for _, path := range []string{
		"/apps/job_1_1", "/nodes/node-1", "/nodes?states=asleep", "/apps?states=asleep", "/apps?finalStatus=fine",
		"/apps?user=100%", "/apps?limit=0", "/apps?limit=many", "/apps?startedTimeBegin=-1", "/apps?finishedTimeBegin=2&finishedTimeEnd=1",
	} {
		get(path).in("RemoteException").has(400, `exception="BadRequestException" message javaClassName`)
	}

	// A kill is the only change of state, no other site can ask for it, and it changes nothing that has ended.
	state := root + "/apps/" + string(live) + "/state"
	for _, body := range []string{`{"state":"FINISHED"}`, `{}`, `KILLED`, strings.Repeat(" ", 5000) + `{"state":"KILLED"}`} {
		exchange(t, "PUT", state, body).has(400, `RemoteException.exception="BadRequestException"`)
	}
	exchange(t, "POST", root+"/apps", "{}").has(405, `RemoteException.message`)
	ask(t, "PUT", state, http.StatusForbidden, "Origin", "http://elsewhere.test")
	exchange(t, "GET", state, "").has(200, `state="RUNNING"`)
	harness.Eventually(t, "the kill is over", func() bool {
		got := exchange(t, "PUT", state, `{"state":"KILLED"}`)
		if got.status == http.StatusOK {
			got.has(200, `state="KILLED"`)
			return true
		}
		got.has(202, `state="RUNNING"`)
		return false
	})
	running.Wait().Exits(1)
	exchange(t, "PUT", root+"/apps/"+string(failed)+"/state", `{"state":"KILLED"}`).has(200, `state="FINISHED"`)

	// Nodes are listed by state, and one that has left has no address and nothing to give.
	s.Natsctl("drain", "node-2", "--wait").Succeeds()
	harness.Eventually(t, "node-1 is empty", func() bool { return s.Nodes()[0].Containers == 0 })
	get("/nodes").has(200, "nodes.node.#=2")
	get("/nodes?states=lost,Decommissioned").in("nodes.node").has(200, `#=1 0.id="node-2:0" 0.nodeHTTPAddress="" 0.availMemoryMB=0`)
	get("/nodes/node-1:0").in("node").has(200, `id="node-1:0" nodeHostName="node-1" nodeHTTPAddress rack state="RUNNING" healthReport=""
		lastHealthUpdate version numContainers=0 usedMemoryMB=0 availMemoryMB=2048 usedVirtualCores=0 availableVirtualCores=1`)
	get("/metrics").in("clusterMetrics").has(200, "appsKilled=1 totalMB=2048 activeNodes=1 decommissionedNodes=1")
}
