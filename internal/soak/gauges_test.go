package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/testenv"
)

// gauge is something that must not grow. Those from /proc read 0 where there is none.
type gauge struct {
	name  string
	value int64
	// slack allows for pools and caches, which grow to what the busiest moment needed.
	slack int64
	// step is the most that it may grow besides, in a single round. A leak grows in every one.
	step int64
}

func level(name string, value, slack int64) gauge {
	return gauge{name: name, value: value, slack: slack}
}

type reading []gauge

func (r reading) String() string {
	var words []string
	for _, g := range r {
		words = append(words, fmt.Sprintf("%s %d", g.name, g.value))
	}
	return strings.Join(words, ", ")
}

// rest waits until all that was dropped is freed, and takes a reading. It never calls
// Device.Wait, which would tidy up after failed checks as a program may not.
func (s *soak) rest(ctx context.Context) (r reading, err error) {
	defer recoverFailure(&err)
	expect(must(s.counter.Download()), counterLength, all(s.counted.Load()))
	devices := []*kiln.Device{s.dev, s.roomy, s.tight}
	for start, quiet, before := time.Now(), 0, 0; quiet < 3; time.Sleep(time.Millisecond) {
		runtime.GC()
		used := -4 * int64(counterLength)
		for _, dev := range devices {
			check(dev.Trim(ctx))
			used += must(dev.Memory()).Used
		}
		now := runtime.NumGoroutine()
		if quiet++; used != 0 || now != before {
			quiet, before = 0, now
		}
		if time.Since(start) > time.Minute {
			return nil, fmt.Errorf("no rest: %d bytes are in dropped buffers, and %d goroutines run", used, now)
		}
	}
	debug.FreeOSMemory()
	if runtime.GOOS == "linux" {
		// The C library keeps what compilers have freed in each of its many arenas, too.
		must(ffi.Open("libc.so.6")).Func("malloc_trim").Call(0)
	}
	return s.read(), nil
}

func (s *soak) read() reading {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	memory, resident := must(s.dev.Memory()), status("VmRSS")
	files, _ := os.ReadDir("/proc/self/fd")
	mappings, _ := os.ReadFile("/proc/self/maps")
	device := level("device KiB", (memory.Total-memory.Free)>>10, 0)
	if s.dev.Info().GPU {
		device.slack = 8 << 10 // Its driver has the modules there, in pages of 2 MiB.
		device.step = peakStep
		device.value = cmp.Or(ownShareOfGPU(), device.value)
	}
	r := reading{
		level("heap KiB", int64(heap.HeapAlloc>>10), 2<<10),
		device,
		level("goroutines", int64(runtime.NumGoroutine()), 16),
		level("threads", status("Threads"), 2*crowd),
		level("files", int64(len(files)), 16),
		level("libraries", int64(strings.Count(string(mappings), " r-xp ")), 32),
	}
	// The race detector's shadow swings by 100 MiB, and would hide all else.
	if !testenv.Race() {
		r = append(r, level("resident KiB", resident, 64<<10+resident/8))
	}
	if runtime.GOOS == "linux" && runtime.GOARCH == "amd64" {
		r = append(r, level("C heap KiB", mallocBytes()>>10, 32<<10))
	}
	if s.fake {
		live := fakecuda.Live()
		r = append(r, level("streams", live.Streams, 4), level("events", live.Events, 16*crowd), level("allocations", live.Allocations, 0),
			level("modules", live.Modules, 32), level("pinned", live.Registered, 8), level("graphs", live.Graphs, 0))
	}
	return r
}

// ownShareOfGPU leaves out other processes, so that soaks can run side by side. It is in KiB, or 0 where NVIDIA's tool does not know.
func ownShareOfGPU() int64 {
	var mib int64
	table, _ := exec.Command("nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,nounits").Output()
	_, line, _ := strings.Cut(string(table), fmt.Sprintf("\n%d,", os.Getpid()))
	_, _ = fmt.Sscan(line, &mib)
	return mib << 10
}

// mallocBytes is what is in use, which the C library's spare memory hides in the resident size. On x86-64
// the first argument is where a function returns a large struct.
func mallocBytes() int64 {
	type mallinfo2 struct{ _, _, _, _, mapped, _, _, used, _, _ int64 }
	call := must(ffi.Open("libc.so.6")).Func("mallinfo2")
	info := must(ffi.Out[mallinfo2](func(out uintptr) error { call.Call(out); return nil }))
	return info.mapped + info.used
}

func status(field string) (value int64) {
	text, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(text), "\n"+field+":")
	_, _ = fmt.Sscan(line, &value)
	return value
}

// A GPU's driver takes a step whenever the crowd has more streams and graphs open than ever before.
// peakStep is the growth in KiB at which a device starts a collection.
const peakStep = 64 << 10

// flat compares the last reading with the highest of the first third.
func flat(readings []reading) (err error) {
	early, last := readings[:(len(readings)+2)/3], readings[len(readings)-1]
	for i, g := range last {
		most := slices.MaxFunc(early, func(a, b reading) int { return int(a[i].value - b[i].value) })[i].value
		var step int64
		highest := most
		for _, r := range readings[len(early):] {
			step, highest = min(max(step, r[i].value-highest), g.step), max(highest, r[i].value)
		}
		if g.value > most+g.slack+step {
			err = errors.Join(err, fmt.Errorf("%s grew from %d to %d", g.name, most, g.value))
		}
	}
	return err
}

func TestFlatTellsALeakFromAPeak(t *testing.T) {
	for name, mibs := range map[string][]int64{
		"peak":       {718, 722, 732, 734, 734, 752, 754, 754, 754, 754, 754, 754},
		"leak":       {718, 720, 722, 722, 724, 726, 728, 730, 730, 732, 734, 736},
		"with a dip": {718, 720, 722, 722, 724, 720, 728, 730, 730, 732, 734, 736},
		"large step": {718, 718, 718, 718, 718, 718, 800, 800, 800, 800, 800, 800},
	} {
		var readings []reading
		for _, mib := range mibs {
			readings = append(readings, reading{{"device KiB", mib << 10, 8 << 10, peakStep}})
		}
		if err := flat(readings); (err == nil) != (name == "peak") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
