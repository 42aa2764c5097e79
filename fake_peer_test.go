package kiln_test

import (
	"context"
	"runtime/debug"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
)

// peer returns a rig for one more Device.
func (r *rig) peer(name string) *rig { return &rig{TB: r.TB, dev: r.open(name)} }

func TestFakePeerCopyIsDirectWherePossible(t *testing.T) {
	for _, c := range []struct {
		name, family string
		prepare      func()
		staged       int
	}{
		{"linked", "cuda", func() {}, 0},
		{"hip", "hip", func() {}, 0},
		{"unlinked", "cuda", fakecuda.Unlink, 3},
		{"too many peers", "cuda", func() { fakecuda.FailAfter("cuCtxEnablePeerAccess", 711, 0, fakecuda.Always) }, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			fakecuda.InstallHIP(t)
			c.prepare()
			a, b := r.peer(c.family+":0"), r.peer(c.family+":1")
			pooled, back := b.ints(0, 0), a.ints(0, 0)
			plain, err := kiln.AllocUnpooled[int32](a.dev, 2)
			r.ok(err)
			r.ok(kiln.Copy(pooled, a.ints(4, 5)))
			r.ok(kiln.Copy(plain, pooled))
			r.ok(kiln.Copy(pooled, plain))
			r.ok(kiln.Copy(back, plain))
			r.holds(back, 4, 5)
			if copies, staged := fakecuda.Calls("cuMemcpyPeerAsync"), fakecuda.StagedCopies(); copies != 3 || staged != c.staged {
				t.Errorf("%d of the driver's %d copies were staged, want %d of 3", staged, copies, c.staged)
			}
			if calls := fakecuda.Calls("cuDeviceCanAccessPeer"); calls != 2 {
				t.Errorf("access was looked into %d times", calls)
			}
		})
	}
}

func TestFakeCopyBetweenDriversGoesThroughTheHost(t *testing.T) {
	r := newRig(t)
	fakecuda.InstallHIP(t)
	x, y := r.peer("hip:1").ints(0), r.peer("interp").ints(0)
	r.ok(kiln.Copy(x, r.ints(7)))
	r.ok(kiln.Copy(y, x))
	if r.holds(y, 7); fakecuda.Calls("cuMemcpyPeerAsync") != 0 {
		t.Error("one driver was given another's memory")
	}
}

func TestFakePeerCopyWaitsForTheSourcesWriter(t *testing.T) {
	r := newRig(t)
	x, y, s := r.ints(1), r.peer("cuda:1").ints(0), r.stream()
	release := r.block(s)
	r.mix(s, x, r.ints(2))
	r.ok(kiln.Copy(y, x))
	r.is(y.Read(r.brief(), make([]int32, 1)), context.DeadlineExceeded)
	release()
	r.holds(y, 5)
}

func TestFakePeerCopyHoldsUpOnlyTheSourcesWriters(t *testing.T) {
	r := newRig(t)
	source := r.peer("cuda:1")
	x, closed, y, z := source.ints(1), source.ints(2), r.ints(0), r.ints(0)
	release := r.block(r.dev.Stream())
	r.ok(kiln.Copy(y, x))
	r.ok(kiln.Copy(z, closed))
	r.holds(x, 1)
	r.ok(closed.Close())
	r.ok(x.Fill(9))
	r.is(x.Read(r.brief(), make([]int32, 1)), context.DeadlineExceeded)
	r.is(source.dev.Shutdown(r.brief()), context.DeadlineExceeded)
	release()
	r.ok(source.dev.Close())
	r.holds(y, 1)
	r.holds(z, 2)
	r.is(kiln.Copy(y, x), kiln.ErrClosed)
}

func TestFakePeerCopyIsAStepOfAnUnorderedSource(t *testing.T) {
	r := newRig(t)
	source := r.peer("cuda:1")
	x, y := source.ints(1).On(source.stream(kiln.Unordered())), r.ints(0)
	release := r.block(r.dev.Stream())
	r.ok(kiln.Copy(y, x))
	r.ok(x.Fill(9))
	r.is(x.Read(r.brief(), make([]int32, 1)), context.DeadlineExceeded)
	release()
	r.holds(y, 1)
}

func TestFakePeerCopyCarriesAFailure(t *testing.T) {
	r := newRig(t)
	other := r.peer("cuda:1")
	k, x, y, z, sound := r.checked(), r.ints(0), other.ints(0), r.peer("cuda:0").ints(0), other.ints(0)
	release := r.block(r.dev.Stream())
	r.ok(k.Launch(oneThread, x, nil, 1))
	r.ok(kiln.Copy(y, x))
	r.ok(kiln.Copy(z, y))
	r.ok(kiln.Copy(sound, r.ints(3)))
	release()
	r.failed(second(z.Download()), 1)
	r.holds(sound, 3)
	r.ok(other.dev.Wait(t.Context()))
	r.failed(r.dev.Wait(t.Context()), 1)
	r.failed(second(y.Download()), 1)
	r.holds(y, 0)
}

func TestFakePeerCopyBlamesThePoisonedDevice(t *testing.T) {
	r := newRig(t)
	r.poisoned = true
	x, y := r.ints(1), r.peer("cuda:1").ints(2)
	r.ok(kiln.Copy(y, x))
	r.holds(y, 1)
	fakecuda.Poison(0, 700)
	r.is(kiln.Copy(y, x), kiln.ErrPoisoned)
	r.holds(y, 1)
}

func TestFakeClosingAStreamClosesItsDeputy(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	r := newRig(t)
	x, y := r.peer("cuda:1").ints(1), r.ints(0)
	streams, s := fakecuda.Live().Streams, r.stream()
	r.ok(kiln.Copy(y.On(s), x))
	r.ok(s.Close())
	r.soon("both are closed", func() bool { return fakecuda.Live().Streams == streams })
}
