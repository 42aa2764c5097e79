package kernels

import "github.com/kiln/kiln/gpu"

// A GPU takes running sums in one pass over tiles. The array is one matrix, whose sums run down
// the columns and start again every N rows. A block has a tile, and a thread Depth rows of one
// column. The threads that have the same rows are a group.
//
// A tile needs the sum of what lies above it. Each tile posts its own total, the last of every radix
// tiles posts their total, and so on up a tree. A tile then adds fewer than radix posts of each level.
// The grouping is fixed, so results repeat, and no post waits for another of its level.

// The shape of a tile. Width is its columns, a power of two up to 32 that each compile sets.
const (
	Threads = 256
	Depth   = 16
	Width   = 1
	groups  = Threads / Width
	height  = groups * Depth
	// MaxRadix is the radix, unless there are fewer groups.
	MaxRadix = 32
	radix    = min(groups, MaxRadix)
)

// Tiling divides the matrix.
type Tiling struct {
	N, Rows, Columns int
	// Down and Across count the tiles.
	Down, Across uint32
}

// tileMemory is what a block shares.
type tileMemory[S Sum] struct {
	// elements has a spare row after each group's, which spreads the groups over the banks.
	elements [(Depth + 1) * Threads]S
	totals   [2][Threads]S
	posts    [Threads]S
	tile     tile
}

// tile is a block's work.
type tile struct {
	down, across uint32
	// above counts the rows before the tile that its first sums include.
	above int
	// first is the row at which a sum first starts again, and period is N. Neither is more than the height.
	first, period uint32
}

// Tiles takes the running sums. Board starts as zeros: its first word gives out the tiles in order,
// so that a block only waits for blocks that have started, and the rest hold the posts.
//
//kiln:block Threads
func Tiles[F Format[I, S, O], I any, S Sum, O any](t gpu.Thread, out []O, in []I, board []uint64, all Tiling) {
	var format F
	shared, me := gpu.Shared[tileMemory[S]](t), uint32(t.ThreadIdx().X)
	if me == 0 {
		ticket := uint32(gpu.AtomicAdd(&board[0], 1))
		above := int(ticket/all.Across) * height % all.N
		first := all.N - above
		if above == 0 {
			first = 0
		}
		shared.tile = tile{ticket / all.Across, ticket % all.Across, above, uint32(min(first, height)), uint32(min(all.N, height))}
	}
	t.Barrier()

	// Neighbouring threads move neighbouring elements, and shared memory hands each its own rows.
	eachElement(all, &shared.tile, me, func(at int, slot uint32) { shared.elements[slot] = format.load(in[at]) })
	t.Barrier()
	own := shared.elements[me/Width*(Depth+1)*Width+me%Width:]
	starts, reach := shared.tile.starts(me / Width * Depth)
	var sum S
	for j := range Depth {
		if starts>>j&1 != 0 {
			sum = 0
		}
		sum += own[j*Width]
	}
	carry, total := scanGroups(t, shared, me, sum, reach)
	if above := lookBack[F](t, all, shared, me, board, total); me/Width*Depth < shared.tile.first {
		carry += above
	}
	sum = 0
	for j := range Depth {
		if starts>>j&1 != 0 {
			sum, carry = 0, 0
		}
		sum += own[j*Width]
		own[j*Width] = carry + sum
	}
	t.Barrier()
	eachElement(all, &shared.tile, me, func(at int, slot uint32) { out[at] = format.store(shared.elements[slot]) })
}

// eachElement visits the elements that a thread loads and stores, with their places in the array and in shared memory.
// The other slots hold anything: no element that exists comes after them.
func eachElement(all Tiling, b *tile, me uint32, visit func(at int, slot uint32)) {
	row, column := int(b.down)*height+int(me/Width), int(b.across)*Width+int(me%Width)
	at, slot := row*all.Columns+column, me+me/Width/Depth*Width
	next := func(j uint32) {
		visit(at, slot+(j*groups+j*groups/Depth)*Width)
		at += groups * all.Columns
	}
	switch {
	case column >= all.Columns:
	case row+height-groups < all.Rows:
		for j := range uint32(Depth) {
			next(j)
		}
	default:
		for j := uint32(0); row < all.Rows; j, row = j+1, row+groups {
			next(j)
		}
	}
}

// starts has a bit for each of Depth rows, from one on, at which a sum starts again.
// Reach is how many rows of the tile lie before the last of them and are in its sum.
func (b *tile) starts(row uint32) (bits, reach uint32) {
	last := row + Depth - 1
	if last < b.first {
		return 0, last
	}
	reach = (last - b.first) % b.period
	for back := reach; back < Depth; back += b.period {
		bits |= 1 << (Depth - 1 - back)
	}
	return bits, reach
}

// scanGroups takes the sum of a thread's own rows. It returns the sums within the tile at the last row
// of the group before, and at the last row of all.
func scanGroups[S Sum](t gpu.Thread, shared *tileMemory[S], me uint32, sum S, reach uint32) (previous, total S) {
	side, period := 0, shared.tile.period
	shared.totals[side][me] = sum
	t.Barrier()
	for step := uint32(1); step*Depth < period; step *= 2 {
		if step*Depth <= reach {
			sum += shared.totals[side][me-step*Width]
		}
		side ^= 1
		shared.totals[side][me] = sum
		t.Barrier()
	}
	if me >= Width {
		previous = shared.totals[side][me-Width]
	}
	return previous, shared.totals[side][Threads-Width+me%Width]
}

// lookBack posts the tile's total, and returns the sum of the rows above that its first sums include.
func lookBack[F Format[I, S, O], I any, S Sum, O any](t gpu.Thread, all Tiling, shared *tileMemory[S], me uint32, board []uint64, total S) (above S) {
	var format F
	b, group, column := shared.tile, me/Width, me%Width
	// At each level the tile is in a node. Missing counts the nodes before that one whose sums are still to be added.
	node, missing, posting := b.down, uint32((b.above+height-1)/height), true
	at, stride := 1+(int(b.across)*Width+int(column))*format.words(), int(all.Across)*Width*format.words()
	for nodes := all.Down; posting || missing > 0; nodes /= radix {
		if posting && group == 0 {
			if b.first == height {
				post[F](board, at+int(node)*stride, above+total)
			} else {
				post[F](board, at+int(node)*stride, total)
			}
		}
		siblings := min(node%radix, missing)
		if siblings > 0 {
			if group < siblings {
				shared.posts[me] = await[F](board, at+int(node-group-1)*stride)
			}
			t.Barrier()
			if group == 0 {
				for g := range siblings {
					above += shared.posts[g*Width+column]
				}
				shared.posts[column] = above
			}
			t.Barrier()
			above = shared.posts[column]
			t.Barrier()
		}
		posting = posting && node%radix == radix-1
		node, missing, at = node/radix, (missing-siblings+radix-1)/radix, at+int(nodes+1)*stride
	}
	return above
}

// posted marks a word of the board, beside 32 bits of a sum. One access thus carries both, and needs no fence.
const posted = 1 << 32

func post[F Format[I, S, O], I any, S Sum, O any](board []uint64, at int, sum S) {
	var format F
	for i := range format.words() {
		gpu.AtomicStore(&board[at+i], posted|format.bits(sum)>>(32*i)%posted)
	}
}

func await[F Format[I, S, O], I any, S Sum, O any](board []uint64, at int) S {
	var format F
	var bits uint64
	for i := range format.words() {
		var word uint64
		for word == 0 {
			word = gpu.AtomicLoad(&board[at+i])
		}
		bits |= word % posted << (32 * i)
	}
	return format.fromBits(bits)
}
