package wire

import "strings"

// isName reports whether text is up to most letters, digits and '_', with any of marks after the first. A regular
// expression would take half a millisecond from the start of every process.
func isName(text, marks string, most int) bool {
	const plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
	return text != "" && len(text) <= most && strings.IndexByte(plain, text[0]) >= 0 && strings.Trim(text, plain+marks) == ""
}

// ValidateID refuses an id of that kind that is not safe as a subject token, a file name and a command's argument.
func ValidateID(kind, id string) error {
	if isName(id, "-", 128) {
		return nil
	}
	return Errorf(CodeInvalid, "%.140q is not a valid %s id: use 1 to 128 letters, digits, '_' or '-', and no '-' first", id, kind)
}

// Validate refuses an id that is not safe in a subject and in a path.
func (a AppID) Validate() error { return ValidateID("application", string(a)) }

// Validate refuses an id that is not safe in a subject and in a path.
func (n NodeID) Validate() error { return ValidateID("node", string(n)) }

// Validate refuses an id that is not safe in a subject and in a path.
func (c ContainerID) Validate() error { return ValidateID("container", string(c)) }

// ValidateSubject refuses a subject that NATS would drop in silence or take literally.
func ValidateSubject(subject string) error {
	for token := range strings.SplitSeq(subject, ".") {
		if token == "" || strings.ContainsAny(token, "*> \t\r\n") {
			return Errorf(CodeInvalid, "cannot send to %.300q: an id in it is empty, or holds a space or a wildcard", subject)
		}
	}
	return nil
}

// AppOfSubject returns the application that a subject belongs to, if any.
func AppOfSubject(subject string) (AppID, bool) {
	rest, ok := strings.CutPrefix(subject, Root+"app.")
	if !ok {
		return "", false
	}
	id, _, _ := strings.Cut(rest, ".")
	return AppID(id), true
}
