package kiln

import (
	"errors"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/build"
)

// Errors to test for with [errors.Is].
var (
	// ErrClosed is the use of something that was closed, or whose device was.
	ErrClosed = errors.New("closed")
	// ErrAbsent means that the machine lacks a device or a compiler. The error says what to install.
	ErrAbsent = driver.ErrAbsent
	// ErrOutOfMemory is an allocation past the device's memory or its limit. The device still works.
	ErrOutOfMemory = driver.ErrOutOfMemory
	// ErrPoisoned follows a fault, such as an illegal access by a kernel, that only a new process recovers from.
	ErrPoisoned = driver.ErrPoisoned
	// ErrNotCached is a miss of a Compiler that is set to never compile.
	ErrNotCached = build.ErrNotCached
)

// CompileError is source that did not compile: its place, the compiler's log and its options.
type CompileError = driver.CompileError
