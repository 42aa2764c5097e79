package ir

// Op is what an instruction does. Arithmetic means what it does in Go, and no
// pure operation fails, whatever its operands.
type Op uint8

// The operations. Unless a comment says otherwise, the operands have the result's type.
const (
	// Const is N, in the form that [Eval] takes. The only constant Ptr is nil.
	Const Op = iota
	// Param reads the launch's arguments at byte N, as driver.Kernel.Layout has them.
	Param
	// Length is Param for the length of a slice: an I64 from 0 to [MaxLength].
	Length
	// Address is that of Memory.
	Address

	// ThreadIndex, BlockIndex, BlockSize and GridSize are U32s along axis N.
	ThreadIndex
	BlockIndex
	BlockSize
	GridSize
	// Lane is a thread's place in its warp, a U32. Warps are runs of WarpSize threads of a block, x first.
	Lane
	WarpSize
	// DynamicSize is the size of the Dynamic memory in bytes, a U32.
	DynamicSize

	Add
	Sub
	Mul
	// Div and Rem of integers give any value for a divisor of 0.
	Div
	Rem
	Neg
	Min
	Max
	And
	Or
	Xor
	Not
	// Shl and Shr take a U32 count, of any size.
	Shl
	Shr
	// MulHigh is the upper half of a product.
	MulHigh
	OnesCount
	LeadingZeros
	Reverse
	// Dot4 adds to its third operand the products of the four bytes of the others, which are signed for I32.
	Dot4

	Abs
	Sqrt
	FMA
	Floor
	Ceil
	Trunc
	// Rint rounds halves to even.
	Rint
	// Rounded is its operand. A product that passes through it is not fused with a sum.
	Rounded
	// Exp2, Log2, Rcp and Rsqrt are the approximations of package prim.
	Exp2
	Log2
	Rcp
	Rsqrt
	// FromHalf widens the bits of a 16-bit IEEE float, a U16, to an F32. ToHalf rounds the other way.
	FromHalf
	ToHalf

	// Eq, Ne, Lt and Le compare two operands of one type.
	Eq
	Ne
	Lt
	Le
	// Select is its second operand if the first is true, and else its third.
	Select
	// Convert goes between numbers. From a float to an integer it saturates, and NaN gives 0.
	Convert
	// Bitcast goes between numbers of one size, and from Ptr to U64.
	Bitcast
	// Offset is a Ptr plus N times an integer of 32 or 64 bits.
	Offset
	// Aligned is its operand, a Ptr that is known to be a multiple of N.
	Aligned

	// Get and Set read and write Var.
	Get
	Set
	// Load and Store access the memory N bytes past a Ptr, which is aligned to the type's size. Store's second operand is the value.
	Load
	Store
	// The atomics take a Ptr to global or shared memory and then their values, and
	// return what was there. They order no other access.
	AtomicLoad
	AtomicSwap
	// AtomicCAS stores its third operand if the second is there.
	AtomicCAS
	// AtomicAdd of an F32 may flush subnormal operands and results to zero.
	AtomicAdd
	AtomicMin
	AtomicMax
	AtomicAnd
	AtomicOr
	AtomicXor
	// Fence orders a thread's accesses, as the whole device sees them.
	Fence

	// Barrier waits for the threads of the block that have not returned, and orders their accesses.
	Barrier
	// WarpBarrier, Shuffle and Ballot wait for the threads of the warp that have not returned.
	WarpBarrier
	// Shuffle is the first operand of the lane that the second names, a U32 modulo the warp's size.
	// For a lane that has returned, or does not exist, it is any value.
	Shuffle
	// Ballot is a U64 with a bit for each lane whose Bool is true.
	Ballot

	// Check ends the thread unless its first operand is true, and reports Text with up to two more operands.
	Check
	// Print reports Text with up to report.MaxValues operands.
	Print

	// If runs Body or Else. Its N may be [Rare].
	If
	// Loop runs Body until a Break or a Return. Its N may be [Rare].
	// A greater N is the number of its turns, which fill the lanes of a vector: but for its exit and its counter it is
	// straight code, and no turn touches what another stores.
	Loop
	// Block runs Body once.
	Block
	// Break goes to the end of Target, a Loop or Block that encloses it. Like Return, it ends its list.
	Break
	// Return ends the thread.
	Return

	// Ops is the number of operations.
	Ops
)

// MaxLength bounds the length of a slice.
const MaxLength = 1 << 48

// Effect is how an operation depends on, or changes, more than its operands.
type Effect uint8

// The effects.
const (
	// Input gives a thread the same value wherever it is.
	Input Effect = iota
	// Pure computes from its operands alone.
	Pure
	// Reads can be dropped if its result is not used.
	Reads
	// Writes changes a variable or memory, or reports.
	Writes
	// Syncs deals with other threads.
	Syncs
	// Control decides what runs next.
	Control
)

// TypeSet is a set of types.
type TypeSet uint16

// Has reports whether a type is in the set.
func (s TypeSet) Has(t Type) bool { return s>>t&1 != 0 }

const (
	void     TypeSet = 1 << Void
	boolean  TypeSet = 1 << Bool
	pointer  TypeSet = 1 << Ptr
	words    TypeSet = 1<<U32 | 1<<U64
	wide             = words | 1<<I32 | 1<<I64
	integers         = wide | 1<<I8 | 1<<I16 | 1<<U8 | 1<<U16
	floats   TypeSet = 1<<F32 | 1<<F64
	numbers          = integers | floats
	scalars          = numbers | boolean | pointer

	// Same stands, for an operand, for the result's type.
	Same TypeSet = 1 << 14
	// AsFirst stands for the first operand's type.
	AsFirst TypeSet = 1 << 15
)

// Info is the shape of an operation.
type Info struct {
	Name     string
	Effect   Effect
	Result   TypeSet
	Operands []TypeSet
}

func op(name string, effect Effect, result TypeSet, operands ...TypeSet) Info {
	return Info{name, effect, result, operands}
}

var infos = [Ops]Info{
	Const:       op("const", Input, scalars),
	Param:       op("param", Input, scalars),
	Length:      op("length", Input, 1<<I64),
	Address:     op("address", Input, pointer),
	ThreadIndex: op("thread", Input, 1<<U32),
	BlockIndex:  op("blockindex", Input, 1<<U32),
	BlockSize:   op("blocksize", Input, 1<<U32),
	GridSize:    op("gridsize", Input, 1<<U32),
	Lane:        op("lane", Input, 1<<U32),
	WarpSize:    op("warpsize", Input, 1<<U32),
	DynamicSize: op("dynamicsize", Input, 1<<U32),

	Add:          op("add", Pure, numbers, Same, Same),
	Sub:          op("sub", Pure, numbers, Same, Same),
	Mul:          op("mul", Pure, numbers, Same, Same),
	Div:          op("div", Pure, numbers, Same, Same),
	Rem:          op("rem", Pure, integers, Same, Same),
	Neg:          op("neg", Pure, numbers, Same),
	Min:          op("min", Pure, numbers, Same, Same),
	Max:          op("max", Pure, numbers, Same, Same),
	And:          op("and", Pure, integers|boolean, Same, Same),
	Or:           op("or", Pure, integers|boolean, Same, Same),
	Xor:          op("xor", Pure, integers|boolean, Same, Same),
	Not:          op("not", Pure, integers|boolean, Same),
	Shl:          op("shl", Pure, integers, Same, 1<<U32),
	Shr:          op("shr", Pure, integers, Same, 1<<U32),
	MulHigh:      op("mulhigh", Pure, words, Same, Same),
	OnesCount:    op("onescount", Pure, words, Same),
	LeadingZeros: op("leadingzeros", Pure, words, Same),
	Reverse:      op("reverse", Pure, words, Same),
	Dot4:         op("dot4", Pure, 1<<I32|1<<U32, Same, Same, Same),

	Abs:      op("abs", Pure, floats, Same),
	Sqrt:     op("sqrt", Pure, floats, Same),
	FMA:      op("fma", Pure, floats, Same, Same, Same),
	Floor:    op("floor", Pure, floats, Same),
	Ceil:     op("ceil", Pure, floats, Same),
	Trunc:    op("trunc", Pure, floats, Same),
	Rint:     op("rint", Pure, floats, Same),
	Rounded:  op("rounded", Pure, floats, Same),
	Exp2:     op("exp2", Pure, 1<<F32, Same),
	Log2:     op("log2", Pure, 1<<F32, Same),
	Rcp:      op("rcp", Pure, 1<<F32, Same),
	Rsqrt:    op("rsqrt", Pure, 1<<F32, Same),
	FromHalf: op("fromhalf", Pure, 1<<F32, 1<<U16),
	ToHalf:   op("tohalf", Pure, 1<<U16, 1<<F32),

	Eq:      op("eq", Pure, boolean, scalars, AsFirst),
	Ne:      op("ne", Pure, boolean, scalars, AsFirst),
	Lt:      op("lt", Pure, boolean, numbers, AsFirst),
	Le:      op("le", Pure, boolean, numbers, AsFirst),
	Select:  op("select", Pure, scalars, boolean, Same, Same),
	Convert: op("convert", Pure, numbers, numbers),
	Bitcast: op("bitcast", Pure, numbers, numbers|pointer),
	Offset:  op("offset", Pure, pointer, Same, wide),
	Aligned: op("aligned", Pure, pointer, Same),

	Get:        op("get", Reads, scalars),
	Set:        op("set", Writes, void, scalars),
	Load:       op("load", Reads, scalars, pointer),
	Store:      op("store", Writes, void, pointer, scalars),
	AtomicLoad: op("atomicload", Syncs, wide, pointer),
	AtomicSwap: op("atomicswap", Syncs, wide, pointer, Same),
	AtomicCAS:  op("atomiccas", Syncs, wide, pointer, Same, Same),
	AtomicAdd:  op("atomicadd", Syncs, wide|floats, pointer, Same),
	AtomicMin:  op("atomicmin", Syncs, wide, pointer, Same),
	AtomicMax:  op("atomicmax", Syncs, wide, pointer, Same),
	AtomicAnd:  op("atomicand", Syncs, wide, pointer, Same),
	AtomicOr:   op("atomicor", Syncs, wide, pointer, Same),
	AtomicXor:  op("atomicxor", Syncs, wide, pointer, Same),
	Fence:      op("fence", Syncs, void),

	Barrier:     op("barrier", Syncs, void),
	WarpBarrier: op("warpbarrier", Syncs, void),
	Shuffle:     op("shuffle", Syncs, numbers, Same, 1<<U32),
	Ballot:      op("ballot", Syncs, 1<<U64, boolean),

	Check: op("check", Writes, void, boolean),
	Print: op("print", Writes, void),

	If:     op("if", Control, void, boolean),
	Loop:   op("loop", Control, void),
	Block:  op("block", Control, void),
	Break:  op("break", Control, void),
	Return: op("return", Control, void),
}

// Info returns the operation's row of the table, which must not be changed.
func (o Op) Info() *Info { return &infos[o] }

func (o Op) String() string { return infos[o].Name }

// IsAtomic reports whether the operation is one of the atomics.
func (o Op) IsAtomic() bool { return AtomicLoad <= o && o <= AtomicXor }

// Meets reports whether the operation waits for other threads.
func (o Op) Meets() bool { return Barrier <= o && o <= Ballot }
