package librarytest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
)

// atomicGroup has each thread work on a cell of its own. TestPrograms has threads contend.
func atomicGroup() *group {
	g := &group{name: "atomic", prelude: "#include <cuda_bf16.h>\n"}
	add := func(call string, want func(row) uint64, k kind) {
		// A wrong old value spoils the new one.
		code := fmt.Sprintf("auto p = (%s*)cell; *p = a; auto old = %s; return to<decltype(a)>::bits(old) == row[0] ? *p : c;", k.name, call)
		g.add(code, k, want, k, k, k).domain = func(r row) bool {
			// A GPU flushes subnormal floats in an atomic sum.
			return k != f32 || !slices.ContainsFunc([]uint64{r[0], r[1], want(r)}, func(w uint64) bool { return math.Abs(k.float(w)) < 0x1p-126 })
		}
	}
	for _, scope := range []string{"", "_block", "_system"} {
		each := func(name string, want func(k kind, a, b uint64) uint64, kinds ...kind) {
			for _, k := range kinds {
				add("atomic"+name+scope+"(p, b)", func(r row) uint64 { return want(k, r[0], r[1]) }, k)
			}
		}
		less := func(k kind, a, b uint64) bool { return k.exact(a).Cmp(k.exact(b)) < 0 }
		each("Add", func(_ kind, a, b uint64) uint64 { return a + b }, i32, u32, u64)
		each("Add", func(k kind, a, b uint64) uint64 { return arithmetic("add", k, big.ToNearestEven)(row{a, b}) }, pick(scope == "", []kind{f32, f64, f16, bf16}, []kind{f32, f64})...)
		each("Sub", func(_ kind, a, b uint64) uint64 { return a - b }, i32, u32)
		each("Exch", func(_ kind, _, b uint64) uint64 { return b }, i32, u32, u64, f32)
		each("And", func(_ kind, a, b uint64) uint64 { return a & b }, i32, u32, i64, u64)
		each("Or", func(_ kind, a, b uint64) uint64 { return a | b }, i32, u32, i64, u64)
		each("Xor", func(_ kind, a, b uint64) uint64 { return a ^ b }, i32, u32, i64, u64)
		each("Min", func(k kind, a, b uint64) uint64 { return pick(less(k, a, b), a, b) }, i32, u32, i64, u64)
		each("Max", func(k kind, a, b uint64) uint64 { return pick(less(k, a, b), b, a) }, i32, u32, i64, u64)
		each("Inc", func(_ kind, a, b uint64) uint64 { return pick(a >= b, 0, a+1) }, u32)
		each("Dec", func(_ kind, a, b uint64) uint64 { return pick(a == 0 || a > b, b, a-1) }, u32)
		for _, k := range pick(scope == "", []kind{i32, u32, u64, u16}, []kind{i32, u32, u64}) {
			add("atomicCAS"+scope+"(p, b, c)", func(r row) uint64 { return pick(r[0] == r[1], r[2], r[0]) }, k)
		}
	}
	for i, load := range []string{"__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu", "__ldcv"} {
		store := []string{"__stwb", "__stcg", "__stcs", "__stwt"}[i%4]
		g.add(fmt.Sprintf("%s((word*)cell, %s(row)); return *(word*)cell;", store, load), u64, func(r row) uint64 { return r[0] }, u64)
	}
	return g
}

// A team is the values of a that some threads have, in order, and the caller's place among them.
type team struct {
	values []uint64
	rank   int
	// b is the caller's own.
	b int
}

func (t team) own() uint64 { return t.values[t.rank] }

// at is the caller's own value for a rank that is out of range.
func (t team) at(rank int) uint64 {
	return t.values[pick(rank >= 0 && rank < len(t.values), rank, t.rank)]
}

func (t team) ballot(test func(uint64) bool) (mask uint64) {
	for i, v := range t.values {
		mask |= bit(test(v)) << i
	}
	return mask
}

func sum(values []uint64) (total uint64) {
	for _, v := range values {
		total += v
	}
	return total
}

// teams says whether two threads of a block are in one team.
type teams func(block []row, i, j int) bool

func tiles(n int) teams { return func(_ []row, i, j int) bool { return i/n == j/n } }

// byParity splits each warp by the lowest bit of c.
func byParity(block []row, i, j int) bool { return i/32 == j/32 && block[i][2]%2 == block[j][2]%2 }

func (g *group) together(code string, result, k kind, same teams, want func(team) uint64) {
	g.add(code, result, nil, k, u8, u8).together = func(block []row, i int) uint64 {
		t := team{b: int(block[i][1])}
		for j, r := range block {
			if j == i {
				t.rank = len(t.values)
			}
			if same(block, i, j) {
				t.values = append(t.values, r[0])
			}
		}
		return want(t)
	}
}

func warpGroup() *group {
	g := &group{name: "warp", prelude: `#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
namespace cg = cooperative_groups;
__shared__ cg::block_tile_memory<128> scratch;
`}
	for k, width := range map[kind]int{i32: 32, u32: 1, f32: 8, f64: 16, u64: 2, long: 32, f16: 4, bf16: 32} {
		call := func(name, index string) string { return fmt.Sprintf("%s(~0u, a, %s, %d)", name, index, width) }
		g.together(call("__shfl_sync", "b - 9"), k, k, tiles(width), func(t team) uint64 { return t.at((t.b - 9) & (width - 1)) })
		g.together(call("__shfl_up_sync", "b % 32"), k, k, tiles(width), func(t team) uint64 { return t.at(t.rank - t.b%32) })
		g.together(call("__shfl_down_sync", "b % 32"), k, k, tiles(width), func(t team) uint64 { return t.at(t.rank + t.b%32) })
		g.together(call("__shfl_xor_sync", "b % 32"), k, k, tiles(32), func(t team) uint64 {
			from := t.rank ^ t.b%32
			return t.at(pick(from/width > t.rank/width, -1, from))
		})
		if k.bits > 16 {
			g.together("__match_any_sync(~0u, a)", u32, k, tiles(32), team.matches)
		}
	}
	g.addVotes(tiles(32), "unsigned m = ~0u; return %s;")
	g.addVotes(byParity, "unsigned m = __match_any_sync(~0u, c & 1); return %s;")
	g.together("__ballot_sync(~0u, a & 2)", u32, u32, tiles(32), team.votes)

	for _, n := range []int{1, 8, 32, 64, 128} {
		g.addCollectives(fmt.Sprintf("cg::tiled_partition<%d>(cg::this_thread_block(scratch))", n), tiles(n), n <= 32)
	}
	const warp = "cg::tiled_partition<32>(cg::this_thread_block())"
	g.addCollectives("cg::tiled_partition<4>("+warp+")", tiles(4), true)
	g.addCollectives("cg::binary_partition("+warp+", c & 1)", byParity, true)
	g.together(warp+".shfl_xor(a, 5)", f64, f64, tiles(32), func(t team) uint64 { return t.at(t.rank ^ 5) })
	g.together(warp+".shfl_down(make_double3(0, 0, a), 1).z", f64, f64, tiles(32), func(t team) uint64 { return t.at(t.rank + 1) })
	g.together("cg::reduce("+warp+", __saturatef(a), cg::plus<float>())", f32, f32, tiles(32), func(t team) uint64 {
		var sums [32]float32
		for i, v := range t.values {
			sums[i] = float32(saturated(f32.float(v)))
		}
		for n := 16; n > 0; n /= 2 {
			for i := range n {
				sums[i] += sums[i+n]
			}
		}
		return uint64(math.Float32bits(sums[0]))
	})
	g.together("cg::labeled_partition("+warp+", c % 3).shfl(a, 0)", u32, u32, func(block []row, i, j int) bool {
		return i/32 == j/32 && block[i][2]%3 == block[j][2]%3
	}, func(t team) uint64 { return t.at(0) })
	return g
}

func (t team) votes() uint64   { return t.ballot(func(v uint64) bool { return v&2 != 0 }) }
func (t team) matches() uint64 { return t.ballot(func(v uint64) bool { return v == t.own() }) }

// Few threads have a rare value, so that "any" and "all" give both answers.
const rare = "a % 32 == 5"

func (t team) anyRare() uint64 {
	return bit(slices.ContainsFunc(t.values, func(v uint64) bool { return v%32 == 5 }))
}

func (g *group) addVotes(same teams, frame string) {
	add := func(code string, result, k kind, want func(team) uint64) {
		g.together(fmt.Sprintf(frame, code), result, k, same, want)
	}
	fold := func(k kind, f func(a, b int64) int64) func(team) uint64 {
		return func(t team) uint64 {
			total := k.integer(t.values[0])
			for _, v := range t.values[1:] {
				total = f(total, k.integer(v))
			}
			return uint64(total)
		}
	}
	uniform := func(t team) uint64 {
		return bit(t.anyRare() == 0 || !slices.ContainsFunc(t.values, func(v uint64) bool { return v%32 != 5 }))
	}
	add("__any_sync(m, "+rare+")", i32, u32, team.anyRare)
	add("__all_sync(m, !("+rare+"))", i32, u32, func(t team) uint64 { return 1 - t.anyRare() })
	add("__uni_sync(m, "+rare+")", i32, u32, uniform)
	add("[&] { int p; unsigned all = __match_all_sync(m, int("+rare+"), &p); return p + 2 * (all == m); }()", i32, u32, func(t team) uint64 { return 3 * uniform(t) })
	for _, k := range []kind{i32, u32} {
		add("__reduce_add_sync(m, a)", k, k, fold(k, func(a, b int64) int64 { return a + b }))
		add("__reduce_min_sync(m, a)", k, k, fold(k, func(a, b int64) int64 { return min(a, b) }))
		add("__reduce_max_sync(m, a)", k, k, fold(k, func(a, b int64) int64 { return max(a, b) }))
	}
	add("__reduce_and_sync(m, ~(1u << a % 32))", u32, u32, func(t team) (mask uint64) {
		for _, v := range t.values {
			mask |= 1 << (v % 32)
		}
		return ^mask
	})
	add("__reduce_or_sync(m, a)", u32, u32, fold(u32, func(a, b int64) int64 { return a | b }))
	add("__reduce_xor_sync(m, a)", u32, u32, fold(u32, func(a, b int64) int64 { return a ^ b }))
}

func (g *group) addCollectives(group string, same teams, inWarp bool) {
	wants := map[string]func(team) uint64{
		"g.size() * 1000 + g.thread_rank()":         func(t team) uint64 { return uint64(len(t.values)*1000 + t.rank) },
		"g.shfl(a, g.size() * 2 / 3)":               func(t team) uint64 { return t.at(len(t.values) * 2 / 3) },
		"!!g.any(" + rare + ")":                     team.anyRare,
		"cg::reduce(g, a, cg::greater<unsigned>())": func(t team) uint64 { return slices.Max(t.values) },
		"cg::inclusive_scan(g, a)":                  func(t team) uint64 { return sum(t.values[:t.rank+1]) },
		"cg::exclusive_scan(g, a)":                  func(t team) uint64 { return sum(t.values[:t.rank]) },
	}
	if inWarp {
		wants["g.shfl_up(a, 3)"] = func(t team) uint64 { return t.at(t.rank - 3) }
		wants["g.shfl_down(a, 2)"] = func(t team) uint64 { return t.at(t.rank + 2) }
		wants["g.ballot(a & 2)"] = team.votes
		wants["g.match_any(a)"] = team.matches
	}
	for code, want := range wants {
		g.together("auto g = "+group+"; return unsigned("+code+");", u32, u32, same, want)
	}
}
