package wire

import "fmt"

// Code classifies an [Error], so that a caller in another process can act on it.
type Code string

// The codes of an [Error].
const (
	CodeInvalid       Code = "invalid"        // the request is malformed, or asks the impossible
	CodeNotFound      Code = "not-found"      // no such application or object
	CodeRefused       Code = "refused"        // superseded, out of sequence or already taken: do not retry
	CodeNotRegistered Code = "not-registered" // register, then call again
	CodeUnauthorized  Code = "unauthorized"   // the token or the credential is unknown, expired or revoked
	CodeForbidden     Code = "forbidden"      // the person may not do that
	CodeInternal      Code = "internal"
)

// Error is a request's failure, as it travels between processes.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Errorf makes an [Error].
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Is makes errors.Is(err, CodeNotFound) work.
func (e *Error) Is(target error) bool { return target == e.Code }

// Error lets a Code be the target of errors.Is.
func (c Code) Error() string { return string(c) }
