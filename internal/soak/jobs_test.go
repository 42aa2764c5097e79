package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

type job struct {
	name   string
	run    func(*worker)
	weight int
	// compiles says that it has a new source each time.
	compiles bool
	done     atomic.Int64
}

func (s *soak) listJobs() []*job {
	jobs := []*job{
		{name: "same source", run: (*worker).sameSource, weight: 20},
		{name: "new source", run: (*worker).newSource, weight: 4, compiles: true},
		{name: "streams", run: (*worker).streams, weight: 40},
		{name: "copies", run: (*worker).copies, weight: 20},
		{name: "graph", run: (*worker).graph, weight: 20},
		{name: "failed check", run: (*worker).failedCheck, weight: 20},
		{name: "cancel", run: (*worker).cancel, weight: 20},
		{name: "close under use", run: (*worker).closeUnderUse, weight: 4},
		{name: "drop", run: (*worker).drop, weight: 2},
		{name: "run out", run: (*worker).runOut, weight: 1},
	}
	if s.fake {
		return jobs
	}
	return append(jobs,
		&job{name: "same arrays", run: (*worker).sameArrays, weight: 20},
		&job{name: "new arrays", run: (*worker).newArrays, weight: 2, compiles: true})
}

var background = context.Background()

// try checks a module's kernel, and lets the module go while that may still be queued.
func (w *worker) try(m *kiln.Module, l language, salt uint32) {
	in := w.values(w.length(10))
	x := must(kiln.Upload(w.dev, in))
	check(step(must(m.Kernel(l.step)), w.dev.Stream(), x, 3, 5))
	if l.step == "step" && w.sometimes() {
		expect(must(must(kiln.Variable[uint32](m, "launches")).Download()), 1, all[uint32](1))
	}
	w.leave(m)
	expect(must(x.Download()), len(in), func(i int) uint32 { return 3*in[i] + 5 + salt })
	w.leave(x)
}

func (w *worker) sameSource() {
	l := pick(w, w.languages)
	w.try(must(w.dev.Compile(background, l.source)), l, 0)
}

// newSource shares each source with the job before or after it, which may cancel its own call.
func (w *worker) newSource() {
	salt := (w.sources.Add(1) + 1) / 2
	l := w.languages[int(salt-1)%len(w.languages)]
	var m *kiln.Module
	compile := func(ctx context.Context) (err error) {
		m, err = w.dev.Compile(ctx, l.source, kiln.Define("Salt", salt))
		return err
	}
	if w.hurried(200*time.Millisecond, compile) {
		check(compile(background))
	}
	if w.fake {
		salt = 0
	}
	w.try(m, l, salt)
}

// streams passes a buffer among streams, with only the data to order them.
func (w *worker) streams() {
	streams := []*kiln.Stream{must(w.dev.NewStream()), must(w.dev.NewStream()), w.dev.Stream()}
	in := w.values(w.length(12))
	x := must(kiln.Upload(pick(w, streams), in))
	times, plus := uint32(1), uint32(0)
	for range w.length(4) {
		more := w.Uint32()
		check(step(pick(w, w.steps), pick(w, streams), x, 3, more))
		times, plus = 3*times, 3*plus+more
	}
	check(step(pick(w, w.steps), pick(w, streams), w.counter, 1, 1))
	w.counted.Add(1)
	y := must(kiln.AllocUninitialized[uint32](pick(w, streams), len(in)))
	check(kiln.Copy(y, x))
	check(x.On(pick(w, streams)).Fill(0))
	event := must(streams[0].Record())
	check(streams[1].After(event))
	w.leave(x, streams[0], streams[1])
	check(event.Wait(background))
	expect(must(y.Download()), len(in), func(i int) uint32 { return times*in[i] + plus })
	w.leave(y)
}

// copies takes values through pinned memory, another device and a part of a new buffer.
func (w *worker) copies() {
	s, in := must(w.dev.NewStream()), w.values(w.length(20))
	n, lent := len(in), slices.Clone(in)
	x := must(kiln.Upload(s, lent))
	clear(lent)
	pinned, y := must(kiln.AllocPinned[uint32](s, n)), must(kiln.Alloc[uint32](w.dev, n+2))
	check(kiln.Copy(pinned, x))
	check(kiln.Copy(must(y.Slice(1, n+1)), pinned))
	w.leave(x, pinned, s)
	if 4*y.Len() <= droppedSize {
		far := must(kiln.AllocUninitialized[uint32](w.roomy, n+2))
		check(kiln.Copy(far, y))
		w.leave(y)
		y = far
	}
	want := slices.Concat([]uint32{0}, in, []uint32{0})
	expect(must(y.Download()), n+2, func(i int) uint32 { return want[i] })
	w.leave(y)
}

func (w *worker) graph() {
	n, plus := w.length(10), kiln.NewVar(uint32(0))
	x, out := must(kiln.Alloc[uint32](w.dev, n)), must(kiln.Alloc[uint32](w.dev, n))
	g := must(kiln.Record(w.dev, func(s *kiln.Stream) error {
		between := must(kiln.AllocUninitialized[uint32](s, n))
		defer w.leave(between)
		return errors.Join(step(pick(w, w.steps), s, x, 3, plus), kiln.Copy(between, x), step(pick(w, w.steps), s, between, 1, 7), kiln.Copy(out.On(s), between))
	}))
	w.leave(x)
	s, to, want := must(w.dev.NewStream()), out, uint32(0)
	for range w.length(3) {
		plus.Set(w.Uint32())
		if w.IntN(4) == 0 {
			to = must(kiln.Alloc[uint32](s, n))
			check(g.Bind(out, to))
		}
		check(g.Replay(pick(w, []*kiln.Stream{s, w.dev.Stream()})))
		want = 3*want + plus.Get()
	}
	w.leave(g, s)
	expect(must(to.Download()), n, all(want+7))
	w.leave(to, out)
}

// failedCheck must get its own failure, and every other job none.
func (w *worker) failedCheck() {
	s, n := must(w.dev.NewStream()), w.length(10)
	x, at := must(kiln.Alloc[uint32](s, n)), n+w.IntN(1000)
	poke := func(s *kiln.Stream) error { return w.poke.Launch(kiln.Grid(1).Block(1).On(s), x, at) }
	if w.sometimes() {
		check(poke(s))
	} else {
		g := must(kiln.Record(w.dev, poke))
		check(g.Replay(s))
		w.leave(g)
	}
	reported := func(err error) {
		if e, ok := errors.AsType[*kiln.CheckError](err); !ok || e.Kernel != "Poke" || !strings.Contains(e.Message, fmt.Sprintf("[%d] with length %d", at, n)) {
			fail(fmt.Errorf("index %d of %d gave the error %w", at, n, err))
		}
	}
	if w.sometimes() {
		reported(s.Wait(background))
	}
	_, err := x.Download()
	reported(err)
	expect(must(x.Download()), n, all[uint32](0))
	w.leave(x, s)
}

// cancel gives up on calls. The work goes on, and the caller's slice is left alone.
func (w *worker) cancel() {
	const soon, mark = 300 * time.Microsecond, 0xdeadbeef
	s, in := must(w.dev.NewStream()), w.values(w.length(17))
	x, got := must(kiln.Alloc[uint32](s, len(in))), make([]uint32, len(in))
	if w.hurried(soon, func(ctx context.Context) error { return x.Write(ctx, in) }) {
		check(x.Write(background, in))
	}
	check(step(pick(w, w.steps), s, x, 3, 1))
	want := func(i int) uint32 { return 3*in[i] + 1 }
	w.hurried(soon, pick(w, []func(context.Context) error{s.Wait, must(s.Record()).Wait, w.dev.Check, w.roomy.Wait, w.roomy.Trim}))
	if !w.hurried(soon, func(ctx context.Context) error { return x.Read(ctx, got) }) {
		expect(got, len(in), want)
	}
	for i := range got {
		got[i] = mark
	}
	expect(must(x.Download()), len(in), want)
	expect(got, len(in), all[uint32](mark))
	w.leave(x, s)
}

// closeUnderUse closes a device, or a part of it, beside a goroutine that uses it. That gets right values, and then ErrClosed.
func (w *worker) closeUnderUse() {
	dev, l := must(w.open()), pick(w, w.languages)
	m, s := must(dev.Compile(background, l.source)), must(dev.NewStream())
	k, x := must(m.Kernel(l.step)), must(kiln.Alloc[uint32](s, w.length(10)))
	started, ended := make(chan struct{}), make(chan error)
	go func() {
		var err error
		defer func() { ended <- err }()
		defer recoverFailure(&err)
		close(started)
		for count := uint32(1); ; count++ {
			check(step(k, s, x, 1, 1))
			expect(must(x.Download()), x.Len(), all(count))
		}
	}()
	<-started
	shutdown := func() error { w.hurried(time.Millisecond, dev.Shutdown); return nil }
	check(pick(w, []func() error{dev.Close, shutdown, m.Close, s.Close, x.Close})())
	if err := <-ended; !errors.Is(err, kiln.ErrClosed) {
		check(err)
	}
	check(dev.Close())
}

const (
	// droppedSize is the most that a worker has in use on the device roomy.
	droppedSize = 16 << 10
	tightLimit  = 1 << 20
)

// drop goes through a quarter of the limit, and closes nothing. No allocation may fail.
func (w *worker) drop() {
	for i := range crowd / 2 {
		x := must(kiln.Alloc[uint32](w.roomy, droppedSize/4))
		check(x.Fill(uint32(i)))
		expect(must(must(x.Slice(0, 8)).Download()), 8, all(uint32(i)))
	}
}

// runOut allocates until that is refused, which must harm nothing that it has.
func (w *worker) runOut() {
	var held []*kiln.Buffer[uint32]
	for total := 0; ; {
		x, err := kiln.Alloc[uint32](w.tight, 1+w.IntN(tightLimit/16))
		if errors.Is(err, kiln.ErrOutOfMemory) {
			break
		}
		check(err)
		if total += 4 * x.Len(); total > tightLimit {
			check(fmt.Errorf("%d bytes are in use, past the limit", total))
		}
		check(x.Fill(uint32(len(held))))
		held = append(held, x)
	}
	for i, x := range held {
		expect(must(x.Download()), x.Len(), all(uint32(i)))
		w.leave(x)
	}
}

// sameArrays writes to an array of which a lazy one needs the old values.
func (w *worker) sameArrays() {
	const rows, columns = 8, 96
	in, scale := w.values(rows*columns), w.Uint32()
	x := array.From(w.dev, in, rows, columns)
	sums := x.Mul(scale).Max(1)
	if w.sometimes() {
		check(array.Eval(background, sums))
	}
	check(x.Set(7))
	w.leave(x)
	expect(must(array.Values[uint32](sums)), rows, func(row int) (most uint32) {
		for _, value := range in[row*columns:][:columns] {
			most = max(most, value*scale)
		}
		return most
	})
	w.leave(sums)
}

// newArrays has a device of its own, since one keeps thousands of array kernels before it evicts any.
func (w *worker) newArrays() {
	dev, want := must(w.open()), w.values(w.length(10))
	x := array.From(dev, want)
	for range 8 {
		operand, f := w.Uint32(), pick(w, arrayFunctions)
		x = f.lazy(x, operand)
		for i := range want {
			want[i] = f.plain(want[i], operand)
		}
	}
	got := make([]uint32, len(want))
	if w.hurried(200*time.Millisecond, func(ctx context.Context) error { return array.Read(ctx, x, got) }) {
		got = must(array.Values[uint32](x))
	}
	expect(got, len(want), func(i int) uint32 { return want[i] })
	check(dev.Close())
}

var arrayFunctions = []struct {
	lazy  func(*array.Array, array.Operand) *array.Array
	plain func(a, b uint32) uint32
}{
	{(*array.Array).Add, func(a, b uint32) uint32 { return a + b }},
	{(*array.Array).Sub, func(a, b uint32) uint32 { return a - b }},
	{(*array.Array).Mul, func(a, b uint32) uint32 { return a * b }},
	{(*array.Array).BitwiseXor, func(a, b uint32) uint32 { return a ^ b }},
}
