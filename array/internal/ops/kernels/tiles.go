package kernels

import "github.com/kiln/kiln/gpu"

// A GPU takes running sums in one pass over tiles. The array is one matrix, whose sums run down
// the columns and start again every N rows. A block has a tile, and a thread Depth rows of one
// column. The threads that have the same rows are a group.
//
// A tile needs the sum of what lies above it. Each tile posts its own total, the last of every radix
// tiles posts their total, and so on up a tree. A tile then adds fewer than radix posts of each level.
// The grouping is fixed, so results repeat, and no post waits for another of its level.

// The shape of a tile.
const (
	Threads = 256
	Depth   = 16
)

// Tiling divides the matrix.
type Tiling struct {
	N, Rows, Columns int
	// Down and Across count the tiles.
	Down, Across int
	// Width is a tile's columns, and Groups is Threads/Width.
	Width, Groups uint32
	// Shift is the logarithm of the radix, which is at most Groups.
	Shift uint32
}

// tileMemory is what a block shares.
type tileMemory[S Sum] struct {
	// elements has a spare row after each group's, which spreads the groups over the banks.
	elements [(Depth + 1) * Threads]S
	totals   [2][Threads]S
	posts    [Threads]S
	ticket   uint64
}

// tile is a thread's view of its block's work.
type tile struct {
	Tiling
	down, across  int
	me            uint32
	group, column uint32
	// above counts the rows before the tile that its first sums include.
	above int
}

// Tiles takes the running sums. Board starts as zeros: its first word gives out the tiles in order,
// so that a block only waits for blocks that have started, and the rest hold the posts.
//
//kiln:block Threads
func Tiles[F Format[I, S, O], I any, S Sum, O any](t gpu.Thread, out []O, in []I, board []uint64, tiling Tiling) {
	var format F
	shared := gpu.Shared[tileMemory[S]](t)
	b := tile{Tiling: tiling, me: uint32(t.ThreadIdx().X)}
	if b.me == 0 {
		shared.ticket = gpu.AtomicAdd(&board[0], 1)
	}
	t.Barrier()
	ticket := uint32(shared.ticket)
	b.down, b.across = int(ticket/uint32(b.Across)), int(ticket%uint32(b.Across))
	b.group, b.column = b.me/b.Width, b.me%b.Width
	top := b.down * int(b.Groups) * Depth
	b.above = top % b.N

	// Neighbouring threads move neighbouring elements, and shared memory hands each its own rows.
	left := b.across*int(b.Width) + int(b.column)
	start, step := (top+int(b.group))*b.Columns+left, int(b.Groups)*b.Columns
	rows := uint32(min(b.Rows-top, int(b.Groups)*Depth))
	if b.group >= b.Groups || left >= b.Columns {
		rows = 0
	}
	var values [Depth]S
	for j := range Depth {
		if b.row(j) < rows {
			values[j] = format.load(in[start+j*step])
		}
	}
	if rows > 0 {
		for j := range Depth {
			shared.elements[b.slot(b.row(j))] = values[j]
		}
	}
	t.Barrier()

	before := (b.above + int(b.group)*Depth) % b.N
	// The first rows continue a sum from above, and then another starts every period.
	continued, period := uint32(min(b.N-before, Depth)), uint32(min(b.N, Depth))
	own := b.slot(b.group * Depth)
	var sum S
	if rows > 0 {
		next := continued
		for j := range uint32(Depth) {
			if j == next {
				sum, next = 0, next+period
			}
			sum += shared.elements[own+j*b.Width]
			values[j] = sum
		}
	}
	carry, total := scanGroups(t, &b, shared, sum, (before+Depth-1)%b.N)
	if above := lookBack[F](t, &b, shared, board, total); before > int(b.group)*Depth {
		carry += above
	}
	if rows > 0 {
		for j := range uint32(Depth) {
			if before > 0 && j < continued {
				values[j] += carry
			}
			shared.elements[own+j*b.Width] = values[j]
		}
	}
	t.Barrier()
	for j := range Depth {
		if b.row(j) < rows {
			out[start+j*step] = format.store(shared.elements[b.slot(b.row(j))])
		}
	}
}

// row is the jth row of the tile that the thread loads and stores.
func (b *tile) row(j int) uint32 { return b.group + uint32(j)*b.Groups }

// slot places the thread's element of a row in shared memory.
func (b *tile) slot(row uint32) uint32 { return (row+row/Depth)*b.Width + b.column }

// scanGroups takes the sum at the thread's last row, which should include reach rows before that one. It returns
// the sums within the tile at the last row of the group before, and at the last row of all.
func scanGroups[S Sum](t gpu.Thread, b *tile, shared *tileMemory[S], sum S, reach int) (previous, total S) {
	side, groups := 0, min(uint32(min(reach/Depth, Threads)), b.group)
	shared.totals[side][b.me] = sum
	t.Barrier()
	for step := uint32(1); step < b.Groups && int(step)*Depth < b.N; step *= 2 {
		if step <= groups {
			sum += shared.totals[side][b.me-step*b.Width]
		}
		side ^= 1
		shared.totals[side][b.me] = sum
		t.Barrier()
	}
	if b.group > 0 {
		previous = shared.totals[side][b.me-b.Width]
	}
	return previous, shared.totals[side][(b.Groups-1)*b.Width+b.column]
}

// lookBack posts the tile's total, and returns the sum of the rows above that its first sums include.
func lookBack[F Format[I, S, O], I any, S Sum, O any](t gpu.Thread, b *tile, shared *tileMemory[S], board []uint64, total S) (above S) {
	var format F
	height, last := int(b.Groups)*Depth, 1<<b.Shift-1
	// whole says that no sum starts again within the tile.
	whole := b.above+height <= b.N
	posting := true
	// At each level the tile is in a node, of span rows. Missing counts the rows that are still to be added.
	node, span, missing := b.down, height, b.above
	for level, nodes := 0, b.Down; posting || missing > 0; level, nodes = level+nodes+1, nodes>>b.Shift {
		at := 1 + (((level+node)*b.Across+b.across)*int(b.Width)+int(b.column))*format.words()
		if posting && b.group == 0 {
			if whole {
				post[F](board, at, above+total)
			} else {
				post[F](board, at, total)
			}
		}
		siblings := node & last
		if siblings > 0 && missing > 0 {
			if g := int(b.group); g < siblings && g*span < missing {
				shared.posts[b.me] = await[F](board, at-(g+1)*b.Across*int(b.Width)*format.words())
			}
			t.Barrier()
			for g := 0; g < siblings && missing > 0; g++ {
				above += shared.posts[uint32(g)*b.Width+b.column]
				missing -= span
			}
			t.Barrier()
		}
		posting = posting && siblings == last
		node, span = node>>b.Shift, span<<b.Shift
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
