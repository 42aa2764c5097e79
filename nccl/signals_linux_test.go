package nccl

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kiln/kiln/internal/testenv"
)

func TestSignalHandlersStay(t *testing.T) {
	t.Setenv("NCCL_PROXY_DUMP_SIGNAL", "10")
	before := testenv.SignalActions()
	t.Run("ranks", TestRanksOfOneGoroutine)
	if after := testenv.SignalActions(); after != before || before[unix.SIGUSR1][0] == 0 {
		t.Errorf("the handlers were %x, and are %x", before, after)
	}
}
