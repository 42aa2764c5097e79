package interp

import (
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/ir"
)

// program is a kernel as a machine runs it.
type program struct {
	// prologue computes what is the same for every block of a launch.
	prologue []step
	segments []*segment
	debug    bool
	steps    int
	// accesses lists the instructions that reach memory.
	accesses []*ir.Instr
	// loops says that there is a loop, and spins that one may wait for another thread.
	loops, spins bool

	// inputs are the registers that a launch or a block sets, and no step.
	inputs []input
	// uniforms are the other uniform registers, in the order of their cells.
	uniforms []*register
	// offered is where each thread puts its operand of a warp operation.
	offered *register
	// cellsSize is the size of all uniform registers, and rowsSize that of one thread's others.
	cellsSize, rowsSize int

	// offsets places each Memory within its space.
	offsets               []int
	localSize, sharedSize int
	tables                host.Region
}

// input is a register and the instruction that says what it holds.
type input struct {
	*ir.Instr
	register *register
}

// segment is steps that run one after another, and what follows them.
type segment struct {
	steps []step
	exit  exit
	// next is the index of the segment to go on with.
	next int
	// otherwise is that for the threads whose condition is false.
	otherwise int
	condition *register
	pos       ir.Pos
	// at is the segment's start, on the scale of the registers' lives.
	at int
}

// exit is how a segment ends.
type exit uint8

const (
	jump exit = iota
	branch
	// repeat goes back to the start of a loop. So does spin, for a loop that may be waiting for another thread.
	repeat
	spin
	meetBlock
	meetWarp
	finish
)

// action does a step for some threads.
type action func(m *machine, s *step, lanes []lane)

// step is one instruction. Its result goes to d.
type step struct {
	do         action
	d, a, b, c *register
	// An access to memory is at base + scale*index + displacement. So is the result of an Offset.
	// The base of an access is uniform.
	base, index         *register
	scale, displacement uint64
	// window is the index in program.accesses.
	window int
	// once says that the threads agree on all operands, so one does the step for all.
	once bool
	in   *ir.Instr
	at   int
}

func (s *step) sources() [5]**register { return [...]**register{&s.a, &s.b, &s.c, &s.base, &s.index} }
