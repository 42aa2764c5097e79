// Package corpus holds kernels that use the whole kernel language, for tests that compare a
// device with the Go compiler. Each is launched as one thread, with one of [Inputs] and [Outputs]
// zeroed words. Compile them with no fusion, and every word must equal that of [Kernel.Run].
package corpus

import (
	"embed"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/kiln/kiln/gpu"
)

// Source holds the kernels in its root folder.
//
//go:embed record.go numbers.go control.go data.go functions.go generics.go failures.go
var Source embed.FS

// Outputs is the length of a kernel's last argument.
const Outputs = 512

// Kernel is a kernel as the Go compiler built it. It does not use its Thread.
type Kernel func(t gpu.Thread, in, out []uint64)

// Kernels lists all that Source declares.
var Kernels = []Kernel{
	Integers, Shifts, Floats, Conversions, Complexes, Constants, Library,
	Branches, Switches, Loops, Ranges, Labels, Gotos, Order, Assignments,
	Structs, Arrays, LargeValues, Slices, Copies, Pointers, Tables, Strings,
	Calls, Methods, Closures, Iterators, Generics, GenericTypes,
	BadIndex, BadSlice, BadArithmetic, BadPointer, BadIterator, Panics,
}

// Name is the kernel's name in Source.
func (k Kernel) Name() string {
	name := runtime.FuncForPC(reflect.ValueOf(k).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// Run calls the kernel. If that panics, failure is the message that a device must report.
func (k Kernel) Run(in []uint64) (out []uint64, failure string) {
	out = make([]uint64, Outputs)
	defer func() {
		if cause := recover(); cause != nil {
			failure = strings.TrimPrefix(fmt.Sprint(cause), "runtime error: ")
		}
	}()
	k(gpu.Thread{}, slices.Clone(in), out)
	return out, ""
}

// Inputs returns n lists of eight words, always the same: small numbers, edge cases and random bits.
func Inputs(n int) [][]uint64 {
	edges := []uint64{0, 1, 7, 8, 31, 32, 63, 64, 127, 128, 255, 1 << 15, 1 << 31, 1<<32 - 1, 1 << 32, 1<<63 - 1, 1 << 63, math.MaxUint64}
	for _, x := range []float64{1, -1, 0.5, -2.5, 1e-310, 1e300, 3e38, 1e-40, math.Inf(1), math.Inf(-1), math.NaN()} {
		edges = append(edges, math.Float64bits(x))
	}
	random := rand.New(rand.NewPCG(1, 2))
	sources := []func() uint64{
		func() uint64 { return random.Uint64N(12) },
		func() uint64 { return edges[random.IntN(len(edges))] },
		func() uint64 { return math.Float64bits(100 * random.NormFloat64()) },
		random.Uint64,
	}
	all := make([][]uint64, n)
	for i := range all {
		for range 8 {
			source := i % (len(sources) + 1)
			if source == len(sources) {
				source = random.IntN(len(sources))
			}
			all[i] = append(all[i], sources[source]())
		}
	}
	return all
}
