package gpu

import (
	"math"
	"math/rand/v2"
	"sync"
	"testing"
)

func flush(x float32) float32 {
	if math.Abs(float64(x)) < 0x1p-126 {
		return 0 * x
	}
	return x
}

// flushMatters reports whether an adder that flushes subnormals errs for v and one of the numbers that could make it.
func flushMatters(v float32) bool {
	for _, x := range []float32{0x1p-149, 0x1p-127, 0x1.fffffcp-127, v, math.Nextafter32(v, 0), math.Nextafter32(v, 1)} {
		for _, x := range []float32{x, -x} {
			if math.Float32bits(flush(flush(x)+flush(v))) != math.Float32bits(x+v) {
				return true
			}
		}
	}
	return false
}

func TestFlushSafeIsTheLeastSafePowerOfTwo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for power := float32(flushSafe); power < 1; power *= 2 {
		for i := range 1000 {
			for _, step := range []uint32{uint32(i), random.Uint32N(1 << 23)} {
				if v := math.Float32frombits(math.Float32bits(power) + step); flushMatters(v) {
					t.Fatalf("flushing changes a sum with %x", v)
				}
			}
		}
	}
	if !flushMatters(flushSafe / 2) {
		t.Error("half of flushSafe would do")
	}
}

// Threads take turns in gputest, so there no compare-and-swap has to try again.
func TestUpdateTriesAgain(t *testing.T) {
	cell, calls := 1.5, 0
	old := AtomicUpdate(&cell, 10, func(old, v float64) float64 {
		if calls++; calls == 1 {
			AtomicStore(&cell, 4)
		}
		return old * v
	})
	if old != 4 || cell != 40 || calls != 2 {
		t.Errorf("%v became %v in %d calls, want 4, 40 and 2", old, cell, calls)
	}
}

func TestAtomicsAmongGoroutines(t *testing.T) {
	const goroutines, each = 4, 20_000
	var tiny float32
	var greatest float64
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			for i := range each {
				AtomicAdd(&tiny, 0x1p-149)
				AtomicMax(&greatest, float64(i*goroutines+g))
			}
		})
	}
	group.Wait()
	if tiny != goroutines*each*0x1p-149 || greatest != goroutines*each-1 {
		t.Errorf("the sum is %x and the greatest %v", tiny, greatest)
	}
}
