package kiln_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

const doubler = `package k

import "github.com/kiln/kiln/gpu"

func Double(t gpu.Thread, x []int32) {
	if i := t.Index(); i < len(x) {
		x[i] *= 2
	}
}
`

type traceEvent struct {
	Ph, Cat, Name string
	Pid, Tid      int
	Ts, Dur       float64
	Args          struct {
		Name  string
		Bytes int
	}
}

// spansOf checks what Perfetto needs: that every track has a name and a number of its own, and that its spans do not overlap.
func spansOf(t *testing.T, text []byte) (spans []string) {
	t.Helper()
	var events []traceEvent
	if err := json.Unmarshal(text, &events); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	tracks, ends := map[int]string{}, map[int]float64{}
	for _, e := range events {
		switch {
		case e.Name != "process_name" && slices.ContainsFunc(events, func(other traceEvent) bool { return other.Pid == e.Tid }):
			t.Errorf("the track of %+v has the number of a process", e)
		case e.Name == "thread_name":
			tracks[e.Tid], _, _ = strings.Cut(e.Args.Name, " ")
		case e.Ph == "X" && (e.Ts < ends[e.Tid] || e.Dur < 0):
			t.Errorf("%+v starts before %v", e, ends[e.Tid])
		case e.Ph == "X":
			ends[e.Tid], spans = e.Ts+e.Dur, append(spans, fmt.Sprintf("%s: %s %s", tracks[e.Tid], e.Cat, e.Name))
		}
	}
	return spans
}

func doubleOn(ctx context.Context, dev *kiln.Device) error {
	defer dev.Range(`a "step"`)()
	module, err := dev.Compile(ctx, kiln.Text("double.go", doubler))
	if err != nil {
		return err
	}
	k, kernelErr := module.Kernel("Double")
	x, err := kiln.Upload(dev, []int32{1, 2, 3})
	if err = errors.Join(kernelErr, err); err != nil {
		return err
	}
	if err := k.Launch(kiln.For(3), x); err != nil {
		return err
	}
	sum, err := array.Item[int64](array.Wrap(x).Neg().Sum())
	if err == nil && sum != -12 {
		err = fmt.Errorf("the sum is %d", sum)
	}
	return err
}

func interpreter(t *testing.T, config kiln.CompilerConfig, options ...kiln.DeviceOption) *kiln.Device {
	t.Helper()
	compiler, err := kiln.NewCompiler(config)
	if err != nil {
		t.Fatal(err)
	}
	dev, err := kiln.Open(append(options, kiln.Named("interp"), kiln.WithCompiler(compiler))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dev.Close() })
	return dev
}

var inMemory = kiln.CompilerConfig{CacheDir: kiln.CacheOff}

func TestATraceOfManyGoroutines(t *testing.T) {
	var text bytes.Buffer
	trace := kiln.NewTrace(&text)
	dev := interpreter(t, inMemory, kiln.WithTrace(trace))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if err := doubleOn(t.Context(), dev); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if err := errors.Join(trace.Close(), trace.Close(), doubleOn(t.Context(), dev), dev.Close()); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, span := range spansOf(t, text.Bytes()) {
		counts[span]++
	}
	for span, want := range map[string]int{
		`host: range a "step"`: 8, "host: compile double.go": 8, "host: load double.go": 1,
		"stream: kernel Double": 8, "stream: kernel array neg int64 sum [3]": 8, "stream: copy upload": 8, "stream: copy download": 8,
	} {
		if counts[span] != want {
			t.Errorf("the trace has %q %d times, want %d: %v", span, counts[span], want, counts)
		}
	}
	table := strings.Split(trace.String(), "\n")
	if !slices.ContainsFunc(table, func(line string) bool {
		words := strings.Fields(line)
		return len(words) == 9 && slices.Equal(words[:3], []string{"interp:0", "kernel", "8"}) && words[8] == "Double"
	}) {
		t.Errorf("the table is\n%v", trace)
	}
}

func traceDir(t *testing.T) string {
	if runtime.GOOS == "windows" {
		t.Skip("the file stays open, so Windows could not remove it")
	}
	return t.TempDir()
}

func TestATraceLeavesAnothersFileAlone(t *testing.T) {
	dir := traceDir(t)
	// The second spelling stands for another process.
	for _, path := range []string{dir + "/t.json", dir + "/./t.json"} {
		t.Setenv("KILN_TRACE", path)
		if err := doubleOn(t.Context(), interpreter(t, inMemory)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"t.json", fmt.Sprintf("t-%d.json", os.Getpid())} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !slices.Contains(spansOf(t, text), "stream: kernel Double") {
			t.Errorf("%s holds %s (%v)", name, text, err)
		}
	}
}

func TestTheFileOfATraceIsAlwaysWhole(t *testing.T) {
	dir := traceDir(t)
	t.Setenv("KILN_TRACE", filepath.Join(dir, "trace %p.json"))
	path := filepath.Join(dir, fmt.Sprintf("trace %d.json", os.Getpid()))
	for devices := 1; devices <= 2; devices++ {
		if err := doubleOn(t.Context(), interpreter(t, inMemory)); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		spans := spansOf(t, text)
		if others := slices.DeleteFunc(slices.Clone(spans), func(s string) bool { return s == "stream: kernel Double" }); len(spans)-len(others) != devices {
			t.Errorf("%d devices gave %q", devices, spans)
		}
	}

	// With no wait, only full buffers are written.
	dev := interpreter(t, inMemory)
	for i := range 100 {
		dev.Range("step")()
		text, err := os.ReadFile(path)
		if err != nil || !json.Valid(text) {
			t.Fatalf("%v: after %d ranges the file ends with %s", err, i+1, text[max(len(text)-100, 0):])
		}
	}

	t.Setenv("KILN_TRACE", filepath.Join(dir, "missing", "trace.json"))
	if _, err := kiln.Open(kiln.Named("interp")); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "KILN_TRACE") {
		t.Errorf("a file that cannot be made gives %v", err)
	}
}

func TestATraceThatCannotBeWritten(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	trace := kiln.NewTrace(writer)
	if err := doubleOn(t.Context(), interpreter(t, inMemory, kiln.WithTrace(trace))); err != nil {
		t.Fatal(err)
	}
	if err := trace.Close(); !errors.Is(err, io.ErrClosedPipe) || len(trace.Totals()) == 0 {
		t.Errorf("closing gives %v, with the totals %v", err, trace.Totals())
	}
}

func TestARangeCostsNothingWhenOff(t *testing.T) {
	dev := interpreter(t, inMemory)
	if n := testing.AllocsPerRun(10, func() { dev.Range("step")() }); n != 0 {
		t.Errorf("a range makes %v allocations", n)
	}
}

func TestCounters(t *testing.T) {
	config := kiln.CompilerConfig{CacheDir: filepath.Join(t.TempDir(), "cache")}
	compile := func(dev *kiln.Device, text string) { _, _ = dev.Compile(t.Context(), kiln.Text("double.go", text)) }
	first, second := interpreter(t, config), interpreter(t, config)
	for _, text := range []string{doubler, doubler, doubler, "package k\nnonsense"} {
		compile(first, text)
	}
	compile(second, doubler)
	x, errX := kiln.Alloc[int32](first, 100)
	y, errY := kiln.Alloc[int32](first, 10)
	if err := errors.Join(errX, errY, x.Close()); err != nil {
		t.Fatal(err)
	}
	defer y.Close()

	c := first.Counters()
	if c.MemoryHits != 2 || c.DiskHits != 0 || c.Misses != 2 || c.Failures != 1 || c.Loads != 1 || c.MemoryUsed != 40 || c.MemoryPeak != 440 ||
		c.CompileTime <= 0 || c.LoadTime <= 0 || c.CachedBytes <= 0 {
		t.Errorf("the first device has %+v", c)
	}
	if c = second.Counters(); c.MemoryHits != 0 || c.DiskHits != 1 || c.Misses != 0 || c.CompileTime != 0 {
		t.Errorf("the second device has %+v", c)
	}
}

func ExampleTrace() {
	trace := kiln.NewTrace(io.Discard) // or a file, for ui.perfetto.dev
	dev, err := kiln.Open(kiln.Named("interp"), kiln.WithTrace(trace))
	if err != nil {
		panic(err)
	}
	defer dev.Close()
	fmt.Println(array.Item[float32](array.From(dev, []float32{3, 4}).Square().Sum()))
	busiest := trace.Totals()[0]
	fmt.Println(busiest.Name, busiest.Count, trace.Close())
	// Output:
	// 25 <nil>
	// array square sum [2] 1 <nil>
}
