package gofront_test

import (
	"encoding/binary"
	"fmt"

	"github.com/kiln/kiln/internal/ir"
)

// machine runs one thread of unoptimised IR. It panics if that reads what was never written, or leaves its memory.
type machine struct {
	args    []byte
	results []int64
	vars    map[*ir.Var]int64
	// An address is an index in areas, and below that 32 bits of offset. The first area is nil.
	areas    []area
	memories map[*ir.Memory]int64

	failure, printed string
	failedAt         ir.Pos
	// turns counts those of all loops. Past maxTurns, the thread is ended.
	turns int
}

const maxTurns = 100_000

type area struct {
	bytes   []byte
	written []bool
}

func newMachine() *machine {
	return &machine{vars: map[*ir.Var]int64{}, areas: make([]area, 1), memories: map[*ir.Memory]int64{}}
}

func (m *machine) allocate(size int, data []byte) int64 {
	a := area{make([]byte, size), make([]bool, size)}
	for i := range copy(a.bytes, data) {
		a.written[i] = true
	}
	m.areas = append(m.areas, a)
	return int64(len(m.areas)-1) << 32
}

// pass adds a slice to the arguments, and returns a function that reads it back.
func (m *machine) pass(words []uint64) func() []uint64 {
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	address := m.allocate(len(data), data)
	m.args, _ = binary.Append(m.args, binary.LittleEndian, []int64{address, int64(len(words))})
	return func() []uint64 {
		now := make([]uint64, len(words))
		_, _ = binary.Decode(m.areas[address>>32].bytes, binary.LittleEndian, now)
		return now
	}
}

// runOn runs a kernel whose parameters are slices of words, and returns the last.
func runOn(k *ir.Kernel, slices ...[]uint64) ([]uint64, *machine) {
	m := newMachine()
	var last func() []uint64
	for _, words := range slices {
		last = m.pass(words)
	}
	m.run(k)
	return last(), m
}

func (m *machine) run(k *ir.Kernel) {
	m.results = make([]int64, k.Instrs)
	for _, memory := range k.Memories {
		m.memories[memory] = m.allocate(int(memory.Size), memory.Data)
	}
	m.list(k.Body)
}

// list returns the Break, Return or Check that ended a list early, or nil.
func (m *machine) list(body []*ir.Instr) *ir.Instr {
	for _, in := range body {
		var end *ir.Instr
		switch in.Op {
		case ir.If:
			if m.results[in.Args[0].ID] != 0 {
				end = m.list(in.Body)
			} else {
				end = m.list(in.Else)
			}
		case ir.Loop:
			for end == nil {
				if m.turns++; m.turns > maxTurns {
					return in
				}
				end = m.list(in.Body)
			}
		case ir.Block:
			end = m.list(in.Body)
		case ir.Break, ir.Return:
			return in
		case ir.Check:
			if m.results[in.Args[0].ID] == 0 {
				m.failure, m.failedAt = m.format(in.Text, in.Args[1:]), in.Pos
				return in
			}
		default:
			m.results[in.ID] = m.compute(in)
		}
		if end != nil && end.Target != in {
			return end
		}
	}
	return nil
}

func (m *machine) format(text string, args []*ir.Instr) string {
	values := make([]any, len(args))
	for i, arg := range args {
		switch n := m.results[arg.ID]; {
		case arg.Type == ir.Bool:
			values[i] = n != 0
		case arg.Type.IsFloat():
			values[i] = ir.FloatOf(arg.Type, n)
		case arg.Type.IsSigned():
			values[i] = n
		default:
			values[i] = uint64(n)
		}
	}
	return fmt.Sprintf(text, values...)
}

func decode(t ir.Type, data []byte) int64 {
	var word [8]byte
	copy(word[:], data[:t.Size()])
	return ir.Wrap(t, int64(binary.LittleEndian.Uint64(word[:])))
}

func (m *machine) at(address int64, t ir.Type) area {
	if address%t.Size() != 0 {
		panic("a misaligned access")
	}
	a, from := m.areas[address>>32], address&(1<<32-1)
	return area{a.bytes[from : from+t.Size()], a.written[from : from+t.Size()]}
}

func (m *machine) compute(in *ir.Instr) int64 {
	var x [3]int64
	for i, arg := range in.Args[:min(len(in.Args), 3)] {
		x[i] = m.results[arg.ID]
	}
	switch in.Op {
	case ir.Const:
		return in.N
	case ir.Param, ir.Length:
		return decode(in.Type, m.args[in.N:])
	case ir.Address:
		return m.memories[in.Memory]
	case ir.Offset:
		return x[0] + in.N*x[1]
	case ir.ThreadIndex, ir.BlockIndex:
	case ir.BlockSize, ir.GridSize:
		return 1
	case ir.Set:
		m.vars[in.Var] = x[0]
	case ir.Get:
		n, set := m.vars[in.Var]
		if !set {
			panic(in.Pos.String() + ": a variable is read before it is set")
		}
		return n
	case ir.Load:
		a := m.at(x[0]+in.N, in.Type)
		if !a.written[0] {
			panic(in.Pos.String() + ": memory is read before it is written")
		}
		return decode(in.Type, a.bytes)
	case ir.Store:
		a := m.at(x[0]+in.N, in.Args[1].Type)
		for i := range a.bytes {
			a.bytes[i], a.written[i] = byte(x[1]>>(8*i)), true
		}
	case ir.Print:
		m.printed += m.format(in.Text, in.Args)
	default:
		return ir.Eval(in.Op, in.Type, in.Args[0].Type, x[0], x[1], x[2])
	}
	return 0
}
