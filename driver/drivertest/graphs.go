package drivertest

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

var graphCases = []testCase{
	{"Replay", replayed, inEach},
	{"Variables", graphVariables, inEach},
	{"Bind", bound, inEach},
	{"BindCopies", boundCopies, inAny},
	{"BindRefusals", bindRefusals, inAny},
	{"Memory", graphMemory, inAny},
	{"BindMemory", boundMemory, inAny},
	{"Empty", graphEmpty, inAny},
	{"KeepsAlive", graphKeepsAlive, inAny},
	{"Collected", graphCollected, inAny},
	{"Order", graphOrder, inAny},
	{"Branches", graphBranches, inGo},
	{"Refusals", graphRefusals, inAny},
	{"Do", graphDo, inCUDA},
	{"BesideOthers", recordedBesideOthers, inAny},
	{"Together", graphTogether, inCUDA},
	{"Checks", graphChecks, inGo},
	{"Recovers", graphRecovers, inGo},
	{"Printf", graphPrintf, inGo},
}

func (t *trial) record(f func(s *kiln.Stream) error) *kiln.Graph {
	t.Helper()
	return must(kiln.Record(t.dev, f))(t)
}

func part[T any](t *trial, b *kiln.Buffer[T], start, end int) *kiln.Buffer[T] {
	t.Helper()
	return must(b.Slice(start, end))(t)
}

func replayed(t *trial) {
	type triple [3]int32
	add, x, y, wide := t.kernel("basic", "add"), upload[int32](t, 1, 2, 3), zeros[int32](t, 3), zeros[triple](t, 9000)
	in, out := must(kiln.AllocPinned[int32](t.dev, 1))(t), must(kiln.AllocPinned[int32](t.dev, 3))(t)
	values := []int32{40}
	g := t.record(func(s *kiln.Stream) error {
		return errors.Join(
			add.Launch(kiln.For(3).On(s), x, 10, 3),
			add.Launch(kiln.For(0).On(s), x, 1000, 3),
			y.On(s).Fill(7),
			part(t, y, 0, 1).On(s).Write(t.Context(), values),
			kiln.Copy(part(t, y, 1, 2).On(s), in),
			kiln.Copy(part(t, x, 1, 3).On(s), part(t, x, 0, 2)),
			kiln.Copy(out, x.On(s)),
			wide.On(s).Fill(triple{1, 2, 3}),
		)
	})
	values[0] = -1
	holds(t, x, 1, 2, 3)
	holds(t, y, 0, 0, 0)
	for round, want := range [][]int32{{11, 11, 12}, {21, 21, 21}} {
		in.Values()[0] = int32(50 + round)
		check(t, errors.Join(wide.Fill(triple{}), g.Replay(t.dev), out.Wait(t.Context()), in.Wait(t.Context())))
		equal(t, out.Values(), want)
		holds(t, y, 40, int32(50+round), 7)
		holds(t, wide, tabulate(9000, func(int) triple { return triple{1, 2, 3} })...)
	}
	check(t, t.record(func(*kiln.Stream) error { return nil }).Replay(t.dev))
}

// The replays are queued behind a slow kernel, so each must have taken its value along.
func graphVariables(t *trial) {
	add, late, x := t.kernel("basic", "add"), t.kernel("basic", "copy_late"), zeros[int32](t, 3)
	amount, n := kiln.NewVar(1), kiln.NewVar(int32(3))
	check(t, add.Launch(kiln.For(3), x, amount, n))
	g := t.record(func(s *kiln.Stream) error {
		return errors.Join(add.Launch(kiln.For(3).On(s), x, amount, n), add.Launch(kiln.For(3).On(s), x, amount, 1))
	})
	check(t, late.Launch(one, nil, nil, 0, moment))
	for i := range 3 {
		amount.Set(10 * amount.Get())
		n.Set(int32(3 - i))
		check(t, g.Replay(t.dev))
	}
	holds(t, x, 2221, 111, 11)

	amount.Set(1 << 40)
	t.refused(g.Replay(t.dev), "1099511627776", "does not fit")
	t.refused(g.Replay(t.dev), "does not fit")
	amount.Set(-1)
	check(t, g.Replay(t.dev))
	holds(t, x, 2219, 111, 11)

	t.refused(add.Launch(one, kiln.NewVar(x), 1, 1), "parameter 0", "Bind")
	unmade := new(kiln.Var[int])
	unmade.Set(unmade.Get() + 1)
	t.refused(add.Launch(one, x, unmade, 1), "parameter 1", "NewVar")
}

func bound(t *trial) {
	saxpy := t.kernel("basic", "saxpy")
	x, y, other := upload(t, count[float32](0, 12)...), zeros[float32](t, 4), zeros[float32](t, 4)
	first := part(t, x, 0, 4)
	g := t.record(func(s *kiln.Stream) error {
		return errors.Join(
			saxpy.Launch(kiln.For(4).On(s), 1, first, y, 4),
			saxpy.Launch(kiln.For(2).On(s), 100, part(t, x, 2, 4), part(t, y, 0, 2), 2),
		)
	})
	for _, start := range []int{1, 8, 0} {
		check(t, errors.Join(g.Bind(first, part(t, x, start, start+4)), g.Replay(t.dev)))
	}
	holds(t, y, 9+1500, 12+1800, 15, 18)

	// The two change places, and the graph holds the new one.
	check(t, errors.Join(g.Bind(y, other), g.Bind(first, y), y.Close(), g.Replay(t.dev)))
	holds(t, other, 1509+1500, 1812+1800, 15, 18)
	used := must(t.dev.Memory())(t).Used
	third := zeros[float32](t, 4)
	check(t, errors.Join(g.Bind(y, third), other.Close()))
	if after := must(t.dev.Memory())(t).Used; after != used {
		t.Errorf("%d bytes are in use, and %d were before a buffer took the place of another", after, used)
	}
}

func boundCopies(t *trial) {
	add, x, frames := t.kernel("basic", "add"), zeros[int32](t, 2), zeros[int32](t, 12)
	frame, host := part(t, frames, 0, 3), must(kiln.AllocPinned[int32](t.dev, 8))(t)
	slot := must(host.Slice(0, 2))(t)
	g := t.record(func(s *kiln.Stream) error {
		return errors.Join(add.Launch(kiln.For(2).On(s), x, 1, 2), frame.On(s).Fill(-1), kiln.Copy(part(t, frame, 0, 2).On(s), x), kiln.Copy(slot, x.On(s)))
	})
	check(t, g.Replay(t.dev))
	for i := 1; i < 4; i++ {
		check(t, errors.Join(g.Bind(frame, part(t, frames, 3*i, 3*i+3)), g.Bind(slot, must(host.Slice(2*i, 2*i+2))(t)), g.Replay(t.dev)))
	}
	holds(t, frames, 1, 1, -1, 2, 2, -1, 3, 3, -1, 4, 4, -1)
	check(t, host.Wait(t.Context()))
	equal(t, host.Values(), []int32{1, 1, 2, 2, 3, 3, 4, 4})
}

func bindRefusals(t *trial) {
	sums, x, out := t.kernel("basic", "sum_quads"), upload(t, count[float32](0, 16)...), zeros[float32](t, 8)
	quads := func(start int) *kiln.Buffer[[4]float32] {
		return must(kiln.Reinterpret[[4]float32](part(t, x, start, start+8)))(t)
	}
	in, to := quads(0), part(t, out, 0, 2)
	g := t.record(func(s *kiln.Stream) error { return sums.Launch(kiln.For(2).On(s), in, to, 2) })
	gone := zeros[float32](t, 2)
	check(t, gone.Close())
	t.refused(g.Bind(to, out), "32 bytes", "8")
	t.refused(g.Bind(to, zeros[int32](t, 2)), "int32", "float32")
	t.refused(g.Bind(part(t, out, 2, 4), to), "did not use")
	t.refused(g.Bind(part(t, out, 1, 3), to), "only some")
	t.refused(g.Bind(to, nil), "nil")
	t.refused(g.Bind(to, must(kiln.Alloc[float32](t.open(), 2))(t)), "another Device")
	t.is(g.Bind(to, gone), kiln.ErrClosed)

	check(t, g.Bind(to, part(t, x, 7, 9)))
	t.refused(g.Bind(out, zeros[float32](t, 8)), "another that has been bound")
	t.refused(g.Replay(t.dev), "overlaps")
	check(t, errors.Join(g.Bind(in, quads(8)), g.Bind(to, part(t, x, 0, 2)), g.Replay(t.dev)))
	holds(t, part(t, x, 0, 3), 38, 54, 2)
}

func graphMemory(t *trial) {
	const n = 1000
	add := t.kernel("basic", "add")
	before := must(t.dev.Memory())(t).Used
	var result *kiln.Buffer[int32]
	g := t.record(func(s *kiln.Stream) error {
		result = must(kiln.Alloc[int32](s, n))(t)
		for range 20 {
			next := must(kiln.AllocUninitialized[int32](s, n))(t)
			check(t, errors.Join(kiln.Copy(next, result), add.Launch(kiln.For(n).On(s), next, 1, n), result.Close()))
			result = next
		}
		return nil
	})
	if used := must(t.dev.Memory())(t).Used - before; used != 2*4*n {
		t.Errorf("the graph holds %d bytes, and two buffers have %d", used, 2*4*n)
	}
	holds(t, result, make([]int32, n)...)
	for range 2 {
		check(t, g.Replay(t.stream()))
		holds(t, result, tabulate(n, func(int) int32 { return 20 })...)
	}
	check(t, errors.Join(g.Close(), g.Close(), result.Fill(3)))
	t.is(g.Replay(t.dev), kiln.ErrClosed)
	holds(t, part(t, result, 0, 1), 3)
	check(t, result.Close())
	if used := must(t.dev.Memory())(t).Used; used != before {
		t.Errorf("%d bytes are in use, and %d were", used, before)
	}
}

// The result has the memory of an earlier allocation, whose steps must move with it.
func boundMemory(t *trial) {
	add, x := t.kernel("basic", "add"), upload[int32](t, 1, 2)
	var y *kiln.Buffer[int32]
	g := t.record(func(s *kiln.Stream) error {
		earlier := must(kiln.Alloc[int32](s, 2))(t)
		check(t, errors.Join(add.Launch(one.On(s), part(t, earlier, 1, 2), 7, 1), earlier.Close()))
		y = must(kiln.AllocUninitialized[int32](s, 2))(t)
		return errors.Join(kiln.Copy(y, x), add.Launch(kiln.For(2).On(s), y, 10, 2))
	})
	check(t, errors.Join(g.Replay(t.dev), g.Bind(x, y), g.Bind(y, x), g.Replay(t.dev)))
	holds(t, x, 21, 22)
	holds(t, y, 11, 12)
}

func graphEmpty(t *trial) {
	add, outer := t.kernel("basic", "add"), zeros[int32](t, 0)
	g := t.record(func(s *kiln.Stream) error {
		inner := must(kiln.Upload[int32](s, nil))(t)
		return errors.Join(add.Launch(one.On(s), inner, 1, 0), add.Launch(one.On(s), outer, 1, 0), inner.Close())
	})
	check(t, errors.Join(outer.Close(), g.Replay(t.dev), t.dev.Wait(t.Context())))
}

func graphKeepsAlive(t *trial) {
	module, out := t.module("basic"), zeros[int32](t, 4)
	closed := upload[int32](t, 1, 2)
	g := t.record(func(s *kiln.Stream) error {
		late := must(module.Kernel(t.spell("copy_late")))(t)
		check(t, late.Launch(one.On(s), part(t, out, 0, 2), closed, 2, moment))
		check(t, late.Launch(one.On(s), part(t, out, 2, 4), upload[int32](t, 3, 4), 2, 0))
		runtime.GC()
		return errors.Join(closed.Close(), t.dev.Trim(t.Context()))
	})
	check(t, module.Close())
	t.is(closed.Fill(0), kiln.ErrClosed)
	for range 2 {
		runtime.GC()
		check(t, errors.Join(t.dev.Trim(t.Context()), out.Fill(0)))
		upload[int32](t, -1, -1)
		check(t, g.Replay(t.stream()))
	}
	// Nor is the memory used again while a replay is queued.
	check(t, g.Close())
	for range 4 {
		upload[int32](t, -1, -1)
	}
	holds(t, out, 1, 2, 3, 4)

	// Memory that is not Kiln's cannot be kept.
	adopted := must(kiln.Adopt[int32](t.dev, out.Pointer(), 4))(t)
	g = t.record(func(s *kiln.Stream) error { return adopted.On(s).Fill(0) })
	check(t, adopted.Close())
	t.is(g.Replay(t.dev), kiln.ErrClosed)
	holds(t, out, 1, 2, 3, 4)
}

func graphCollected(t *trial) {
	const size = 1 << 20
	dev := t.open(kiln.WithMemoryLimit(3 * size))
	for range 10 {
		x := must(kiln.Alloc[byte](dev, size))(t)
		g := must(kiln.Record(dev, func(s *kiln.Stream) error {
			return errors.Join(x.On(s).Fill(1), errorOf(kiln.Alloc[byte](s, size)))
		}))(t)
		check(t, g.Replay(dev))
	}
	failure := errors.New("no")
	for range 10 {
		t.is(errorOf(kiln.Record(dev, func(s *kiln.Stream) error {
			return errors.Join(must(kiln.Alloc[byte](s, 2*size))(t).Close(), failure)
		})), failure)
	}
}

func graphOrder(t *trial) {
	late := t.kernel("basic", "copy_late")
	a, b, c, d := upload[int32](t, 5), zeros[int32](t, 1), zeros[int32](t, 1), zeros[int32](t, 1)
	g := t.record(func(s *kiln.Stream) error { return late.Launch(one.On(s), c, b, 1, moment) })
	check(t, errors.Join(
		late.Launch(one.On(t.stream()), b, a, 1, 2*moment),
		g.Replay(t.stream()),
		b.On(t.stream()).Fill(9),
		kiln.Copy(d.On(t.stream()), c),
	))
	holds(t, d, 5)

	add, x := t.kernel("basic", "add"), zeros[int32](t, 64)
	g = t.record(func(s *kiln.Stream) error { return add.Launch(kiln.For(64).On(s), x, 1, 64) })
	var group errgroup.Group
	for range 4 {
		s := t.stream(kiln.Unordered())
		group.Go(func() (err error) {
			for range 25 {
				err = errors.Join(err, g.Replay(s))
			}
			return err
		})
	}
	check(t, errors.Join(group.Wait(), t.dev.Wait(t.Context())))
	holds(t, x, tabulate(64, func(int) int32 { return 100 })...)
}

// Launches of different lengths go between a few cells at random, with a copy now and then.
func graphBranches(t *trial) {
	const cells, steps = 12, 150
	add, late, random := t.kernel("basic", "add"), t.kernel("basic", "copy_late"), rand.New(rand.NewPCG(1, 1))
	x, want := upload(t, count[int32](0, cells)...), count[int32](0, cells)
	var effects []func()
	g := t.record(func(s *kiln.Stream) error {
		for i := range int32(steps) {
			a, b := random.IntN(cells), random.IntN(cells)
			to, from, effect := part(t, x, a, a+1), part(t, x, b, b+1), func() { want[a] = want[b] }
			switch {
			case i%100 == 99:
				check(t, kiln.Copy(to.On(s), from))
			case i%3 == 0:
				check(t, late.Launch(one.On(s), to, from, 1, random.IntN(20_000)))
			default:
				check(t, add.Launch(one.On(s), to, i, 1))
				effect = func() { want[a] += i }
			}
			effects = append(effects, effect)
		}
		return nil
	})
	for range 3 {
		check(t, g.Replay(t.dev))
		for _, effect := range effects {
			effect()
		}
		holds(t, x, want...)
	}
}

func graphRefusals(t *trial) {
	x, event := zeros[int32](t, 1), must(t.dev.Stream().Record())(t)
	empty := t.record(func(*kiln.Stream) error { return nil })
	var kept *kiln.Stream
	g := t.record(func(s *kiln.Stream) error {
		for _, err := range []error{s.Wait(t.Context()), errorOf(s.Record()), s.After(event), errorOf(x.On(s).Download())} {
			t.refused(err, "being recorded")
		}
		t.refused(empty.Replay(s), "cannot be recorded")
		t.refused(kiln.Copy(x.On(s), must(kiln.Alloc[int32](t.open(), 1))(t)), "cannot be recorded")
		kept = s
		return errors.Join(s.Close(), x.On(s).Fill(4))
	})
	t.is(t.kernel("basic", "nothing").Launch(one.On(kept)), kiln.ErrClosed)
	t.is(errorOf(kiln.Alloc[int32](kept, 1)), kiln.ErrClosed)
	t.refused(g.Replay(t.open()), "another device")
	t.refused(g.Replay(nil), "nil")
	t.refused(new(kiln.Graph).Replay(t.dev), "Record")
	t.refused(errorOf(kiln.Record(t.dev, nil)), "nil")
	check(t, g.Replay(t.dev))
	holds(t, x, 4)
}

// Another library is stood in for by a second Device, which adopts the stream.
func graphDo(t *trial) {
	t.needLikeCUDA()
	other := t.open()
	add, x := must(must(other.Compile(t.Context(), t.source("basic")))(t).Kernel(t.spell("add")))(t), zeros[int32](t, 2)
	var guests []*kiln.Stream
	g := t.record(func(s *kiln.Stream) error {
		return errors.Join(x.On(s).Fill(1), s.Do(func(handle uintptr) error {
			guest, err := other.AdoptStream(handle)
			if guests = append(guests, guest); err != nil {
				return err
			}
			return add.Launch(kiln.For(2).On(guest), x.Pointer(), 5, 2)
		}, x))
	})
	t.refused(g.Bind(x, zeros[int32](t, 2)), "Stream.Do")
	for range 2 {
		check(t, g.Replay(t.dev))
		holds(t, x, 6, 6)
	}
	for _, guest := range guests {
		check(t, guest.Close())
	}
	check(t, g.Close())

	failure := errors.New("the library failed")
	t.is(t.record(func(s *kiln.Stream) error { return s.Do(func(uintptr) error { return failure }) }).Replay(t.dev), failure)
	t.works()
}

// Others allocate, pin, load, wait and trim, as graphs are recorded, made and closed.
func recordedBesideOthers(t *trial) {
	add := t.kernel("basic", "add")
	var group errgroup.Group
	until := time.Now().Add(300 * time.Millisecond)
	repeat := func(f func() error) {
		group.Go(func() error {
			for round := 0; round < 3 || time.Now().Before(until); round++ {
				if err := f(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	counted := func(steps int32, queue func(x *kiln.Buffer[int32]) error) error {
		x, err := kiln.Alloc[int32](t.dev, 1)
		if err != nil {
			return err
		}
		var got [1]int32
		if err = errors.Join(queue(x), x.Read(t.Context(), got[:]), x.Close()); err == nil && got[0] != steps {
			t.Errorf("%d steps counted to %d", steps, got[0])
		}
		return err
	}
	for range 2 {
		repeat(func() error {
			return counted(50, func(x *kiln.Buffer[int32]) error {
				g, err := kiln.Record(t.dev, func(s *kiln.Stream) (err error) {
					for range 50 {
						err = errors.Join(err, add.Launch(one.On(s), x, 1, 1))
					}
					return err
				})
				return errors.Join(err, g.Replay(t.dev), g.Close())
			})
		})
	}
	repeat(func() error {
		return counted(1, func(x *kiln.Buffer[int32]) error { return add.Launch(one, x, 1, 1) })
	})
	repeat(func() error {
		pinned, err := kiln.AllocPinned[byte](t.dev, 1<<16)
		return errors.Join(err, pinned.Close(), t.dev.Trim(t.Context()), t.dev.Check(t.Context()))
	})
	if t.language == driver.CUDA {
		repeat(func() error {
			module, err := t.dev.Compile(t.Context(), t.source("variables"), kiln.Instantiate("weigh<1>"))
			if err != nil {
				return err
			}
			return module.Close()
		})
	}
	check(t, group.Wait())
}

func graphTogether(t *trial) {
	if !t.info.Cooperative {
		t.Skip("the device has no cooperative launches")
	}
	held, rounds := upload[uint32](t, 0, 1, 2, 3), kiln.NewVar(1)
	g := t.record(func(s *kiln.Stream) error {
		return t.kernel("together", "pass_round").Launch(kiln.Grid(4).Block(32).Shared(t.info.SharedMemory/3).Cooperative().On(s), held, rounds)
	})
	check(t, g.Replay(t.dev))
	rounds.Set(2)
	check(t, g.Replay(t.dev))
	holds(t, held, 3, 0, 1, 2)

	t.needClusters()
	sums, other := zeros[uint32](t, 8), zeros[uint32](t, 8)
	g = t.record(func(s *kiln.Stream) error {
		return t.kernel("together", "any_cluster").Launch(kiln.Grid(8).Block(32).Cluster(4).On(s), sums)
	})
	check(t, errors.Join(g.Replay(t.dev), g.Bind(sums, other), g.Replay(t.dev)))
	holds(t, sums, clusterSums([3]int{8, 1, 1}, [3]int{4, 1, 1})...)
	holds(t, other, clusterSums([3]int{8, 1, 1}, [3]int{4, 1, 1})...)
}

func graphChecks(t *trial) {
	scatter, divide := t.kernel("checks", "Scatter"), t.kernel("checks", "Divide")
	out, at, x, unrelated := zeros[int32](t, 4), upload[int32](t, 2), upload[int32](t, 10), upload[int32](t, 5)
	g := t.record(func(s *kiln.Stream) error {
		return errors.Join(divide.Launch(one.On(s), x), scatter.Launch(one.On(s), out, at))
	})
	for _, s := range []*kiln.Stream{t.dev.Stream(), t.dev.Stream(), t.stream()} {
		check(t, errors.Join(at.Fill(2), g.Replay(s), s.Wait(t.Context())))
		holds(t, out, 0, 0, 1, 0)

		before := must(s.Record())(t)
		check(t, errors.Join(at.Fill(4), g.Replay(s), g.Replay(s), divide.Launch(one.On(s), unrelated), t.dev.Trim(t.Context())))
		check(t, errors.Join(before.Wait(t.Context()), errorOf(unrelated.Download())))
		if failure := t.failedAt(s.Wait(t.Context()), "bounds"); failure.Kernel != "Scatter" || !strings.Contains(failure.Message, "4") {
			t.Errorf("the failure is %+v", failure)
		}
		t.failedAt(errorOf(out.Download()), "bounds")
		t.failedAt(errorOf(x.Download()), "bounds")
		check(t, s.Wait(t.Context()))
	}
	check(t, errors.Join(at.Fill(-1), g.Replay(t.dev), g.Close()))
	t.failedAt(t.dev.Wait(t.Context()), "bounds")
	t.works()
}

// Nobody can download or overwrite the graph's own memory, so that must not keep a failure.
func graphRecovers(t *trial) {
	scatter, out, at := t.kernel("checks", "Scatter"), zeros[int32](t, 4), upload[int32](t, 4)
	g := t.record(func(s *kiln.Stream) error {
		own := part(t, must(kiln.Alloc[int32](s, 5))(t), 0, 4)
		check(t, t.kernel("basic", "add").Launch(kiln.For(4).On(s), own, 5, 4))
		return errors.Join(scatter.Launch(one.On(s), own, at), kiln.Copy(out.On(s), own), own.Close())
	})
	check(t, g.Replay(t.dev))
	t.failedAt(t.dev.Wait(t.Context()), "bounds")
	t.failedAt(errorOf(out.Download()), "bounds")
	check(t, errors.Join(at.Fill(1), g.Replay(t.dev)))
	holds(t, out, 5, 1, 5, 5)
}

func graphPrintf(t *trial) {
	var printed strings.Builder
	t.dev = t.open(kiln.WithOutput(&printed))
	show, i := t.kernel("checks", "Show"), kiln.NewVar(0)
	g := t.record(func(s *kiln.Stream) error { return show.Launch(one.On(s), true, i, 0, 0, 0) })
	for n, s := range []*kiln.Stream{t.dev.Stream(), t.dev.Stream(), t.stream()} {
		i.Set(n)
		check(t, errors.Join(g.Replay(s), s.Wait(t.Context())))
	}
	if want := "true 0 0 0 0.00 100%\ntrue 1 0 0 0.00 100%\ntrue 2 0 0 0.00 100%\n"; printed.String() != want {
		t.Errorf("the replays printed %q", printed.String())
	}
}
