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
	"runtime/debug"
	"strings"
	"unsafe"

	"github.com/kiln/kiln"
)

func main() {}

type (
	thread = C.kiln_thread
	status = C.kiln_status
)

// A handler of the host's runs on the stack of the thread that takes the signal, and within a call that is a goroutine's,
// which starts small. So a call first makes room there, and keeps enough of it in use that the collector does not take it back.
const stackRoom, stackInUse = 448 << 10, 136 << 10

// never keeps the compiler from dropping the frames, which are not touched.
var never bool

//go:noinline
func makeRoom() {
	if never {
		var frame [stackRoom / 4]byte
		var second, third, fourth [len(frame)]byte
		touch(frame[:], second[:], third[:], fourth[:])
	}
}

//go:noinline
func keepingRoom(body func() error) error {
	if never {
		var frame, second [stackInUse / 2]byte
		touch(frame[:], second[:])
	}
	return body()
}

//go:noinline
func touch(frames ...[]byte) {
	for _, frame := range frames {
		never = frame[0] != 0
	}
}

// call runs the body of a function, and turns its error or its panic into a status and a message.
func call(t *thread, body func() error) (result status) {
	defer func() {
		if cause := recover(); cause != nil {
			result = fail(t, fmt.Errorf("a fault in Kiln itself: %v\n%s", cause, debug.Stack()))
		}
	}()
	makeRoom()
	if err := keepingRoom(body); err != nil {
		return fail(t, err)
	}
	return C.KILN_OK
}

func fail(t *thread, err error) status {
	C.free(unsafe.Pointer(t.message))
	t.message = C.CString("kiln: " + strings.TrimPrefix(err.Error(), "kiln: "))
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
func text(s *C.kiln_text) string { return C.GoString((*C.char)(s)) }

// putText cuts a string to fit, with its NUL, in memory that holds zeros.
func putText(to []C.char, s string) {
	for i := range min(len(s), len(to)-1) {
		to[i] = C.char(s[i])
	}
}
