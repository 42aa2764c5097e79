package worker

import (
	"context"
	"errors"
	"io/fs"

	"github.com/kiln/kiln/driver"
)

// sentinels are the errors that errors.Is still finds after crossing between processes.
var sentinels = []error{
	driver.ErrAbsent, driver.ErrOutOfMemory, driver.ErrPoisoned, fs.ErrNotExist, fs.ErrPermission,
	errors.ErrUnsupported, context.Canceled, context.DeadlineExceeded,
}

// failure is an error in a form that crosses between processes.
type failure struct {
	Message string
	// Sentinels holds the index of each sentinel that the error wraps.
	Sentinels []int
	Refusal   *driver.CompileError
	// Read numbers, from 1, the failed read of the caller's that the error wraps.
	Read int

	// cause is that read's own error, on the caller's side.
	cause error
}

func newFailure(err error) *failure {
	f := &failure{Message: err.Error()}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Sentinels = append(f.Sentinels, i)
		}
	}
	f.Refusal, _ = errors.AsType[*driver.CompileError](err)
	if read, ok := errors.AsType[*failure](err); ok {
		f.Read = read.Read
	}
	return f
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Unwrap() []error {
	var wrapped []error
	if f.Refusal != nil {
		wrapped = append(wrapped, f.Refusal)
	}
	if f.cause != nil {
		wrapped = append(wrapped, f.cause)
	}
	for _, i := range f.Sentinels {
		if uint(i) < uint(len(sentinels)) {
			wrapped = append(wrapped, sentinels[i])
		}
	}
	return wrapped
}

// restore returns the error for the caller, given the errors of the job's failed reads.
func (f *failure) restore(reads []error) error {
	if f.Refusal != nil && f.Refusal.Error() == f.Message {
		return f.Refusal
	}
	if f.Read > 0 && f.Read <= len(reads) {
		f.cause = reads[f.Read-1]
	}
	return f
}
