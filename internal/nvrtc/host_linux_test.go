package nvrtc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/testenv"
)

// eachFresh is each with a new process for every NVRTC, since a first compile does most to its host.
func eachFresh(t *testing.T, test func(t *testing.T, c tool)) {
	each(t, func(t *testing.T, c tool) {
		if testenv.Alone(t, "LD_LIBRARY_PATH=", "LOCPATH="+t.TempDir(), "TMPDIR="+t.TempDir()) {
			test(t, c)
		}
	})
}

func TestProcessIsUnchanged(t *testing.T) {
	eachFresh(t, func(t *testing.T, c tool) {
		signal.Notify(make(chan os.Signal, 1), unix.SIGTERM)
		signal.Ignore(unix.SIGHUP)
		var stack unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_STACK, &stack)
		stack.Cur = min(stack.Cur, 4<<20)
		if err := unix.Setrlimit(unix.RLIMIT_STACK, &stack); err != nil {
			t.Fatal(err)
		}
		// Left to itself, NVRTC raises the soft limit to the hard one, and lowers it again before it returns.
		var raised atomic.Bool
		go func() {
			for now := stack; t.Context().Err() == nil; time.Sleep(100 * time.Microsecond) {
				if _ = unix.Getrlimit(unix.RLIMIT_STACK, &now); now != stack {
					raised.Store(true)
				}
			}
		}()
		before := testenv.SignalActions()

		c.must(driver.Job{Text: emptyKernel}, nil)
		wantError(t, c.refused(driver.Job{Text: "int x = oops;"}, nil), "oops")
		c.must(driver.Job{Text: "__global__ void k(int n) {}", ParamNames: true}, nil)

		for number, action := range testenv.SignalActions() {
			if action != before[number] {
				t.Errorf("signal %d has the action %x, and had %x", number, action, before[number])
			}
		}
		if raised.Load() {
			t.Error("the stack's limit was changed")
		}
		var children unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &children)
		if _, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); !errors.Is(err, unix.ECHILD) || children.Maxrss != 0 {
			t.Error("a process was started")
		}
	})
}

func function(t *testing.T, library, name string) ffi.Func {
	t.Helper()
	l, err := ffi.Open(library)
	if err != nil {
		t.Fatal(err)
	}
	return l.Func(name)
}

func TestDecimalComma(t *testing.T) {
	localedef := testenv.Tool(t, "localedef")
	eachFresh(t, func(t *testing.T, c tool) {
		dir, charmap := os.Getenv("LOCPATH"), "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n"
		for code := range 128 {
			charmap += fmt.Sprintf("<U%04X> /x%02x\n", code, code)
		}
		write(t, dir+"/map", []byte(charmap+"END CHARMAP\n"))
		write(t, dir+"/source", []byte("LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n"))
		// It warns of the categories that are left out.
		log, _ := exec.Command(localedef, "-c", "-f", dir+"/map", "-i", dir+"/source", dir+"/comma").CombinedOutput()

		var arena ffi.Arena
		defer arena.Release()
		const lcNumeric, radixChar = 1, 0x10000
		point := func() string { return ffi.GoString(function(t, "libc.so.6", "nl_langinfo").Call(radixChar)) }
		if function(t, "libc.so.6", "setlocale").Call(lcNumeric, arena.String("comma")); point() != "," {
			t.Fatalf("the locale was not made:\n%s", log)
		}
		job := driver.Job{Format: driver.PTX, Text: `static_assert(1.5 * 2 == 3);
			__global__ void k(float* x, double* y) { *x *= 1.5f; *y *= 1.5; }`}
		wantText(t, string(c.must(job, nil).Code), "0f3FC00000", "0d3FF8000000000000")
		if job.Format = ""; len(c.must(job, nil).Kernels) != 1 || point() != "," {
			t.Errorf("the host's decimal point is now %q", point())
		}
	})
}

func TestFloatingPointTraps(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("most other processors cannot trap")
	}
	eachFresh(t, func(t *testing.T, c tool) {
		const traps = 0x1 | 0x4 | 0x8 // FE_INVALID, FE_DIVBYZERO and FE_OVERFLOW
		runtime.LockOSThread()
		function(t, "libm.so.6", "feenableexcept").Call(traps)
		for _, format := range []driver.Format{driver.PTX, driver.Cubin} {
			c.must(driver.Job{Format: format, Text: `__global__ void k(double* y, float* x) {
				double zero = 0, large = 1e308;
				y[0] = 1 / zero; y[1] = zero / zero; y[2] = large * large; y[3] = log(zero); y[4] = sqrt(zero - 1);
				x[0] = large; x[1] = powf(10, 99); x[2] = 1e38f * 1e38f;
			}`}, nil)
		}
		if got := int32(function(t, "libm.so.6", "fegetexcept").Call()); got != traps {
			t.Errorf("the host's traps are %#x", got)
		}
	})
}

// Under the name that it has here, the loader cannot find the builtins even beside NVRTC.
func TestBuiltinsOffTheLoadersPath(t *testing.T) {
	eachFresh(t, func(t *testing.T, c tool) {
		path, dir := c.found.Load().path, t.TempDir()
		builtins := builtins(path)[0]
		data, err := os.ReadFile(path)
		if write(t, dir+"/libnvrtc.so", data); err == nil {
			err = os.Symlink(builtins, filepath.Join(dir, filepath.Base(builtins)+".moved"))
		}
		if err = errors.Join(err, unix.Setenv("KILN_NVRTC", dir+"/libnvrtc.so")); err != nil {
			t.Fatal(err)
		}
		tool{new(compiler), t}.must(driver.Job{Text: "__global__ void k(float* y) { *y = sinf(*y); }"}, nil)
	})
}
