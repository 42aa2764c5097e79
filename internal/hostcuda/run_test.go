package hostcuda_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
)

func open(t testing.TB) *kiln.Device {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	dev := must(kiln.Open(kiln.Named("cpu"), kiln.WithCompiler(compiler)))(t)
	t.Cleanup(func() { check(t, errors.Join(dev.Close(), compiler.Close())) })
	return dev
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect runs a kernel whose only parameter is its output, and compares each thread's result.
func expect(t *testing.T, dev *kiln.Device, m *kiln.Module, name string, grid, block [3]int, want func(b, t, n int) int) {
	t.Helper()
	n := block[0] * block[1] * block[2]
	out := must(kiln.Alloc[int32](dev, n*grid[0]*grid[1]*grid[2]))(t)
	defer out.Close()
	check(t, must(m.Kernel(name))(t).Launch(kiln.Grid(grid[0], grid[1:]...).Block(block[0], block[1:]...).Shared(4*n), out))
	for i, got := range must(out.Download())(t) {
		if w := want(i/n, i%n, n); int(got) != w {
			t.Errorf("%s in blocks of %v: thread %d of block %d has %d, want %d", name, block, i%n, i/n, got, w)
			return
		}
	}
}

func count(n int, holds func(int) bool) (total int) {
	for i := range n {
		if holds(i) {
			total++
		}
	}
	return total
}

var turns = map[string]func(b, t, n int) int{
	"reverse":        func(b, t, n int) int { return b*n + n - 1 - t },
	"through_global": func(_, t, n int) int { return (t + 1) % n },
	"two_externs":    func(_, t, n int) int { return 3 * (n - 1 - t) },
	"relay":          func(_, t, n int) int { return n - 1 - t },
	"virtuals":       func(_, t, n int) int { return n << (t % 2) },
	"after_returns": func(_, t, n int) int {
		if t%3 != 2 {
			return -1
		}
		return 10000*count(n, func(i int) bool { return i%3 != 0 }) + 4*count(n, func(i int) bool { return i%6 == 5 }) + 2
	},
	"deep": func(_, t, _ int) (sum int) {
		for depth := range 6 {
			sum += t + (sum+t)%100*depth
		}
		return sum
	},
}

func TestThreadsTakeTurns(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		for _, options := range [][]kiln.Option{nil, {kiln.Debug(), kiln.Standard("c++11")}} {
			m := must(dev.Compile(t.Context(), kiln.File("testdata/turns.cu"), options...))(t)
			for name, want := range turns {
				for _, block := range [][3]int{{1, 1, 1}, {33, 1, 1}, {5, 7, 3}, {1024, 1, 1}} {
					if name != "relay" || block[0] < 1024 {
						expect(t, dev, m, name, [3]int{3, 2, 2}, block, want)
					}
				}
			}
			expect(t, dev, m, "halves", [3]int{2, 1, 1}, [3]int{8, 8, 1}, func(_, t, _ int) int { return t ^ (1 + t%32/16*6) })
		}
	})
}

func TestStyles(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		m := must(dev.Compile(t.Context(), kiln.File("testdata/styles.cu")))(t)
		for name := range strings.FieldsSeq(`own_address shared_in_functions partial_warp flat_rows large_tiles uneven no_return wide_loads
			poll_maximum poll_fence poll_load poll_semaphore`) {
			expect(t, dev, m, name, [3]int{1, 1, 1}, [3]int{200, 1, 1}, func(_, _, _ int) int { return 1 })
		}
		expect(t, dev, m, "overflows", [3]int{3, 1, 1}, [3]int{200, 1, 1}, func(b, t, n int) int { return int(int32(b*n+t) * 1103515245) })
		if strings.Contains(os.Getenv("CXX"), "clang") {
			expect(t, dev, m, "saturates", [3]int{1, 1, 1}, [3]int{3, 1, 1}, func(_, t, _ int) int { return []int{math.MinInt32, 0, math.MaxInt32}[t] })
		}
		check(t, must(m.Kernel("torn_tile"))(t).Launch(kiln.Grid(1).Block(64)))
		if err := dev.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "deadlock: a tile") {
			t.Errorf("a tile that cannot meet gave: %v", err)
		}
	})
}

func TestLockstep(t *testing.T) {
	prefix := func(_, t, _ int) int { return (t/32*32 + t) * (t%32 + 1) / 2 }
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		m := must(dev.Compile(t.Context(), kiln.File("testdata/lockstep.cu")))(t)
		for name, want := range map[string]func(b, t, n int) int{
			"reduce": func(b, _, _ int) int { return 63*32 + 64*b },
			"scan":   prefix, "sklansky": prefix,
			"rotate": func(_, t, _ int) int { return t/32*32 + (t+1)%32 },
			"active": func(_, t, _ int) int { return 32 + 800*(1-min(t%4, 1)) },
			"relay":  turns["relay"],
			"locked": func(_, t, n int) int { return n + t/32*32 + 5 },
			"plain":  func(_, t, n int) int { return t + n },
		} {
			expect(t, dev, m, name, [3]int{2, 1, 1}, [3]int{64, 1, 1}, want)
		}
	})
}

// Each kernel also tells whether it is optimised.
func TestLockstepSlowsOnlyTheKernelsThatShareVariablesWithIt(t *testing.T) {
	const source = `
		#ifdef __OPTIMIZE__
		#define FAST 1000
		#else
		#define FAST 0
		#endif
		__device__ int total;
		static __constant__ int step = 1;
		__global__ void stepped(volatile int* out) { *out = FAST + SEEN; }
		__global__ void stateful(int* out) { *out = FAST + (total += step); }
		__global__ void pure(int* out) { *out = FAST; }`
	eachCompiler(t, func(t *testing.T) {
		dev, one := open(t), [3]int{1, 1, 1}
		for seen, results := range map[string][3]int{"0": {1005, 0, 1000}, "total": {5, 5, 1000}} {
			m := must(dev.Compile(t.Context(), kiln.Text("k.cu", strings.Replace(source, "SEEN", seen, 1))))(t)
			check(t, must(kiln.Variable[int32](m, "step"))(t).Fill(5))
			for i, name := range []string{"stateful", "stepped", "pure"} {
				expect(t, dev, m, name, one, one, func(_, _, _ int) int { return results[i] })
			}
			if total := must(must(kiln.Variable[int32](m, "total"))(t).Download())(t); total[0] != 5 {
				t.Errorf("the host sees a total of %d", total[0])
			}
		}
	})
}

func TestFaultsLeaveTheDeviceUsable(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		m := must(dev.Compile(t.Context(), kiln.File("testdata/faults.cu")))(t)
		for _, c := range []struct {
			kernel, message     string
			line, block, thread int
		}{
			{"asserts", "assertion failed: !CULPRIT", 4, 1, 5},
			{"traps", "__trap", 5, 1, 5},
			{"null_straight", "memory access, at address 0x0, in block [1 0 0]", 0, -1, -1},
			{"wild", "memory access, at address 0x100", 0, 1, 5},
			{"bad_text", "memory access", 0, 1, 5},
			{"bad_mask", "0x00000001", 0, 1, 5},
			{"deadlock", "0xffffffdf wait at __syncthreads", 0, 1, 5},
			{"past_dynamic", "0 bytes of dynamic shared memory", 0, -1, -1},
			{"overflows", "stack overflow", 0, 1, 5},
			{"abandons", "__trap", 22, 0, 5},
		} {
			out := must(kiln.Alloc[int32](dev, 3))(t)
			check(t, must(m.Kernel(c.kernel))(t).Launch(kiln.Grid(2).Block(64), out))
			var e *kiln.CheckError
			if err := dev.Wait(t.Context()); !errors.As(err, &e) || !strings.Contains(e.Message, c.message) ||
				e.Line != c.line || e.Block[0] != c.block || e.Thread[0] != c.thread || e.Line > 0 && !strings.HasSuffix(e.File, "faults.cu") {
				t.Errorf("%s: got %v, want %+v", c.kernel, err, c)
			}
			out = must(kiln.Alloc[int32](dev, 3))(t)
			check(t, must(m.Kernel("works"))(t).Launch(kiln.Grid(1).Block(64), out))
			if got := must(out.Download())(t); got[2] != 64 {
				t.Errorf("after %s: %v", c.kernel, got)
			}
		}

		out := must(kiln.Alloc[int64](dev, 30))(t)
		check(t, must(m.Kernel("divides"))(t).Launch(kiln.Grid(1).Block(1), out, must(kiln.Upload(dev, []int64{7, 0, -1, 0}))(t)))
		got := must(out.Download())(t)
		if got[2] != math.MinInt32 || got[3] != 0 || got[7] != math.MinInt64 || got[8] != 0 || count(6, func(i int) bool { return got[5*i+4] == 7 }) != 6 {
			t.Errorf("the divisions gave %v", got)
		}
	})
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

// mappings counts the process's executable mappings of files.
func mappings(t *testing.T) int {
	lines := strings.Split(string(must(os.ReadFile("/proc/self/maps"))(t)), "\n")
	return count(len(lines), func(i int) bool { return strings.Contains(lines[i], "xp ") && strings.Contains(lines[i], "/") })
}

func TestLibrariesUnloadAndGoKeepsItsSignals(t *testing.T) {
	const source = `
		struct Slot { int x; ~Slot() { x = 0; } };
		template <class T> __device__ T& counter() { static T n; return n; }
		__global__ void k(int* out) { __shared__ Slot slot; slot.x = ++counter<int>(); *out = slot.x; }`
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		one, before := [3]int{1, 1, 1}, mappings(t)
		for range 3 {
			m := must(dev.Compile(t.Context(), kiln.Text("k.cu", source)))(t)
			expect(t, dev, m, "k", one, one, func(_, _, _ int) int { return 1 })
			expect(t, dev, m, "k", one, one, func(_, _, _ int) int { return 2 })
			check(t, errors.Join(m.Close(), dev.Wait(t.Context())))
		}
		for deadline := time.Now().Add(5 * time.Second); mappings(t) > before; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the executable mappings went from %d to %d", before, mappings(t))
			}
		}
		var null *int
		if !panics(func() { *null = 1 }) {
			t.Error("a nil pointer did not panic")
		}
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt)
		defer signal.Stop(signals)
		check(t, must(os.FindProcess(os.Getpid()))(t).Signal(os.Interrupt))
		<-signals
	})
}

func TestLanguage(t *testing.T) {
	const source = `
		#include <algorithm>
		#include <array>
		#include <limits>
		#include <tuple>
		extern "C" int printf(const char*, ...);
		__device__ double2 operator+(double2 a, double2 b) { return {a.x + b.x, a.y + b.y}; }
		__device__ void sincos(double2 z, double* s, double* c) { sincos(z.x, s, c); }
		__device__ const int table[2] = {1, 2};
		__constant__ int scale = 1;
		static __device__ int offset;
		__global__ void k(long long* out, const char* text, float x) {
			asm volatile("" ::: "memory");
			double s, c;
			sincos(double2{0, 1} + double2{0, 2}, &s, &c);
			int* heap = (int*)malloc(8);
			heap[1] = std::max({3, 9, 4});
			uint blockDim = std::get<1>(std::make_tuple(1, 2));
			long long results[] = {text[0], __CUDA_ARCH__, T, (long long)c, heap[1], blockDim, table[out[0]] * scale + offset, x * x - 1 == 0x1p-11f};
			free(heap);
			memcpy(out, results, sizeof results);
		}`
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		m := must(dev.Compile(t.Context(), kiln.Text("k.cu", source), kiln.Define("T", 5), kiln.Flags("-arch=sm_70", "-O3"), kiln.NoFusion()))(t)
		check(t, must(kiln.Variable[int32](m, "scale"))(t).Fill(10))
		check(t, must(kiln.Variable[int32](m, "offset"))(t).Fill(3))
		check(t, must(kiln.Variable[int32](m, "table"))(t).Write(t.Context(), []int32{1, 2}))
		out := must(kiln.Alloc[int64](dev, 8))(t)
		check(t, must(m.Kernel("k"))(t).Launch(kiln.Grid(1).Block(1), out, must(kiln.Upload(dev, []byte{255}))(t), 1+0x1p-12))
		if got, want := must(out.Download())(t), []int64{-1, 700, 5, 1, 9, 2, 13, 1}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestPrintf(t *testing.T) {
	const child = "KILN_TEST_PRINTF"
	if os.Getenv(child) != "" {
		dev := open(t)
		m := must(dev.Compile(t.Context(), kiln.Text("k.cu", `__global__ void k(int* out) { out[threadIdx.x] = printf("%d%% %s %.1f\n", threadIdx.x, "of", 2.5f); }`)))(t)
		expect(t, dev, m, "k", [3]int{1, 1, 1}, [3]int{2, 1, 1}, func(_, _, _ int) int { return 3 })
		return
	}
	eachCompiler(t, func(t *testing.T) {
		cmd := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.run=^TestPrintf$")
		cmd.Env = append(os.Environ(), child+"=1")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "0% of 2.5\n1% of 2.5\n") {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

func TestDialect(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		dev := open(t)
		m := must(dev.Compile(t.Context(), kiln.File("testdata/dialect.cu"), kiln.Instantiate("bounded<int,64>")))(t)
		for name := range strings.FieldsSeq("bounded<int,64> bounded<int,99> befriended declared fwrite run") {
			expect(t, dev, m, name, [3]int{1, 1, 1}, [3]int{64, 1, 1}, func(_, t, _ int) int { return t + 1 })
		}
		err := must(m.Kernel("bounded<int,64>"))(t).Launch(kiln.Grid(1).Block(73), nil)
		if err == nil || !strings.Contains(err.Error(), "at most 72 threads") {
			t.Errorf("a block above the bounds gave: %v", err)
		}
	})
}

// Such kernels run in several copies, which are chosen by the block and by guesses at their limits.
func TestEachThreadOfALoopRunsOnce(t *testing.T) {
	const source = `
		template <class I> __global__ void k(int* out, I h, I w) {
			I x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
			if (x > 0 && x < w - 1 && y < h) out[y * w + x] += x + 1000 * y;
		}`
	eachCompiler(t, func(t *testing.T) {
		dev, names := open(t), []string{"k<int>", "k<unsigned>", "k<long>"}
		m, random := must(dev.Compile(t.Context(), kiln.Text("k.cu", source), kiln.Instantiate(names...)))(t), rand.New(rand.NewPCG(1, 2))
		for i := range 300 {
			w, h, nx, ny := 1+random.IntN(200), 1+random.IntN(200)*random.IntN(2), 1+random.IntN(70), 1+random.IntN(4)
			gx := (w+nx-1)/nx + random.IntN(3) - min(1, w/(nx+1))
			out := must(kiln.Alloc[int32](dev, w*h))(t)
			check(t, must(m.Kernel(names[i%3]))(t).Launch(kiln.Grid(gx, (h+ny-1)/ny).Block(nx, ny), out, h, w))
			for at, got := range must(out.Download())(t) {
				x, want := at%w, 0
				if x > 0 && x < w-1 && x < gx*nx {
					want = x + 1000*(at/w)
				}
				if int(got) != want {
					t.Fatalf("%s of %d by %d, in %d blocks of %d by %d: element %d is %d, want %d", names[i%3], w, h, gx, nx, ny, at, got, want)
				}
			}
			check(t, out.Close())
		}
	})
}
