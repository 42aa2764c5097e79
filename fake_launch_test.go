//go:build !race

// The race detector makes sync.Pool drop items, so that launches allocate.

package kiln_test

import (
	"cmp"
	"errors"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
)

func TestFakeLaunchDoesNotAllocate(t *testing.T) {
	r := newRig(t)
	idle, compound, s := r.kernel("rig_idle"), r.kernel("rig_compound"), r.stream()
	x, err := kiln.Alloc[float32](r.dev, 8)
	r.ok(err)
	y, err := kiln.Alloc[float32](r.dev, 8)
	r.ok(err)
	checked, ints := r.checked(), [...]*kiln.Buffer[int32]{r.ints(0), r.ints(0)}
	lazy := kiln.Lazy(kiln.Text("rig.cu", rigSource)).Kernel("rig_idle")
	type pair struct {
		N      int
		Values *kiln.Buffer[float32]
	}
	// Go boxes constants and small integers without allocating, so these are neither.
	n := 1000
	scale, halves := kiln.NewVar(0.5), [...]*kiln.Buffer[int32]{r.ints(0), r.ints(0)}
	graph, err := kiln.Record(r.dev, func(s *kiln.Stream) error {
		return errors.Join(idle.Launch(kiln.For(1).On(s), scale, x, y, n), checked.Launch(oneThread.On(s), ints[0], ints[1], 0))
	})
	r.ok(err)
	for name, launch := range map[string]func() error{
		"four arguments": func() error { return idle.Launch(kiln.For(1), float64(n), x, y, n) },
		"a full shape":   func() error { return idle.Launch(kiln.Grid(1, 2).Block(2, 1).On(s), gpu.ToFloat16(2.0), nil, y, n) },
		"two streams": func() error {
			return idle.Launch(oneThread.On([...]*kiln.Stream{s, nil}[n%2]), float32(n), x, y, n)
		},
		"two sizes of shared memory": func() error {
			if err := idle.Launch(kiln.For(1).Shared(4), n, x, y, n); err != nil {
				return err
			}
			return idle.Launch(kiln.For(1).Shared(8), n, x, y, n)
		},
		"slices and checks": func() error {
			return checked.Launch(oneThread.On([...]*kiln.Stream{s, nil}[n%2]), ints[n%2], ints[1-n%2], 0)
		},
		"cooperative clusters": func() error { return idle.Launch(kiln.Grid(2).Block(1).Cluster(2).Cooperative(), n, x, y, n) },
		"a lazy kernel":        func() error { return lazy.Launch(s, kiln.For(1), float64(n), x, y, n) },
		"a variable":           func() error { return idle.Launch(kiln.For(1), scale, x, y, n) },
		"a graph": func() error {
			scale.Set(float64(n))
			return cmp.Or(graph.Bind(ints[0], halves[n%2]), graph.Replay(s))
		},
		"structs": func() error {
			return compound.Launch(oneThread, pair{n, x}, [2]int{n, n}, x.Pointer())
		},
	} {
		allocations := testing.AllocsPerRun(200, func() {
			n++
			if err := launch(); err != nil {
				t.Fatal(err)
			}
		})
		if allocations != 0 {
			t.Errorf("a launch with %s makes %v allocations", name, allocations)
		}
	}
}
