package wire

import "time"

// Action is a kind of [AuditEntry].
type Action string

// The actions that are kept.
const (
	Submitted      Action = "submit"
	Killed         Action = "kill"
	Drained        Action = "drain"
	Undrained      Action = "undrain"
	ReloadedQueues Action = "reload-queues"
	IssuedTo       Action = "issue"
	RevokedFrom    Action = "revoke"
)

// AuditEntry says who did something to the cluster.
type AuditEntry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	By      Person    `json:"by"`
	Action  Action    `json:"action"`
	// Target is the id of an application, a node or a credential.
	Target string `json:"target,omitempty"`
	// User and Queue are the application's, and User and Role the credential's.
	User  string `json:"user,omitempty"`
	Queue string `json:"queue,omitempty"`
	Role  Role   `json:"role,omitempty"`
}

// AuditSubject takes an [AuditEntry] into JetStream.
func AuditSubject(action Action, target string) string {
	return Root + "audit." + string(action) + "." + target
}
