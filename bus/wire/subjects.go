package wire

import "strconv"

// Route is a core NATS subject on which a JSON Req is answered with a JSON Reply or an [Error].
type Route[Req, Reply any] string

// Topic is a core NATS subject on which JSON messages of type M are published.
type Topic[M any] string

// Empty is a request or a reply with nothing to say.
type Empty struct{}

// AnyApp stands for every application in a subscription.
const AnyApp AppID = "*"

// Root starts every subject.
const Root = "wick.v1."

// What clients and nodes ask the ResourceManager.
const (
	NewAppRoute        Route[Empty, NewApp]             = Root + "rm.new-app"
	AppRoute           Route[AppRef, AppReport]         = Root + "rm.app"
	AppsRoute          Route[Empty, []AppReport]        = Root + "rm.apps"
	NodesRoute         Route[Empty, []NodeReport]       = Root + "rm.nodes"
	KillRoute          Route[AppRef, AppReport]         = Root + "rm.kill"
	ClusterRoute       Route[Empty, ClusterReport]      = Root + "rm.cluster"
	QueuesRoute        Route[Empty, QueuesReport]       = Root + "rm.queues"
	ReloadQueuesRoute  Route[Empty, QueuesReport]       = Root + "rm.reload-queues"
	DrainRoute         Route[Drain, NodeReport]         = Root + "rm.drain"
	NodeHeartbeatRoute Route[NodeHeartbeat, NodeOrders] = Root + "rm.node-heartbeat"
)

// SubmitSubject takes [Submission] events into JetStream.
const SubmitSubject = Root + "rm.submit"

// No route or topic is a method of an id. Every package that saw the id, a user's too, would compile
// them all again, at about two seconds each time.

// OrdersTopic carries a node's orders between heartbeats.
func OrdersTopic(n NodeID) Topic[NodeOrders] {
	return Topic[NodeOrders](Root + "node." + string(n) + ".orders")
}

// Subject returns one of the application's own subjects.
func (a AppID) Subject(rest string) string { return Root + "app." + string(a) + "." + rest }

// ReportTopic carries the application's report whenever it changes.
func ReportTopic(a AppID) Topic[AppReport] { return Topic[AppReport](a.Subject("report")) }

// RegisterMasterRoute is served by the ResourceManager.
func RegisterMasterRoute(a AppID) Route[RegisterMaster, MasterRegistered] {
	return Route[RegisterMaster, MasterRegistered](a.Subject("rm.register"))
}

// AllocateRoute is served by the ResourceManager.
func AllocateRoute(a AppID) Route[Allocate, Allocation] {
	return Route[Allocate, Allocation](a.Subject("rm.allocate"))
}

// UnregisterMasterRoute is served by the ResourceManager.
func UnregisterMasterRoute(a AppID) Route[UnregisterMaster, Empty] {
	return Route[UnregisterMaster, Empty](a.Subject("rm.unregister"))
}

// CredentialsRoute is served by the ResourceManager, while the application is live.
func CredentialsRoute(a AppID) Route[Empty, Credentials] {
	return Route[Empty, Credentials](a.Subject("rm.credentials"))
}

// StagedRoute is served by the ResourceManager: see bus.Conn.Staged.
func StagedRoute(a AppID) Route[StagedRef, []byte] {
	return Route[StagedRef, []byte](a.Subject("rm.staged"))
}

// LastEventRoute is served by the ResourceManager: see bus.Conn.LastEvent.
func LastEventRoute(a AppID) Route[Empty, uint64] {
	return Route[Empty, uint64](a.Subject("rm.last-event"))
}

// SpansRoute is served by the ResourceManager, which exports them. A request is OTLP's TracesData, in protobuf.
func SpansRoute(a AppID) Route[[]byte, Empty] { return Route[[]byte, Empty](a.Subject("rm.spans")) }

// StagedSubject takes the application's secrets or a note into JetStream.
func (a AppID) StagedSubject(name string) string { return a.Subject("staged." + name) }

// WakeTopic tells the ApplicationMaster that an [Allocate] call would bring news.
func WakeTopic(a AppID) Topic[Empty] { return Topic[Empty](a.Subject("am.wake")) }

// MasterStateTopic goes from the ApplicationMaster to the driver.
func MasterStateTopic(a AppID) Topic[MasterState] {
	return Topic[MasterState](a.Subject("am.state"))
}

// DriverStateTopic goes from the driver to the ApplicationMaster.
func DriverStateTopic(a AppID) Topic[DriverState] {
	return Topic[DriverState](a.Subject("driver.state"))
}

// RegisterExecutorRoute is served by the driver with that number (see [DriverState]).
func RegisterExecutorRoute(a AppID, driver int) Route[RegisterExecutor, RegisteredExecutor] {
	return Route[RegisterExecutor, RegisteredExecutor](a.Subject("driver." + strconv.Itoa(driver) + ".register"))
}

// ExecutorLink returns the subjects of the bus.Link between the driver and an executor.
func (a AppID) ExecutorLink(e ExecutorID) (toExecutor, toDriver string) {
	prefix := a.Subject("executor." + strconv.Itoa(int(e)))
	return prefix + ".in", prefix + ".out"
}

// EventsSubject takes the application's listener events into JetStream.
func (a AppID) EventsSubject() string { return a.Subject("events") }

// LogSubject takes one output of a container into JetStream.
func (a AppID) LogSubject(c ContainerID, out Output) string {
	return a.Subject("logs." + string(c) + "." + string(out))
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

// Validate refuses any but the two outputs.
func (o Output) Validate() error {
	if o != Stdout && o != Stderr {
		return Errorf(CodeInvalid, "%.40q is not an output: use %s or %s", o, Stdout, Stderr)
	}
	return nil
}

// ReplaySubject carries, in pieces, what a driver has saved so that a failed task can be run again. The
// bytes are the program's own.
func (a AppID) ReplaySubject(name string) string { return a.Subject("replay." + name) }
