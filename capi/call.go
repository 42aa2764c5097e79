//go:build unix

// Command capi is the C library, libkiln, which kiln.h describes. It is a thin layer over package kiln:
//
//	go build -buildmode=c-shared -o libkiln.so ./capi
//	go run ./capi/install -prefix /usr/local
//
// Each function of the header is in C. It finds the calling thread's state, and most then call the one here whose name has "go" in it.
package main

/*
#cgo LDFLAGS: -lm
#include <stdlib.h>
#include "private.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"unsafe"

	"github.com/kiln/kiln"
)

func main() {}

type (
	thread = C.kiln_thread
	status = C.kiln_status
)

// A handler of the host's runs on the stack of the thread that takes the signal, and within a call that is a goroutine's, which
// starts small. Stacks double, so a frame just over 512 KiB leaves nearly as much free, and the collector shrinks none that is so full.
// The installer turns shrinking off, which also covers the first and last instructions of a call.
const largeFrame = 520 << 10

// never keeps the compiler from dropping the frame, which is not touched.
var never bool

//go:noinline
func keepingRoom(body func() error) error {
	if never {
		var a, b, c, d, e [largeFrame / 5]byte // One array of that size would be on the heap.
		touch(a[:], b[:], c[:], d[:], e[:])
	}
	return body()
}

//go:noinline
func touch(frames ...[]byte) {
	for _, frame := range frames {
		never = frame[0] != 0
	}
}

//export kiln_go_first_call
func kiln_go_first_call(t *thread) { call(t, func() error { return nil }) }

//export kiln_go_ignore_pipes
func kiln_go_ignore_pipes() { signal.Ignore(syscall.SIGPIPE) }

// call runs the body of a function, and turns its error or its panic into a status and a message.
func call(t *thread, body func() error) (result status) {
	defer func() {
		if cause := recover(); cause != nil {
			result = fail(t, ownFault(cause))
		}
	}()
	if err := keepingRoom(body); err != nil {
		return fail(t, err)
	}
	return C.KILN_OK
}

// ownFault describes a panic that has just been recovered.
func ownFault(cause any) error {
	return fmt.Errorf("a fault in Kiln itself: %v\n%s", cause, debug.Stack())
}

// inC rewords the advice that names Go's types.
var inC = strings.NewReplacer("a *kiln.Buffer, a kiln.Pointer or nil", "a buffer, or from kiln_arg_value an address or NULL")

func fail(t *thread, err error) status {
	C.free(unsafe.Pointer(t.message))
	t.message = C.CString("kiln: " + inC.Replace(strings.TrimPrefix(err.Error(), "kiln: ")))
	_, compile := errors.AsType[*kiln.CompileError](err)
	_, check := errors.AsType[*kiln.CheckError](err)
	switch {
	case errors.Is(err, kiln.ErrPoisoned):
		return C.KILN_POISONED
	case check:
		return C.KILN_CHECK_FAILED
	case compile:
		return C.KILN_COMPILE_FAILED
	case errors.Is(err, kiln.ErrOutOfMemory):
		return C.KILN_OUT_OF_MEMORY
	case errors.Is(err, kiln.ErrAbsent):
		return C.KILN_ABSENT
	case errors.Is(err, errBadHandle), errors.Is(err, kiln.ErrClosed):
		return C.KILN_BAD_HANDLE
	}
	return C.KILN_FAILED
}

// giving is call for a function with a result, which is all zeros if it fails.
func giving[T any](t *thread, result *T, body func() (T, error)) status {
	return call(t, func() error {
		if result == nil {
			return errors.New("the place for the result is NULL")
		}
		value, err := body()
		if err != nil {
			value = *new(T)
		}
		*result = value
		return err
	})
}

// text is "" for NULL.
func text(s *C.kiln_text) string { return C.GoString(s) }

// putText cuts a string to fit, with its NUL, in memory that holds zeros.
func putText(to []C.char, s string) {
	for i := range min(len(s), len(to)-1) {
		to[i] = C.char(s[i])
	}
}
