package nccl

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/gpu"
)

// exercise is one rank's part in every operation.
func exercise(t *testing.T, c *Comm) {
	reductions[int8](t, c)
	reductions[uint8](t, c)
	reductions[int32](t, c)
	reductions[uint32](t, c)
	reductions[int](t, c)
	reductions[uint64](t, c)
	reductions[float32](t, c)
	reductions[float64](t, c)
	ranks := float32(c.Size())
	sums(t, c, complex(1, float32(-2)), complex(ranks, -2*ranks))
	if onGPU {
		sums(t, c, gpu.ToFloat16(1.5), gpu.ToFloat16(1.5*ranks))
		sums(t, c, gpu.ToBFloat16(1.5), gpu.ToBFloat16(1.5*ranks))
	}
	if onGPU && c.Device().Info().Capability == "9.0" {
		sums(t, c, gpu.ToFloat8E4M3(1.0), gpu.ToFloat8E4M3(ranks))
		sums(t, c, gpu.ToFloat8E5M2(1.0), gpu.ToFloat8E5M2(ranks))
	}
	moves(t, c)
	halo(t, c)
	is(t, c.Wait(t.Context()), nil)
}

func reductions[T int8 | uint8 | int32 | uint32 | int | uint64 | float32 | float64](t *testing.T, c *Comm) {
	const n = 5
	ctx, mine := t.Context(), n*c.Rank()
	// Some are negative, or else past the signed type's range.
	value := func(rank, i int) T { return T((3*rank+i)%5) - 2 }
	values := tabulate(n*c.Size(), func(i int) T { return value(c.Rank(), i) })
	for op, combine := range []func(a, b T) T{
		Sum: func(a, b T) T { return a + b }, Product: func(a, b T) T { return a * b },
		Max: func(a, b T) T { return max(a, b) }, Min: func(a, b T) T { return min(a, b) },
	} {
		want := tabulate(len(values), func(i int) T {
			x := value(0, i)
			for rank := 1; rank < c.Size(); rank++ {
				x = combine(x, value(rank, i))
			}
			return x
		})
		src, all, part, inPlace := upload(c, values...), zeros[T](c, len(values)), zeros[T](c, n), upload(c, values...)
		own := must(inPlace.Slice(mine, mine+n))
		ok(AllReduce(ctx, c, all, src, Op(op)))
		ok(ReduceScatter(ctx, c, part, src, Op(op)))
		ok(AllReduce(ctx, c, src, src, Op(op)))
		ok(ReduceScatter(ctx, c, own, inPlace, Op(op)))
		holds(t, all, want...)
		holds(t, src, want...)
		holds(t, part, want[mine:mine+n]...)
		holds(t, own, want[mine:mine+n]...)
	}
	x := upload(c, T(2*c.Rank()*c.Size()))
	ok(AllReduce(ctx, c, x, x, Average))
	if c.Size() <= 4 { // Beyond that, bytes overflow.
		holds(t, x, T((c.Size()-1)*c.Size()))
	}
}

func sums[T Number](t *testing.T, c *Comm, each, want T) {
	x := zeros[T](c, 3)
	ok(AllReduce(t.Context(), c, x, upload(c, each, each, each), Sum))
	holds(t, x, want, want, want)
}

func moves(t *testing.T, c *Comm) {
	type odd [3]int16
	ctx, root := t.Context(), c.Size()-1
	of := func(rank int) odd { return odd{int16(rank), 7, int16(-rank)} }
	src, all, inPlace, one := upload(c, of(c.Rank())), zeros[odd](c, c.Size()), zeros[odd](c, c.Size()), zeros[odd](c, 1)
	own := must(inPlace.Slice(c.Rank(), c.Rank()+1))
	ok(kiln.Copy(own, src))
	ok(AllGather(ctx, c, all, src))
	ok(AllGather(ctx, c, inPlace, own))
	ok(AllGather(ctx, c, zeros[odd](c, 0), zeros[odd](c, 0)))
	if c.Rank() == root {
		ok(Broadcast(ctx, c, one, src, root))
	} else {
		ok(Broadcast(ctx, c, one, nil, root))
	}
	ok(Broadcast(ctx, c, src, src, 0))
	holds(t, all, tabulate(c.Size(), of)...)
	holds(t, inPlace, tabulate(c.Size(), of)...)
	holds(t, one, of(root))
	holds(t, src, of(0))
}

// halo passes values round a ring. Only the data orders the streams of the fills, the exchange and the copies.
func halo(t *testing.T, c *Comm) {
	const steps = 20
	next, last := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	cells, log := zeros[int](c, 2), zeros[int](c, steps)
	edge, ghost := must(cells.Slice(0, 1)), must(cells.Slice(1, 2))
	filler, exchanger := must(c.Device().NewStream()), must(c.Device().NewStream())
	for step := range steps {
		ok(edge.On(filler).Fill(100*c.Rank() + step))
		ok(Group(t.Context(), func(ctx context.Context) error {
			var elsewhere sync.WaitGroup
			elsewhere.Go(func() { ok(Receive(ctx, c, ghost.On(exchanger), last)) })
			elsewhere.Wait()
			return Group(ctx, func(ctx context.Context) error { return Send(ctx, c, edge.On(exchanger), next) })
		}))
		ok(kiln.Copy(must(log.Slice(step, step+1)), ghost))
	}
	holds(t, log, tabulate(steps, func(step int) int { return 100*last + step })...)
}

func TestRanksOfGoroutines(t *testing.T) {
	var ranks sync.WaitGroup
	for _, c := range world(t, 1) {
		ranks.Go(func() { exercise(t, c) })
	}
	ranks.Wait()
}

func TestThreeRanksThatMeetThroughFiles(t *testing.T) {
	needFake(t)
	names, path := gpus(t), t.TempDir()+"/id"
	var ranks sync.WaitGroup
	for rank := range 3 {
		dev := device(t, names[rank%2])
		ranks.Go(func() {
			c := must(New(t.Context(), dev, must(ShareID(t.Context(), path, rank, 3)), rank, 3))
			exercise(t, c)
			is(t, c.Close(), nil)
		})
	}
	ranks.Wait()
}

func TestRanksOfOneGoroutine(t *testing.T) {
	comms := world(t, 1)
	n := len(comms)
	x := tabulate(n, func(i int) *kiln.Buffer[int32] { return upload(comms[i], int32(i+1)) })
	sum := tabulate(n, func(i int) *kiln.Buffer[int32] {
		return zeros[int32](comms[i], 1).On(must(comms[i].Device().NewStream()))
	})
	ok(Group(t.Context(), func(ctx context.Context) (err error) {
		for i, c := range slices.Backward(comms) {
			err = errors.Join(err, AllReduce(ctx, c, sum[i], x[i], Sum))
		}
		return err
	}))
	for i := range comms {
		ok(x[i].Fill(0))
		ok(x[i].Close())
		holds(t, sum[i], int32(n*(n+1)/2))
	}
}

// The first rank's work cannot end until the second has queued its own.
func TestAnOperationHoldsItsBuffers(t *testing.T) {
	needFake(t)
	comms := world(t, 2)
	a, b, ctx := comms[0], comms[1], t.Context()
	src, dst, theirs := upload[int32](a, 1), zeros[int32](a, 1).On(must(a.Device().NewStream())), upload[int32](b, 2)
	ok(AllReduce(ctx, a, dst, src, Sum))
	holds(t, src, 1)
	ok(src.Fill(9))
	is(t, src.Read(brief(t), make([]int32, 1)), context.DeadlineExceeded)
	ok(AllReduce(ctx, b, theirs, theirs, Sum))
	holds(t, dst.On(a.Device()), 3)
	holds(t, theirs, 3) // The test's context would abort it, were it still queued at the end.
}

func TestRefusals(t *testing.T) {
	c, ctx := world(t, 1)[0], t.Context()
	x, y, z, closed := zeros[int32](c, 4), zeros[int32](c, 3), zeros[complex64](c, 1), zeros[int32](c, 4)
	ok(closed.Close())
	foreign := must(kiln.Alloc[int32](device(t, "interp"), 4))
	var late context.Context
	for words, err := range map[string]error{
		"source has 3 elements, so the destination needs 3, and has 4": AllReduce(ctx, c, x, y, Sum),
		"all-gather: the source has 4":                                 AllGather(ctx, c, y, x),
		"reduce-scatter: the destination has 4":                        ReduceScatter(ctx, c, x, y, Sum),
		"overlap; in place, the source is [0:3]":                       AllReduce(ctx, c, must(x.Slice(0, 3)), must(x.Slice(1, 4)), Sum),
		"no Op 9":                                                      AllReduce(ctx, c, x, x, 9),
		"only Sum and Average":                                         AllReduce(ctx, c, z, z, Max),
		"the root is -1":                                               Broadcast(ctx, c, x, x, -1),
		"broadcast: a buffer is nil":                                   Broadcast(ctx, c, x, nil, 0),
		"the peer is 99":                                               Send(ctx, c, x, 99),
		"receive: a buffer is nil":                                     Receive[int](ctx, c, nil, 0),
		"not made by Kiln":                                             Broadcast(ctx, c, new(kiln.Buffer[int]), new(kiln.Buffer[int]), 0),
		"communicator is nil":                                          AllGather(ctx, nil, x, x),
		"buffer is closed":                                             AllReduce(ctx, c, x, closed, Sum),
		"another Device":                                               AllReduce(ctx, c, x, foreign, Sum),
		"stream is of another device":                                  AllReduce(ctx, c, x.On(foreign.Device()), x, Sum),
		"[16] bytes and receives []":                                   Send(ctx, c, x, 0),
		"[16] bytes and receives [12]": Group(ctx, func(ctx context.Context) error {
			return errors.Join(Send(ctx, c, x, 0), Receive(ctx, c, y, 0))
		}),
		"the peer is -2": Group(ctx, func(ctx context.Context) error {
			late, _ = ctx, Send(ctx, c, x, -2)
			return AllReduce(ctx, c, x, x, Sum)
		}),
		"cannot be recorded":   second(kiln.Record(c.Device(), func(s *kiln.Stream) error { return AllReduce(ctx, c, x.On(s), x, Sum) })),
		"needs an NVIDIA GPU":  second(New(ctx, foreign.Device(), ID{1}, 0, 1)),
		"the id is zero":       second(New(ctx, c.Device(), ID{}, 0, 1)),
		"ranks are 0 to 1":     second(New(ctx, c.Device(), ID{1}, 2, 2)),
		"cannot have 0 ranks":  second(NewAll(ctx)),
		"given twice":          second(NewAll(ctx, c.Device(), c.Device())),
		"join: the device is ": second(NewAll(ctx, c.Device(), nil)),
	} {
		says(t, err, words)
	}
	says(t, Send(late, c, x, 0), "group that has ended")
	is(t, c.Wait(brief(t)), nil)
}
