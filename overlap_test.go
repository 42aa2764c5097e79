package kiln

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// randomNeeds also returns the sets of bytes that they read and write.
func randomNeeds(random *rand.Rand) (needs []need, read, written uint64) {
	for _, a := range []access{reads, reads, writes + access(random.IntN(2))} {
		start, size := random.IntN(40), random.IntN(3)
		needs = append(needs, need{view: view{address: Pointer(start), size: int64(size)}, access: a})
		if set := uint64(1<<size-1) << start; a == reads {
			read |= set
		} else {
			written |= set
		}
	}
	return needs, read, written
}

func TestStepsFollowAllThatTheyConflictWith(t *testing.T) {
	const steps = 300
	random := rand.New(rand.NewPCG(1, 1))
	for _, rarity := range []int{3, 1000} {
		var o overlap
		var follows [steps][steps]bool
		var read, written [steps]uint64
		var open [steps]bool
		for i := range steps {
			var needs []need
			needs, read[i], written[i] = randomNeeds(random)
			open[i] = random.IntN(rarity) > 0
			after := o.place(i, needs, open[i])
			if slices.ContainsFunc(after, func(j int) bool { return !open[j] }) {
				t.Fatalf("step %d names %v, not all of them launches", i, after)
			}
			if after == nil && i > 0 {
				after = []int{i - 1}
			}
			for _, j := range after {
				for k := range j + 1 {
					follows[i][k] = follows[i][k] || follows[j][k] || k == j
				}
			}
			for j := range i {
				if !follows[i][j] && (!open[i] || !open[j] || written[i]&(read[j]|written[j])|read[i]&written[j] != 0) {
					t.Fatalf("step %d does not follow %d", i, j)
				}
			}
		}
	}
}

func TestOnlyLaunchesThatKeepToTheirBuffersOverlap(t *testing.T) {
	const source = `package k
import "github.com/kiln/kiln/gpu"
func Copy(t gpu.Thread, to, from []int32) { to[0] = from[0] }
func Show(t gpu.Thread, _, from []int32) { gpu.Printf("%d", from[0]) }`
	ok := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	compiler, err := NewCompiler(CompilerConfig{CacheDir: "off"})
	ok(err)
	dev, err := Open(Named("interp"), WithCompiler(compiler))
	ok(err)
	defer dev.Close()
	var x [4]*Buffer[int32]
	for i := range x {
		x[i], err = Alloc[int32](dev, 1)
		ok(err)
	}
	module, err := dev.Compile(t.Context(), Text("k.go", source))
	ok(err)
	var got, want [][]int
	g, err := Record(dev, func(s *Stream) error {
		launch := func(name string, to, from any, after ...int) {
			k, err := module.Kernel(name)
			ok(err)
			ok(k.Launch(For(1).On(s), to, from))
			want = append(want, after)
		}
		launch("Copy", x[1], x[0])
		launch("Copy", x[2], x[1])
		launch("Copy", x[3], x[1], 0)
		launch("Copy", x[0], Span{Start: x[0].Pointer(), Len: 1}, 2, 1)
		launch("Copy", x[1], x[0])
		launch("Copy", x[2], x[0])
		launch("Copy", x[3], x[0], 4)
		launch("Show", nil, x[0], 6, 5)
		return nil
	})
	ok(err)
	for _, s := range g.steps {
		got = append(got, s.After)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the steps come after %v, want %v", got, want)
	}
}
