package nccl

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestSignalHandlersStay(t *testing.T) {
	actions := func() (all [32][4]uint64) {
		for signal := range all {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&all[signal])), 8, 0, 0)
		}
		return all
	}
	t.Setenv("NCCL_PROXY_DUMP_SIGNAL", "10")
	before := actions()
	t.Run("ranks", TestRanksOfOneGoroutine)
	if after := actions(); after != before || before[unix.SIGUSR1][0] == 0 {
		t.Errorf("the handlers were %x, and are %x", before, after)
	}
}
