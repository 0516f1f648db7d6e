package bus

import (
	"regexp"
	"strings"
)

var (
	// An id is safe as a subject token, a file name and a command's argument.
	validID = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,127}$`)
	// userInfo matches the user, password or token of a NATS address.
	userInfo = regexp.MustCompile(`[^/,]*@`)
)

func validateID(kind, id string) error {
	if validID.MatchString(id) {
		return nil
	}
	return Errorf(CodeInvalid, "%.140q is not a valid %s id: use 1 to 128 letters, digits, '_' or '-', and no '-' first", id, kind)
}

// Validate refuses an id that is not safe in a subject and in a path.
func (a AppID) Validate() error { return validateID("application", string(a)) }

// Validate refuses an id that is not safe in a subject and in a path.
func (n NodeID) Validate() error { return validateID("node", string(n)) }

// Validate refuses an id that is not safe in a subject and in a path.
func (c ContainerID) Validate() error { return validateID("container", string(c)) }

// validateSubject refuses a subject that NATS would drop in silence or take literally.
func validateSubject(subject string) error {
	for token := range strings.SplitSeq(subject, ".") {
		if token == "" || strings.ContainsAny(token, "*> \t\r\n") {
			return Errorf(CodeInvalid, "cannot send to %.300q: an id in it is empty, or holds a space or a wildcard", subject)
		}
	}
	return nil
}

// appOfSubject returns the application that a subject belongs to, if any.
func appOfSubject(subject string) (AppID, bool) {
	rest, ok := strings.CutPrefix(subject, root+"app.")
	if !ok {
		return "", false
	}
	id, _, _ := strings.Cut(rest, ".")
	return AppID(id), true
}
