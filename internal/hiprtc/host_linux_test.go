package hiprtc

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/testenv"
)

func TestProcessIsUnchangedAndOutlivesDeepSource(t *testing.T) {
	if testenv.Dir(t, "ROCM_PATH"); !testenv.Alone(t) {
		return
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	signal.Ignore(syscall.SIGHUP)
	before := testenv.SignalActions()
	const depth = 20_000
	compile(t, driver.Job{Text: "__global__ void k(int* y, int x) { y[0] = " + strings.Repeat("(", depth) + "x" + strings.Repeat(")", depth) +
		"; y[1] = " + strings.Repeat("!", depth) + "x; }"}, nil)
	for number, action := range testenv.SignalActions() {
		if action != before[number] {
			t.Errorf("signal %d has the action %x, and had %x", number, action, before[number])
		}
	}
}
