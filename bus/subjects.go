package bus

import "strconv"

// Route is a core NATS subject on which a JSON Req is answered with a JSON Reply or an [Error].
type Route[Req, Reply any] string

// Topic is a core NATS subject on which JSON messages of type M are published.
type Topic[M any] string

// Empty is a request or a reply with nothing to say.
type Empty struct{}

// AnyApp stands for every application in a subscription.
const AnyApp AppID = "*"

const root = "wick.v1."

// What clients and nodes ask the ResourceManager.
const (
	NewAppRoute        Route[Empty, NewApp]             = root + "rm.new-app"
	AppRoute           Route[AppRef, AppReport]         = root + "rm.app"
	AppsRoute          Route[Empty, []AppReport]        = root + "rm.apps"
	NodesRoute         Route[Empty, []NodeReport]       = root + "rm.nodes"
	KillRoute          Route[AppRef, AppReport]         = root + "rm.kill"
	ClusterRoute       Route[Empty, ClusterReport]      = root + "rm.cluster"
	QueuesRoute        Route[Empty, QueuesReport]       = root + "rm.queues"
	ReloadQueuesRoute  Route[Empty, QueuesReport]       = root + "rm.reload-queues"
	DrainRoute         Route[Drain, NodeReport]         = root + "rm.drain"
	NodeHeartbeatRoute Route[NodeHeartbeat, NodeOrders] = root + "rm.node-heartbeat"
)

// SubmitSubject takes [Submission] events into JetStream.
const SubmitSubject = root + "rm.submit"

// No route or topic is a method of an id. Every package that saw the id, a user's too, would compile
// them all again, at about two seconds each time.

// OrdersTopic carries a node's orders between heartbeats.
func OrdersTopic(n NodeID) Topic[NodeOrders] {
	return Topic[NodeOrders](root + "node." + string(n) + ".orders")
}

func (a AppID) subject(rest string) string { return root + "app." + string(a) + "." + rest }

// ReportTopic carries the application's report whenever it changes.
func ReportTopic(a AppID) Topic[AppReport] { return Topic[AppReport](a.subject("report")) }

// RegisterMasterRoute is served by the ResourceManager.
func RegisterMasterRoute(a AppID) Route[RegisterMaster, MasterRegistered] {
	return Route[RegisterMaster, MasterRegistered](a.subject("rm.register"))
}

// AllocateRoute is served by the ResourceManager.
func AllocateRoute(a AppID) Route[Allocate, Allocation] {
	return Route[Allocate, Allocation](a.subject("rm.allocate"))
}

// UnregisterMasterRoute is served by the ResourceManager.
func UnregisterMasterRoute(a AppID) Route[UnregisterMaster, Empty] {
	return Route[UnregisterMaster, Empty](a.subject("rm.unregister"))
}

// CredentialsRoute is served by the ResourceManager, while the application is live.
func CredentialsRoute(a AppID) Route[Empty, Credentials] {
	return Route[Empty, Credentials](a.subject("rm.credentials"))
}

// StagedRoute is served by the ResourceManager: see [Conn.Staged].
func StagedRoute(a AppID) Route[StagedRef, []byte] {
	return Route[StagedRef, []byte](a.subject("rm.staged"))
}

// LastEventRoute is served by the ResourceManager: see [Conn.LastEvent].
func LastEventRoute(a AppID) Route[Empty, uint64] {
	return Route[Empty, uint64](a.subject("rm.last-event"))
}

// StagedSubject takes the application's secrets or a note into JetStream.
func (a AppID) StagedSubject(name string) string { return a.subject("staged." + name) }

// WakeTopic tells the ApplicationMaster that an [Allocate] call would bring news.
func WakeTopic(a AppID) Topic[Empty] { return Topic[Empty](a.subject("am.wake")) }

// MasterStateTopic goes from the ApplicationMaster to the driver.
func MasterStateTopic(a AppID) Topic[MasterState] {
	return Topic[MasterState](a.subject("am.state"))
}

// DriverStateTopic goes from the driver to the ApplicationMaster.
func DriverStateTopic(a AppID) Topic[DriverState] {
	return Topic[DriverState](a.subject("driver.state"))
}

// RegisterExecutorRoute is served by the driver with that number (see [DriverState]).
func RegisterExecutorRoute(a AppID, driver int) Route[RegisterExecutor, RegisteredExecutor] {
	return Route[RegisterExecutor, RegisteredExecutor](a.subject("driver." + strconv.Itoa(driver) + ".register"))
}

// ExecutorLink returns the subjects of the [Link] between the driver and an executor.
func (a AppID) ExecutorLink(e ExecutorID) (toExecutor, toDriver string) {
	prefix := a.subject("executor." + strconv.Itoa(int(e)))
	return prefix + ".in", prefix + ".out"
}

// EventsSubject takes the application's listener events into JetStream.
func (a AppID) EventsSubject() string { return a.subject("events") }

// LogSubject takes one output of a container into JetStream.
func (a AppID) LogSubject(c ContainerID, out Output) string {
	return a.subject("logs." + string(c) + "." + string(out))
}

// LogEndSubject takes the [LogSizes] of a driver's container into JetStream, after all of its output.
func (a AppID) LogEndSubject(c ContainerID) string { return a.LogSubject(c, "end") }

// Output names a container's standard output or standard error.
type Output string

// The outputs of a container.
const (
	Stdout Output = "stdout"
	Stderr Output = "stderr"
)
