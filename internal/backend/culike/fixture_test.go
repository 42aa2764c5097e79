package culike

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/testenv"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must panics on an error, so that it can wrap a call.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

// rig is an open device of the fake with one stream. What it makes is closed when the test ends.
type rig struct {
	driver.Device
	t      *testing.T
	stream driver.Stream
}

// install starts the fake, and fails the test if it leaks one of the driver's objects.
func install(t *testing.T) {
	t.Helper()
	fakecuda.Install(t)
	before := fakecuda.Live()
	t.Cleanup(func() {
		if after := fakecuda.Live(); after != before {
			t.Errorf("live objects went from %+v to %+v", before, after)
		}
	})
}

func newRig(t *testing.T) *rig {
	t.Helper()
	install(t)
	return openRig(t, 0)
}

func openRig(t *testing.T, index int) *rig {
	t.Helper()
	r := &rig{Device: must(CUDA().Open(index)), t: t}
	r.later(r.Close)
	r.stream = r.newStream()
	return r
}

func (r *rig) later(undo func() error) {
	r.t.Cleanup(func() {
		if err := undo(); err != nil {
			r.t.Errorf("cleaning up: %v", err)
		}
	})
}

func (r *rig) newStream() driver.Stream {
	s := must(r.NewStream())
	r.later(s.Close)
	r.later(func() error { return r.wait(s) })
	return s
}

func (r *rig) newEvent(timed bool) driver.Event {
	e := must(r.NewEvent(timed))
	r.later(e.Close)
	return e
}

func (r *rig) wait(s driver.Stream) error {
	e, err := r.NewEvent(false)
	if err != nil {
		return err
	}
	defer e.Close()
	if err := s.Record(e); err != nil {
		return err
	}
	return e.Wait()
}

func (r *rig) alloc(size int64) driver.Pointer {
	p := must(r.stream.Alloc(size))
	r.later(func() error { return r.stream.Free(p) })
	return p
}

func (r *rig) pinned(size int) []byte {
	page := os.Getpagesize()
	memory := make([]byte, (size/page+2)*page)
	skip := -int(ffi.Address(memory)) & (page - 1)
	memory = memory[skip:][:len(memory)-page]
	ok(r.t, r.Pin(memory))
	r.later(func() error { return r.Unpin(memory) })
	return memory[:size]
}

// write and read wait for the stream.
func (r *rig) write(p driver.Pointer, values ...int32) {
	r.t.Helper()
	host := r.pinned(4 * len(values))
	must(binary.Encode(host, binary.NativeEndian, values))
	ok(r.t, r.stream.Upload(p, host))
	ok(r.t, r.wait(r.stream))
}

func (r *rig) read(p driver.Pointer, count int) []int32 {
	r.t.Helper()
	host := r.pinned(4 * count)
	ok(r.t, r.stream.Download(host, p))
	ok(r.t, r.wait(r.stream))
	values := make([]int32, count)
	must(binary.Decode(host, binary.NativeEndian, values))
	return values
}

var built sync.Map // of compile's arguments to code

// compile gives testdata/kernels.cu to nvcc, and to the fake.
func compile(t *testing.T, format driver.Format, arch string) *driver.Image {
	t.Helper()
	const file = "testdata/kernels.cu"
	key := string(format) + arch
	if _, found := built.Load(key); !found {
		output := filepath.Join(t.TempDir(), "code")
		if log, err := exec.Command(testenv.Tool(t, "nvcc"), "-"+string(format), "-arch="+arch, "-o", output, file).CombinedOutput(); err != nil {
			t.Fatalf("nvcc: %v\n%s", err, log)
		}
		built.Store(key, must(os.ReadFile(output)))
		fakecuda.AddKernels(t, string(must(os.ReadFile(file))),
			"nothing", "shape", "mixed", "wide", "reverse", "bounded", "count", "pause_for", "store", "trap")
	}
	code, _ := built.Load(key)
	return &driver.Image{Format: format, Code: code.([]byte)}
}

func (r *rig) load() driver.Module {
	m := must(r.Load(compile(r.t, driver.Cubin, "sm_90")))
	r.later(m.Close)
	return m
}

// bound is a kernel with its arguments.
type bound struct {
	driver.Function
	driver.Call
}

// bindArgs finds a kernel for one thread. An argument of up to 16 bytes is aligned to its size.
func bindArgs(m driver.Module, symbol string, args ...any) *bound {
	description := &driver.Kernel{Symbol: symbol}
	for _, arg := range args {
		size := binary.Size(arg)
		description.Params = append(description.Params, driver.Param{Type: &driver.Type{Size: size, Align: min(size, 16)}})
	}
	offsets, size := description.Layout()
	b := &bound{must(m.Function(description)), driver.Call{Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{1, 1, 1}, Args: make([]byte, size)}}
	for i, arg := range args {
		must(binary.Encode(b.Args[offsets[i]:], binary.NativeEndian, arg))
	}
	return b
}

func (b *bound) launch(s driver.Stream) error { return s.Launch(b.Function, &b.Call) }

// foreign calls the fake as another library would, and returns what the first parameter receives.
func foreign[T any](t testing.TB, symbol string, args ...uintptr) T {
	t.Helper()
	value, _ := ffi.Out[T](func(result uintptr) error {
		if code := fakecuda.Call(symbol, append([]uintptr{result}, args...)...); code != 0 {
			t.Errorf("%s gave %d", symbol, code)
		}
		return nil
	})
	return value
}
