package kiln_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
)

// finishes reports whether a stream gets to its end, given time if it is expected to.
func (r *rig) finishes(s *kiln.Stream, want bool) {
	r.Helper()
	ctx := r.brief()
	if want {
		var cancel func()
		ctx, cancel = context.WithTimeout(r.Context(), 10*time.Second)
		defer cancel()
	}
	if err := s.Wait(ctx); (err == nil) != want {
		r.Errorf("the stream should finish: %v; the wait gave %v", want, err)
	}
}

func TestFakeOnlyConflictsWait(t *testing.T) {
	r := newRig(t)
	read, written := r.ints(1), r.ints(2)
	blocked := r.stream()
	release := r.block(blocked)
	r.mix(blocked, written, read)
	var streams []*kiln.Stream
	for _, c := range []struct {
		to, from *kiln.Buffer[int32]
		options  []kiln.StreamOption
		finishes bool
	}{
		{r.ints(0), r.ints(0), nil, true},
		{r.ints(0), read, nil, true},
		{r.ints(0), written, []kiln.StreamOption{kiln.Unordered()}, true},
		{r.ints(0), written, nil, false},
		{read, r.ints(0), nil, false},
		{written, r.ints(0), nil, false},
	} {
		s := r.stream(c.options...)
		r.mix(s, c.to, c.from)
		r.finishes(s, c.finishes)
		streams = append(streams, s)
	}
	r.finishes(r.dev.Stream(), true)
	release()
	for _, s := range streams {
		r.finishes(s, true)
	}
}

func TestFakeUnorderedWaitsForUpload(t *testing.T) {
	r := newRig(t)
	to, s := r.ints(0), r.stream(kiln.Unordered())
	r.ok(r.dev.Wait(t.Context()))
	// The allocation is known to be done by the time that the copy is queued.
	release := r.stall("cuMemHostRegister")
	made := make(chan *kiln.Buffer[int32])
	go func() {
		b, err := kiln.Upload(r.dev, append([]int32{7}, make([]int32, 10_000)...))
		if err != nil {
			t.Error(err)
		}
		made <- b
	}()
	r.eventually("the upload stalls", func() bool { return fakecuda.Calls("cuMemAllocFromPoolAsync") == 2 })
	r.ok(r.dev.Wait(t.Context()))
	resume := fakecuda.Hold()
	release()
	from := <-made
	waits := fakecuda.Calls("cuStreamWaitEvent")
	r.mix(s, to, from)
	if fakecuda.Calls("cuStreamWaitEvent") == waits {
		t.Error("the stream did not wait for the upload")
	}
	resume()
	r.holds(to, 7)
}

func TestFakeEventsOnlyAtCrossings(t *testing.T) {
	r := newRig(t)
	a, b, s := r.ints(1), r.ints(2), r.stream()
	defer fakecuda.Hold()()
	records := fakecuda.Calls("cuEventRecord")
	for range 50 {
		r.mix(nil, a, b)
	}
	for range 50 {
		r.mix(s, a, b)
	}
	r.ok(a.Close())
	if n := fakecuda.Calls("cuEventRecord") - records; n != 1 {
		t.Errorf("one change of stream recorded %d events", n)
	}
}

// Random work on several streams gives what it would in sequence.
func TestFakeOrderFollowsTheData(t *testing.T) {
	r := newRig(t)
	mix := r.kernel("rig_mix")
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		streams := []*kiln.Stream{r.dev.Stream(), r.stream(), r.stream(), r.stream()}
		buffers, want := []*kiln.Buffer[int32]{r.ints(0), r.ints(1), r.ints(2), r.ints(3)}, []int32{0, 1, 2, 3}
		for range 400 {
			at, to, from, x := random.IntN(4), random.IntN(4), random.IntN(4), random.Int32N(1000)
			s := streams[at]
			switch op := random.IntN(40); {
			case op < 24:
				r.ok(mix.Launch(oneThread.On(s), buffers[to], buffers[from], x, random.IntN(2)*200_000))
				want[to] = (want[to]*3 + want[from] + x) % 1000003
			case op < 28:
				r.ok(kiln.Copy(buffers[to].On(s), buffers[from]))
				want[to] = want[from]
			case op < 30:
				r.ok(buffers[to].On(s).Fill(x))
				want[to] = x
			case op < 32:
				r.ok(buffers[to].On(s).Write(t.Context(), []int32{x}))
				want[to] = x
			case op < 35:
				r.ok(buffers[to].Close())
				b, err := kiln.Alloc[int32](s, 1)
				r.ok(err)
				buffers[to], want[to] = b, 0
			case op < 36 && at > 0:
				r.ok(s.Close())
				streams[at] = r.stream()
			case op < 38:
				e, err := streams[to].Record()
				r.ok(err)
				r.ok(s.After(e))
			default:
				r.holds(buffers[from].On(s), want[from])
			}
		}
		for i, b := range buffers {
			r.holds(b, want[i])
		}
	}
}

// The fake poisons the context if work runs on memory that has been freed.
func TestFakeFreeWaitsForEveryStream(t *testing.T) {
	r := newRig(t)
	for _, closed := range []bool{true, false} {
		from, first, last := r.ints(5), r.ints(0), r.ints(0)
		a, b := r.stream(), r.stream(kiln.Unordered())
		releaseA, releaseB := r.block(a), r.block(b)
		r.mix(a, first, from)
		r.mix(b, last, from)
		frees := fakecuda.Calls("cuMemFreeAsync")
		if closed {
			r.ok(from.Close())
		}
		r.eventually("the free is queued", func() bool { return fakecuda.Calls("cuMemFreeAsync") > frees })
		r.finishes(r.dev.Stream(), true)
		releaseA()
		r.holds(first, 5)
		r.collect()
		releaseB()
		r.holds(last, 5)
		r.ok(first.Close())
		r.ok(last.Close())
	}
}
