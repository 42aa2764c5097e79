package lanes_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

// launches have whole and ragged blocks, and arguments near where numbers wrap.
var launches = []struct{ blocks, width, height, a int }{
	{2, 256, 1, 5},
	{3, 37, 3, -20},
	{1, 100, 1, math.MaxInt32 - 70},
	{2, 64, 2, math.MaxInt64 - 90},
	{1, 1024, 1, math.MinInt64 + 40},
}

// words is how much of out each thread has.
const words = 4

func TestAgreesWithTheInterpreter(t *testing.T) {
	hard, all := kiln.File("testdata/hard.go"), kiln.File("testdata")
	t.Run("default", func(t *testing.T) { agree(t, all) })
	t.Run("Debug", func(t *testing.T) { agree(t, all, kiln.Debug()) })
	t.Run("Unchecked,LineInfo,FastMath", func(t *testing.T) { agree(t, hard, kiln.Unchecked(), kiln.LineInfo(), kiln.FastMath()) })
}

// TestLimits has kernels that are too deep or too long to be compiled in the usual way.
func TestLimits(t *testing.T) {
	nested := func(n int, open string) string {
		return strings.Repeat(open+"\n", n) + "v++\n" + strings.Repeat("v ^= i }\n", n)
	}
	for name, body := range map[string]string{
		"branches": nested(900, "if v = v*5 + 1; v&1023 != 0 {"),
		"loops":    nested(300, "for j := 0; j < min(v&1023, 1); j++ { v += 3"),
		"checks":   strings.Repeat("v += int(in[i+v&1]); out[i] += int64(v)\n", 200),
		"accesses": strings.Repeat("i++; v = v*3 + int(in[i]); out[t.Index()] ^= int64(v)\n", 70),
		"barriers": strings.Repeat("v += gpu.BlockSum(t, v)\n", 31),
		"sums":     strings.Repeat("v = v*v + i\n", 16_000),
	} {
		t.Run(name, func(t *testing.T) {
			agree(t, kiln.Text("large.go", fmt.Sprintf(`package large
				import "github.com/kiln/kiln/gpu"
				func Large(t gpu.Thread, out []int64, in []int32, a int) {
					if t.IndexY() > 0 { return }
					i, v := t.Index(), a+t.Index()
					%s
					out[t.Index()] += int64(v + i)
				}`, body)))
		})
	}
}

// agree requires that each kernel of a source leaves on cpu what it does on interp, and fails alike.
// Its parameters are out []int64, in []int32 and a int.
func agree(t *testing.T, source kiln.Source, options ...kiln.Option) {
	testenv.Tool(t, "cc")
	reference, module := compile(t, "interp", source), compile(t, "cpu", source, options...)
	for _, signature := range module.Program().Kernels() {
		name, _, _ := strings.Cut(signature, "(")
		t.Run(name, func(t *testing.T) {
			for i, l := range launches {
				want, wantFailure := run(t, reference, name, i)
				got, failure := run(t, module, name, i)
				if failure != wantFailure {
					t.Fatalf("launch %v fails at line %d, want %d", l, failure, wantFailure)
				}
				for at := range want {
					if got[at] != want[at] {
						t.Fatalf("launch %v: out[%d] is %#x, want %#x", l, at, got[at], want[at])
					}
				}
			}
		})
	}
}

func compile(t *testing.T, device string, source kiln.Source, options ...kiln.Option) *kiln.Module {
	t.Setenv("KILN_CACHE", "off")
	dev, err := kiln.Open(kiln.Named(device))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() { // A kernel that hangs would hold this up.
			dev.Close()
		}
	})
	start := time.Now()
	module, err := dev.Compile(t.Context(), source, append(options, kiln.NoFusion())...)
	if err != nil {
		t.Fatalf("%.1000s", err)
	}
	t.Log(device, "compiles it in", time.Since(start))
	return module
}

// run returns out, and the line of a check that has failed.
func run(t *testing.T, module *kiln.Module, name string, launch int) (out []int64, line int) {
	l, random := launches[launch], rand.New(rand.NewPCG(1, 2))
	out, in := make([]int64, words*l.blocks*l.width*l.height), make([]int32, 3000)
	for i := range in {
		in[i] = random.Int32N(200) - 50
	}
	dev := module.Device()
	kernel, errKernel := module.Kernel(name)
	stream, errStream := dev.NewStream()
	results, errOut := kiln.Lend(dev, out)
	numbers, errIn := kiln.Upload(dev, in)
	if err := errors.Join(errKernel, errStream, errOut, errIn); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	err := kernel.Launch(kiln.Grid(l.blocks).Block(l.width, l.height).On(stream), results, numbers, l.a)
	if err == nil {
		err = stream.Wait(ctx)
	}
	if failed, ok := errors.AsType[*kiln.CheckError](err); ok {
		return out, failed.Line
	} else if err != nil {
		t.Fatalf("launch %v on %s: %v", l, dev.Info().Target, err)
	}
	return out, 0
}
