package ptx

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/ir"
)

// spaces spells where a pointer points. Tables are in global memory, which serves threads that read different entries at once.
var spaces = [...]string{ir.Local: ".local", ir.Shared: ".shared", ir.Dynamic: ".shared", ir.Table: ".global", ir.Global: ".global"}

// space is "" for a generic address.
func (k *kernel) space(p *ir.Instr) string {
	if space, known := k.pointers.Space(p); known {
		return spaces[space]
	}
	return ""
}

// access qualifies a load or a store.
func (k *kernel) access(p *ir.Instr) string {
	space := k.space(p)
	for p.Op == ir.Offset || p.Op == ir.Aligned {
		p = p.Args[0]
	}
	if p.Op == ir.Param && slices.Contains(k.Streamed, p.N) {
		return space + ".cs"
	}
	return space
}

func at(base string, offset int64) string {
	if offset == 0 {
		return "[" + base + "]"
	}
	return "[" + base + "+" + strconv.FormatInt(offset, 10) + "]"
}

func (k *kernel) param(in *ir.Instr) string {
	i, _ := slices.BinarySearch(k.offsets, int(in.N)+1)
	value := k.load(in.Type, "ld.param", at("$p"+strconv.Itoa(i-1), in.N-int64(k.offsets[i-1])))
	if in.Type == ir.Ptr && k.space(in) != "" {
		return k.def(long, "cvta.to.global.u64", value)
	}
	return value
}

func (k *kernel) address(in *ir.Instr) string {
	k.used[in.Memory.ID] = true
	switch symbol := k.symbol(in.Memory); {
	case k.space(in) == "":
		return k.def(long, "cvta"+spaces[in.Memory.Space]+".u64", symbol)
	case k.classOf(in) == word:
		return k.def(word, "mov.u32", symbol)
	default:
		return k.def(long, "mov.u64", symbol)
	}
}

// generic returns the address of a pointer that is valid in every space.
func (k *kernel) generic(p *ir.Instr) string {
	value := k.values[p.ID]
	if k.space(p) == "" {
		return value
	}
	if k.classOf(p) == word {
		value = k.def(long, "cvt.u64.u32", value)
	}
	return k.def(long, "cvta"+k.space(p)+".u64", value)
}

func (k *kernel) offset(in *ir.Instr) string {
	base, index, scale := k.values[in.Args[0].ID], in.Args[1], strconv.FormatInt(in.N, 10)
	switch c := k.classOf(in); {
	case index.Op == ir.Const && c == word:
		return k.def(c, "add.s32", base, literal(ir.I32, int64(int32(index.N*in.N))))
	case index.Op == ir.Const:
		return k.def(c, "add.s64", base, literal(ir.I64, index.N*in.N))
	case c == word:
		return k.def(c, "mad.lo.s32", k.convert(ir.I32, index), scale, base)
	case classOf(index.Type) == word && in.N == ir.Wrap(ir.I32, in.N):
		return k.def(c, "add.s64", base, k.def(c, "mul.wide"+held[index.Type], k.values[index.ID], scale))
	case bits.OnesCount64(uint64(in.N)) == 1:
		return k.def(c, "add.s64", base, k.def(c, "shl.b64", k.convert(ir.I64, index), strconv.Itoa(bits.TrailingZeros64(uint64(in.N)))))
	default:
		return k.def(c, "mad.lo.s64", k.convert(ir.I64, index), scale, base)
	}
}

func (k *kernel) load(t ir.Type, op, address string) string {
	if t == ir.Bool {
		return k.def(predicate, "setp.ne.u32", k.def(word, op+".u8", address), "0")
	}
	return k.def(classOf(t), op+stored[t], address)
}

func (k *kernel) variable(v *ir.Var) (register string, c class) {
	if c = classOf(v.Type); v.Type == ir.Ptr {
		c = classOfPointer(k.pointers.SpaceOfVar(v))
	}
	if k.vars[v.ID] == "" {
		k.vars[v.ID] = k.register(c)
	}
	return k.vars[v.ID], c
}

var atomics = [ir.Ops]string{
	ir.AtomicSwap: ".exch", ir.AtomicCAS: ".cas", ir.AtomicAdd: ".add", ir.AtomicMin: ".min", ir.AtomicMax: ".max",
	ir.AtomicAnd: ".and", ir.AtomicOr: ".or", ir.AtomicXor: ".xor",
}

// everyLane is the mask of a warp operation. Lanes that have exited do not count.
const everyLane = "0xffffffff"

func (k *kernel) effect(in *ir.Instr) {
	result := &k.values[in.ID]
	switch in.Op {
	case ir.Get:
		register, c := k.variable(in.Var)
		*result = k.def(c, "mov"+raw[c], register)
	case ir.Set:
		register, c := k.variable(in.Var)
		k.emit("mov"+raw[c], register, k.values[in.Args[0].ID])
	case ir.Load:
		k.read(in)
	case ir.Store:
		k.write(in)
	case ir.Fence:
		k.emit("fence.sc.gpu")
	case ir.Barrier:
		k.emit("bar.sync", "0")
	case ir.WarpBarrier:
		k.emit("bar.warp.sync", everyLane)
	case ir.Ballot:
		*result = k.def(long, "cvt.u64.u32", k.def(word, "vote.sync.ballot.b32", k.values[in.Args[0].ID], everyLane))
	case ir.Shuffle:
		*result = k.shuffle(in)
	default:
		*result = k.atomic(in)
	}
}

func vector(registers []string) (suffix, operand string) {
	return ".v" + strconv.Itoa(len(registers)), "{" + strings.Join(registers, ", ") + "}"
}

func (k *kernel) read(in *ir.Instr) {
	op, members := "ld"+k.access(in.Args[0]), k.vectors[in]
	if space, known := k.pointers.Space(in.Args[0]); known && space == ir.Table {
		op += ".nc" // No buffer may be read so: the assembler could move the load above Waits.
	}
	switch {
	case members == nil:
		k.values[in.ID] = k.load(in.Type, op, at(k.inRegister(in.Args[0]), in.N))
	case k.values[in.ID] != "":
	case in.Type.Size() == 2:
		k.readHalves(op, members, at(k.inRegister(in.Args[0]), members[0].N))
	default:
		registers := make([]string, len(members))
		for i, member := range members {
			registers[i] = k.register(classOf(in.Type))
			k.values[member.ID] = registers[i]
		}
		suffix, operand := vector(registers)
		k.emit(op+suffix+stored[in.Type], operand, at(k.inRegister(in.Args[0]), members[0].N))
	}
}

// words returns the suffix and the operand of an access to some registers of 32 bits.
func words(registers []string) (suffix, operand string) {
	if len(registers) == 1 {
		return ".b32", registers[0]
	}
	suffix, operand = vector(registers)
	return suffix + ".b32", operand
}

// readHalves loads whole words, which the assembler takes apart for free where their halves are floats.
func (k *kernel) readHalves(op string, members []*ir.Instr, address string) {
	registers := make([]string, len(members)/2)
	for i := range registers {
		registers[i] = k.register(word)
	}
	suffix, operand := words(registers)
	k.emit(op+suffix, operand, address)
	for i, register := range registers {
		halves := []string{k.register(half), k.register(half)}
		_, pair := vector(halves)
		k.emit("mov.b32", pair, register)
		for j, member := range members[2*i:][:2] {
			k.setHalf(member, halves[j])
		}
	}
}

// setHalf gives an integer of 16 bits its value, and returns the register that holds it extended.
func (k *kernel) setHalf(in *ir.Instr, register string) string {
	k.halves[in], k.values[in.ID] = register, k.def(word, "cvt"+held[in.Type]+stored[in.Type], register)
	return k.values[in.ID]
}

// half returns an integer of 16 bits in a register of that size.
func (k *kernel) half(x *ir.Instr) string {
	if register, ok := k.halves[x]; ok {
		return register
	}
	return k.def(half, "cvt.u16.u32", k.inRegister(x))
}

func (k *kernel) write(in *ir.Instr) {
	op, x, members := "st"+k.access(in.Args[0]), in.Args[1], k.vectors[in]
	if x.Type == ir.Bool {
		k.values[in.ID] = k.def(word, "selp.b32", "1", "0", k.values[x.ID])
	} else {
		k.values[in.ID] = k.inRegister(x)
	}
	if members == nil {
		k.emit(op+stored[x.Type], at(k.inRegister(in.Args[0]), in.N), k.values[in.ID])
		return
	}
	registers := make([]string, len(members))
	for i, member := range members {
		registers[i] = k.values[member.ID]
	}
	if slices.Contains(registers, "") {
		return
	}
	suffix, operand := vector(registers)
	if suffix += stored[x.Type]; x.Type.Size() == 2 {
		registers = registers[:len(members)/2]
		for i := range registers {
			_, pair := vector([]string{k.half(members[2*i].Args[1]), k.half(members[2*i+1].Args[1])})
			registers[i] = k.def(word, "mov.b32", pair)
		}
		suffix, operand = words(registers)
	}
	k.emit(op+suffix, at(k.inRegister(in.Args[0]), members[0].N), operand)
}

func (k *kernel) atomic(in *ir.Instr) string {
	c, space := classOf(in.Type), k.space(in.Args[0])
	operands := []string{at(k.inRegister(in.Args[0]), 0)}
	for _, arg := range in.Args[1:] {
		operands = append(operands, k.values[arg.ID])
	}
	t := raw[c]
	switch {
	case in.Op == ir.AtomicLoad:
		return k.def(c, "ld.relaxed.gpu"+space+t, operands...)
	case in.Op == ir.AtomicAdd && in.Type.IsInt():
		t = held[in.Type.Unsigned()]
	case in.Op == ir.AtomicMin || in.Op == ir.AtomicMax:
		t = held[in.Type]
	}
	return k.def(c, "atom"+space+atomics[in.Op]+t, operands...)
}

func (k *kernel) shuffle(in *ir.Instr) string {
	c, value := classOf(in.Type), k.inRegister(in.Args[0])
	move := func(c class, value string) string {
		return k.def(c, "shfl.sync.idx.b32", value, k.values[in.Args[1].ID], "31", everyLane)
	}
	if c != long && c != double {
		return move(c, value)
	}
	halves := []string{k.register(word), k.register(word)}
	_, pair := vector(halves)
	k.emit("mov.b64", pair, value)
	_, pair = vector([]string{move(word, halves[0]), move(word, halves[1])})
	return k.def(c, "mov.b64", pair)
}
