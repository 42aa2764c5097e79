package samples_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/internal/samples"
)

// crowd is a launch, and which of its threads do not return at once.
type crowd struct {
	shape
	name string
	live []bool
}

// crowds has whole and partial warps, with lanes and whole warps missing.
func crowds(lanes int) (list []crowd) {
	random := seeded()
	for _, block := range [][3]int{{1, 1, 1}, {5, 1, 1}, {64, 1, 1}, {33, 1, 1}, {7, 9, 3}, {1024, 1, 1}} {
		s := shape{grid: [3]int{2, 1, 1}, block: block}
		n := s.blockThreads()
		add := func(name string, live func(rank int) bool) {
			list = append(list, crowd{s, fmt.Sprint(name, " of ", block), generate(2*n, func(i int) bool { return live(i % n) })})
		}
		add("all", func(int) bool { return true })
		add("the first", func(rank int) bool { return rank < n*2/5 })
		add("the last", func(rank int) bool { return rank >= n*4/5 })
		add("odd warps", func(rank int) bool { return rank/lanes%2 == 1 })
		add("most", func(int) bool { return random.IntN(4) > 0 })
		add("few", func(int) bool { return random.IntN(40) == 0 })
	}
	return list
}

// groups lists the live threads of each run of size threads in each block.
func (c crowd) groups(size int) (list [][]int) {
	for block := range slices.Chunk(generate(len(c.live), func(i int) int { return i }), c.blockThreads()) {
		for group := range slices.Chunk(block, size) {
			list = append(list, slices.DeleteFunc(group, func(i int) bool { return !c.live[i] }))
		}
	}
	return list
}

// prefixes returns none, and then the result of folding in each of a group's values from the left.
func prefixes[T any](group []int, in []T, none T, f func(x, y T) T) []T {
	list := []T{none}
	for n, i := range group {
		if n == 0 {
			list = append(list, in[i])
		} else {
			list = append(list, f(list[n], in[i]))
		}
	}
	return list
}

func testShuffles[T gpu.Number](t *testing.T, r runner) {
	s, random := line(2, 2*r.lanes), seeded()
	in := generate(s.threads(), func(int) T { return T(random.Uint64()) })
	for _, n := range []int{0, 1, 5, r.lanes - 1, r.lanes, r.lanes + 3, -1, 1<<32 + 1} {
		var want []T
		for warp := range slices.Chunk(in, r.lanes) {
			for lane, own := range warp {
				up, down := own, own
				if n >= 0 && lane-n >= 0 {
					up = warp[lane-n]
				}
				if n >= 0 && lane+n < r.lanes {
					down = warp[lane+n]
				}
				want = append(want, warp[n&(r.lanes-1)], warp[(lane^n)&(r.lanes-1)], up, down)
			}
		}
		got := make([]T, len(want))
		r.run(t, instance[T]("Shuffles", samples.Shuffles[T]), s, n, in, got)
		expect(t, n, got, want)
	}
}

func testVotes(t *testing.T, r runner) {
	random := seeded()
	for _, c := range crowds(r.lanes) {
		// Warps take turns to vote all false, at random, and all true.
		votes := generate(len(c.live), func(i int) bool { return random.IntN(2) < i%c.blockThreads()/r.lanes%3 })
		got, want := make([]uint64, 2*len(votes)), make([]uint64, 2*len(votes))
		for _, group := range c.groups(r.lanes) {
			ballot, some, all := uint64(0), uint64(0), uint64(2)
			for _, i := range group {
				if votes[i] {
					ballot, some = ballot|1<<(i%c.blockThreads()%r.lanes), 1
				} else {
					all = 0
				}
			}
			for _, i := range group {
				want[2*i], want[2*i+1] = ballot, some|all
			}
		}
		r.run(t, kernel{"Votes", samples.Votes}, c.shape, c.live, votes, got)
		expect(t, c.name, got, want)
	}
}

func testGroups[T gpu.Number](t *testing.T, r runner) {
	random := seeded()
	for _, c := range crowds(r.lanes) {
		// Small integers add up exactly, in any order.
		in := generate(len(c.live), func(int) T { return T(random.IntN(2000) - 1000) })
		if half := T(1) / 2; half != 0 {
			in[0] = T(math.NaN())
		}
		check := func(k kernel, size int) {
			got, want := make([]T, 5*len(in)), make([]T, 5*len(in))
			for _, group := range c.groups(size) {
				sums := prefixes(group, in, 0, func(x, y T) T { return x + y })
				least := prefixes(group, in, 0, func(x, y T) T { return min(x, y) })[len(group)]
				greatest := prefixes(group, in, 0, func(x, y T) T { return max(x, y) })[len(group)]
				for n, i := range group {
					copy(want[5*i:], []T{sums[len(group)], least, greatest, sums[n+1], sums[n]})
				}
			}
			r.run(t, k, c.shape, c.live, in, got)
			expect(t, k.name+", "+c.name, got, want)
		}
		check(instance[T]("WarpArithmetic", samples.WarpArithmetic[T]), r.lanes)
		if !r.wholeBlocks || !slices.Contains(c.live, false) {
			check(instance[T]("BlockArithmetic", samples.BlockArithmetic[T]), c.blockThreads())
		}
	}
}

func testComposed(t *testing.T, r runner) {
	random := seeded()
	for _, c := range crowds(r.lanes) {
		// With odd factors, no map forgets what came before it.
		in := generate(len(c.live), func(int) uint32 { return random.Uint32() | 1<<16 })
		check := func(k kernel, size, width int) {
			got, want := make([]uint32, width*len(in)), make([]uint32, width*len(in))
			for _, group := range c.groups(size) {
				maps := prefixes(group, in, samples.Identity, samples.Compose)
				for n, i := range group {
					total := maps[len(group)]
					copy(want[width*i:], []uint32{total, maps[n+1], maps[n], total, total}[:width])
				}
			}
			r.run(t, k, c.shape, c.live, in, got)
			expect(t, k.name+", "+c.name, got, want)
		}
		check(kernel{"WarpComposed", samples.WarpComposed}, r.lanes, 3)
		if !r.wholeBlocks || !slices.Contains(c.live, false) {
			check(kernel{"BlockComposed", samples.BlockComposed}, c.blockThreads(), 5)
		}
	}
}

func testRepeated(t *testing.T, r runner) {
	random := seeded()
	for _, n := range []int{70, 512} {
		c := crowd{shape: line(2, n)}
		// Whole warps leave at different times, and so do their lanes.
		turns := generate(2*n, func(i int) int { return 2 + i%n/r.lanes*3%7 + random.IntN(2) })
		if r.wholeBlocks {
			turns = slices.Repeat([]int{5}, 2*n)
		}
		sums := generate(2*n, func(int) uint32 { return random.Uint32() })
		scans, wantSums, wantScans := slices.Clone(sums), slices.Clone(sums), slices.Clone(sums)
		for turn := range slices.Max(turns) {
			c.live = generate(2*n, func(i int) bool { return turn < turns[i] })
			for _, group := range c.groups(n) {
				add := func(x, y uint32) uint32 { return x + y }
				sum, scan := prefixes(group, wantSums, 0, add)[len(group)], prefixes(group, wantScans, 0, add)
				for n, i := range group {
					wantSums[i], wantScans[i] = 3*wantSums[i]+sum, 3*wantScans[i]+scan[n]-scan[len(group)]
				}
			}
		}
		r.run(t, kernel{"RepeatedSums", samples.RepeatedSums}, c.shape, turns, sums)
		expect(t, "sums", sums, wantSums)
		r.run(t, kernel{"RepeatedScans", samples.RepeatedScans}, c.shape, turns, scans)
		expect(t, "scans", scans, wantScans)
	}
}

// A sum that rounds must still be one value, or threads that branch on it would part.
func testOneSumForAll(t *testing.T, r runner) {
	random := seeded()
	x, exact := generate(333, func(int) float32 { return random.Float32() }), 0.0
	for _, v := range x {
		exact += float64(v)
	}
	r.run(t, kernel{"Sums", samples.Sums}, line(1, len(x)), x)
	expect(t, "sums", x, slices.Repeat(x[:1], len(x)))
	if !(math.Abs(float64(x[0])-exact) < 1e-5*exact) {
		t.Errorf("the sum is %v, want %v", x[0], exact)
	}
}
