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
	saRestart  = 0x10000000
	// sigIgnore is SIG_IGN, and SIG_DFL is 0.
	sigIgnore = 1
)

// fromGo recognises what package os/signal installs: the runtime asks for the
// alternate stack, and blocks every signal while a handler runs.
func (a action) fromGo() bool {
	const flags = saSiginfo | saOnstack
	const classic = (1<<31 - 1) &^ (1<<(unix.SIGKILL-1) | 1<<(unix.SIGSTOP-1))
	return a.flags&flags == flags && a.mask&classic == classic
}

// fromSignal recognises what the C function signal installs.
func (a action) fromSignal(signal int) bool {
	return a.flags&(saRestart|saSiginfo|saOnstack) == saRestart && a.mask == 1<<(signal-1)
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
	users int
	// first are the actions before the first of those calls, and actions follow the host's changes since.
	first, actions [lastSignal + 1]action
}

// libcOwns reports the signals that the C library sets up, on first need, for its threads.
func libcOwns(signal int) bool { return signal >= 32 && signal <= 34 }

// byHost judges who has made a change. A handler tells that by where its code is. But NVRTC also ignores three
// signals, and in the end puts back the handlers that it found there, without their flags.
func byHost(signal int, now action) bool {
	nvrtcTakes := signal == int(unix.SIGINT) || signal == int(unix.SIGTERM) || signal == int(unix.SIGXFSZ)
	switch was := kept.actions[signal]; {
	case now.fromGo():
		return true
	case now.fromSignal(signal) && nvrtcTakes && (now.handler <= sigIgnore || now.handler == kept.first[signal].handler):
		return false
	case now.fromSignal(signal) && now.handler == was.handler:
		return false
	case was.fromGo() && (now.handler <= sigIgnore || now.flags&saOnstack == 0): // Go could not go on with it.
		return false
	}
	return now.handler <= sigIgnore || isHostCode(now.handler)
}

func restoreSignals() {
	kept.Lock()
	defer kept.Unlock()
	for signal := 1; signal <= lastSignal; signal++ {
		switch now := sigaction(signal, nil); {
		case now == kept.actions[signal] || libcOwns(signal):
		case byHost(signal, now):
			kept.actions[signal] = now
		default:
			sigaction(signal, &kept.actions[signal])
		}
	}
}

// KeepSignals calls f, and undoes what native code does to the process's signal
// handlers meanwhile: a handler without SA_ONSTACK crashes a Go program.
// Changes are undone while f runs, as soon as they are seen, and once more
// after it. What the host's other threads, or package os/signal, do in that time stays.
func KeepSignals(f func()) {
	findHostCode()
	kept.Lock()
	if kept.users++; kept.users == 1 {
		for signal := 1; signal <= lastSignal; signal++ {
			kept.first[signal] = sigaction(signal, nil)
		}
		kept.actions = kept.first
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
