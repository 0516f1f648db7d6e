package wire

import (
	"slices"
	"time"
)

// Role says what a person may do.
type Role string

// The roles. Each may do all that those before it may.
const (
	Viewer    Role = "viewer"
	Submitter Role = "submitter"
	Operator  Role = "operator"
)

var roles = []Role{Viewer, Submitter, Operator}

// AtLeast reports whether r may do what least may. An unknown role may do nothing.
func (r Role) AtLeast(least Role) bool { return slices.Index(roles, r) >= slices.Index(roles, least) }

// Validate refuses any but the three roles.
func (r Role) Validate() error {
	if !slices.Contains(roles, r) {
		return Errorf(CodeInvalid, "%.40q is not a role: use %s, %s or %s", r, Viewer, Submitter, Operator)
	}
	return nil
}

// CredentialID names a credential that was issued to a person. It is one subject token, and no secret.
type CredentialID string

// Person is someone whom the cluster has authenticated.
type Person struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Credential is empty for [ClusterOperator].
	Credential CredentialID `json:"credential,omitempty"`
}

// ClusterOperator is whoever holds operator.creds, or reaches a cluster that has no credentials.
var ClusterOperator = Person{Name: "operator", Role: Operator}

// ValidateUserName refuses a name that cannot be a person's.
func ValidateUserName(name string) error {
	if !isName(name, ".@-", 64) {
		return Errorf(CodeInvalid, "%.80q is not a user's name: use 1 to 64 letters, digits, '_', '.', '@' or '-', and start with a letter or a digit", name)
	}
	return nil
}

// What the ResourceManager serves about people.
const (
	IssueRoute  Route[Person, Issued]            = Root + "rm.issue"
	RevokeRoute Route[Person, CredentialReport]  = Root + "rm.revoke" // by Name
	PeopleRoute Route[Empty, []CredentialReport] = Root + "rm.people"
	TokenRoute  Route[TokenRequest, Token]       = Root + "rm.token"
	// IdentifyRoute says whose a token is, and SignInRoute also gives credentials that act as them.
	IdentifyRoute Route[Token, Person] = Root + "rm.identify"
	SignInRoute   Route[Token, Issued] = Root + "rm.sign-in"
	// MayReadRoute fails with [CodeForbidden] unless the asker may read the application's logs and events.
	MayReadRoute Route[AppRef, Empty] = Root + "rm.may-read"
)

// What the ResourceManager does for a person, who reaches neither JetStream nor an application's subjects.
const (
	SubmitRoute  Route[Submission, AppRef]            = SubmitSubject
	SecretsRoute Route[Secrets, Empty]                = Root + "rm.secrets"
	ObjectRoute  Route[ObjectRequest, File]           = Root + "rm.object"
	DriverRoute  Route[AppRef, Credentials]           = Root + "rm.driver" // for a client-mode driver
	WorkerRoute  Route[ExecutorProfile, ProfilePiece] = Root + "rm.profile"
)

// CredentialReport describes a credential that was issued.
type CredentialReport struct {
	Person
	Issued   time.Time `json:"issued"`
	IssuedBy string    `json:"issuedBy"`
	Revoked  time.Time `json:"revoked,omitzero"`
}

// Issued is a person's credentials. [ClusterOperator] gets none.
type Issued struct {
	Person      Person      `json:"person"`
	Credentials Credentials `json:"credentials,omitzero"`
	Expires     time.Time   `json:"expires,omitzero"` // of the token that was shown for them
}

// The lifetime of a token.
const (
	DefaultTokenLifetime = 30 * 24 * time.Hour
	MaxTokenLifetime     = 366 * 24 * time.Hour
)

// TokenRequest asks for a token that acts as the asker.
type TokenRequest struct {
	Lifetime time.Duration `json:"lifetime,omitempty"` // in nanoseconds
}

// Token is a bearer token for HTTP. It outlasts restarts, and dies with the credential that asked for it.
type Token struct {
	Text    string    `json:"text"`
	Expires time.Time `json:"expires,omitzero"`
}

// Secrets is the values of the hidden variables of an application that is about to be submitted.
type Secrets struct {
	App AppID             `json:"app"`
	Env map[string]string `json:"env"`
}

// ObjectRequest asks for a file to be in the object store. It fails with [CodeNotFound] if that needs an upload.
type ObjectRequest struct {
	SHA256 string `json:"sha256"`
	// App is the application that the file is staged for. A program has none.
	App AppID `json:"app,omitempty"`
	// Upload names the chunks that were sent, if any were. Abandon has them removed.
	Upload  string `json:"upload,omitempty"`
	Abandon bool   `json:"abandon,omitempty"`
}

// ExecutorProfile is a [ProfileRequest] with its address.
type ExecutorProfile struct {
	App      AppID          `json:"app"`
	Executor ExecutorID     `json:"executor"`
	Request  ProfileRequest `json:"request"`
}
