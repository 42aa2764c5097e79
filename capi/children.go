//go:build cgo && unix

package main

import (
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/child"
)

// Go's threads block every signal, and a compiler that one of them started would too. So the host's threads start
// them, as if with system, while they wait for what needs them.
var (
	starts = make(chan func())
	// parents counts the threads that take from starts.
	parents atomic.Int32
)

func init() { child.Start = startOnHostThread }

func startOnHostThread(cmd *exec.Cmd) error {
	started := make(chan error, 1)
	for parents.Load() > 0 {
		select {
		case starts <- func() { started <- cmd.Start() }:
			return <-started
		case <-time.After(time.Millisecond): // The last may have left.
		}
	}
	return cmd.Start()
}

// asParent waits for a function that may need other processes, and starts those.
func asParent[T any](body func() (T, error)) (result T, err error) {
	parents.Add(1)
	defer parents.Add(-1)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				err = ownFault(cause)
			}
		}()
		result, err = body()
	}()
	for {
		select {
		case start := <-starts:
			start()
		case <-done:
			return result, err
		}
	}
}
