package ffi

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is the kernel's struct sigaction, which amd64 and arm64 lay out alike.
type action struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

const (
	lastSignal = 64
	saSiginfo  = 0x4
	saOnstack  = 0x08000000
)

// fromGo recognises what package os/signal installs: the runtime asks for the
// alternate stack, and blocks every signal while a handler runs.
func (a action) fromGo() bool {
	const flags = saSiginfo | saOnstack
	const classic = (1<<31 - 1) &^ (1<<(unix.SIGKILL-1) | 1<<(unix.SIGSTOP-1))
	return a.flags&flags == flags && a.mask&classic == classic
}

func sigaction(signal int, set *action) (old action) {
	// It fails only for signals that nobody can handle, which then read as zero.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// kept is shared by overlapping calls of KeepSignals, so that none of them
// takes a library's passing change for the host's setting.
var kept struct {
	sync.Mutex
	users   int
	actions [lastSignal + 1]action
}

// libcOwns reports the signals that the C library sets up, on first need, for its threads.
func libcOwns(signal int) bool { return signal >= 32 && signal <= 34 }

func restoreSignals() {
	kept.Lock()
	defer kept.Unlock()
	for signal := 1; signal <= lastSignal; signal++ {
		switch now := sigaction(signal, nil); {
		case now == kept.actions[signal] || libcOwns(signal):
		case now.fromGo():
			kept.actions[signal] = now
		default:
			sigaction(signal, &kept.actions[signal])
		}
	}
}

// KeepSignals calls f, and undoes what native code does to the process's signal
// handlers meanwhile: a handler without SA_ONSTACK crashes a Go program.
// Changes are undone while f runs, as soon as they are seen, and once more
// after it. What package os/signal does in that time stays.
func KeepSignals(f func()) {
	kept.Lock()
	if kept.users++; kept.users == 1 {
		for signal := 1; signal <= lastSignal; signal++ {
			kept.actions[signal] = sigaction(signal, nil)
		}
	}
	kept.Unlock()

	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		tick := time.NewTicker(time.Millisecond / 2)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				restoreSignals()
			case <-done:
				return
			}
		}
	})
	defer func() {
		close(done)
		watcher.Wait()
		restoreSignals()
		kept.Lock()
		kept.users--
		kept.Unlock()
	}()
	f()
}
