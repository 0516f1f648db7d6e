package engine

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/wick/wick/internal/engine/codec"
)

// PanicError is a panic in user code.
type PanicError struct {
	Message string
	Site    string // the user's file and line nearest to the panic, if any
	Stack   string // without Wick's frames, unless the fault is Wick's
	cause   error
}

func (e *PanicError) Error() string {
	if e.Site == "" {
		return "panic: " + e.Message
	}
	return fmt.Sprintf("panic at %s: %s", e.Site, e.Message)
}

func (e *PanicError) Unwrap() error { return e.cause }

// maxStackFrames bounds a reported stack.
const maxStackFrames = 64

// Recovered describes the value that recover returned. Call it from the deferred function, while the
// stack still shows where the panic began.
func Recovered(value any) error {
	if err, ok := value.(*codec.Error); ok {
		return err
	}
	e := &PanicError{Message: fmt.Sprint(value)}
	e.cause, _ = value.(error)

	var pcs [maxStackFrames]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	var stack strings.Builder
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if f.Function == modulePath+"internal/engine.(*Task).Run" {
			break
		}
		// Wick's frames below the user's are the same in every stack; those above explain the panic.
		if strings.HasPrefix(f.Function, "runtime.") || isWick(f) && e.Site != "" {
			continue
		}
		fmt.Fprintf(&stack, "%s\n\t%s:%d\n", f.Function, f.File, f.Line)
		if e.Site == "" && !isWick(f) && !isStandard(f) {
			e.Site = place(f)
		}
	}
	e.Stack = strings.TrimSuffix(stack.String(), "\n")
	return e
}

// Catch runs code that may be the user's, and turns its panic into an error.
func Catch(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Recovered(value)
		}
	}()
	return f()
}
