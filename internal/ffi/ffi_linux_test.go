package ffi

import (
	"os/signal"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func function(t *testing.T, library, name string) Func {
	t.Helper()
	l, err := Open(library)
	if err != nil {
		t.Fatal(err)
	}
	return l.Func(name)
}

func TestCalls(t *testing.T) {
	var arena Arena
	defer arena.Release()
	strtol := function(t, "libc.so.6", "strtol")
	var number uintptr
	rest, _ := Out[uintptr](func(out uintptr) error {
		number = strtol.Call(arena.String("ff and the rest"), out, 16)
		return nil
	})
	if runtime.GC(); number != 255 || GoString(rest) != " and the rest" {
		t.Errorf("got %d and %q", number, GoString(rest))
	}
	if function(t, "libc.so.6", "no such function") != 0 {
		t.Error("a missing function is not zero")
	}
	if _, err := Open("libabsent.so"); err == nil || !strings.Contains(err.Error(), "libabsent.so") {
		t.Errorf("got %v", err)
	}
}

func TestSpawnDropsTheHostsSettings(t *testing.T) {
	upward := map[string]uintptr{"amd64": 0x800, "arm64": 0x400000}[runtime.GOARCH]
	getRound, setRound := function(t, "libm.so.6", "fegetround"), function(t, "libm.so.6", "fesetround")
	useLocale := function(t, "libc.so.6", "uselocale")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setRound.Call(upward)
	defer setRound.Call(0)

	done := make(chan struct{})
	err := Spawn(64<<20, func() {
		defer close(done)
		const globalLocale = ^uintptr(0)
		if mode := int32(getRound.Call()); mode != 0 || useLocale.Call(0) == globalLocale {
			t.Errorf("the thread rounds in mode %#x, or has the host's locale", mode)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if <-done; uintptr(int32(getRound.Call())) != upward {
		t.Error("the host's rounding has changed")
	}
	if err := Spawn(1, func() { t.Error("it ran") }); err == nil {
		t.Error("a stack of one byte is accepted")
	}
}

func TestKeepSignals(t *testing.T) {
	const ignore = 1 // SIG_IGN
	setSignal := function(t, "libc.so.6", "signal")
	before := sigaction(int(unix.SIGUSR1), nil)
	KeepSignals(func() {
		signal.Ignore(unix.SIGUSR2)
		setSignal.Call(uintptr(unix.SIGUSR1), ignore)
		KeepSignals(func() {})
		setSignal.Call(uintptr(unix.SIGUSR1), ignore)
		for start := time.Now(); sigaction(int(unix.SIGUSR1), nil) != before; time.Sleep(time.Millisecond) {
			if time.Since(start) > 10*time.Second {
				t.Fatal("the handler is not restored while the function runs")
			}
		}
		setSignal.Call(uintptr(unix.SIGUSR1), ignore)
	})
	if sigaction(int(unix.SIGUSR1), nil) != before {
		t.Error("native code's change has stayed")
	}
	if sigaction(int(unix.SIGUSR2), nil).handler != ignore {
		t.Error("the change by package signal is undone")
	}
}

// Two functions of the C library stand for the host's handlers, and one of the math library for a vendor's. None is called.
func TestKeepSignalsTellsTheHostsChangesFromALibrarys(t *testing.T) {
	setSignal, early, late := function(t, "libc.so.6", "signal"), function(t, "libc.so.6", "getpid"), function(t, "libc.so.6", "getppid")
	function(t, "libm.so.6", "cos") // The host has it too.
	vendor, err := OpenGuarded("libm.so.6")
	if err != nil {
		t.Fatal(err)
	}
	own := vendor.Func("cos")
	for name, c := range map[string]struct {
		signal  unix.Signal
		changes []Func
		want    Func
	}{
		"the host's handler":          {unix.SIGXCPU, []Func{late}, late},
		"the host ignores":            {unix.SIGXCPU, []Func{sigIgnore}, sigIgnore},
		"a library's handler":         {unix.SIGXCPU, []Func{own}, early},
		"NVRTC":                       {unix.SIGXFSZ, []Func{sigIgnore, own, early}, early},
		"the host while NVRTC is run": {unix.SIGXFSZ, []Func{sigIgnore, own, late, early}, late},
	} {
		before := sigaction(int(c.signal), &action{handler: uintptr(early), flags: saOnstack})
		KeepSignals(func() {
			for _, handler := range c.changes {
				setSignal.Call(uintptr(c.signal), uintptr(handler))
				restoreSignals()
			}
		})
		if got := sigaction(int(c.signal), &before); Func(got.handler) != c.want || (got.flags&saOnstack != 0) != (c.want == early) {
			t.Errorf("%s: the action is %x, want the handler %x", name, got, c.want)
		}
	}
}

func TestAPoolDoesNotFitAfterTheRaceHeap(t *testing.T) {
	const after, pool = raceHeap + 4<<30, 32 << 30
	FenceRaceHeap()
	fits := func(size uintptr) bool {
		at := reserve(after, size)
		_, _, errno := unix.Syscall(unix.SYS_MUNMAP, at, size, 0)
		return at == after && errno == 0
	}
	if fits(pool) {
		t.Error("a pool took the addresses")
	}
	if !fits(1 << 30) {
		t.Error("the heap has no room")
	}
}
