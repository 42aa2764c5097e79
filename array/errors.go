package array

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// Error is an operation that could not be built.
type Error struct {
	// File and Line locate the call of this package that failed.
	File string
	Line int
	// Operation is the function's name in [Call], where it has one.
	Operation string
	Err       error
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: array: %s: %v", path.Base(e.File), e.Line, e.Operation, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

var (
	errNoArray  = errors.New("the array is nil, or was not made by this package")
	errNoPlace  = errors.New("the place is not a device, a stream or a scope, or is nil")
	errNoDevice = errors.New("plain numbers are on no device; give one a place with On")
)

func locate(operation string, cause error) error {
	file, line := caller()
	return &Error{file, line, operation, cause}
}

var ownPrefix = reflect.TypeFor[Error]().PkgPath() + "."

// caller finds the nearest call from outside this package.
func caller() (file string, line int) {
	var counters [16]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, ownPrefix) {
			return frame.File, frame.Line
		}
	}
}
