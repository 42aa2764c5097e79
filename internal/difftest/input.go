package difftest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// buffer is a slice parameter. Neighbours with one type of element are views of one region, and may overlap.
type buffer struct {
	name    string
	element *typ
}

// Input is the arguments of one launch.
type Input struct {
	// Scalars are an int8, a float32, a float64, a uint64, an int32 and two ints, as ir.Eval holds them.
	Scalars []int64
	Views   []View
	Memory  []byte
}

// View is a slice of an input's memory, which starts Offset bytes into it.
// Each thread but the last takes Stride elements off its length.
type View struct{ Offset, Len, Stride int }

// regions calls visit with each buffer's region, and says whether the buffer is the first in it.
func (p *Program) regions(visit func(b buffer, first bool, offset, size int)) {
	end := 0
	for i, b := range p.buffers {
		size, first := p.Threads*window*b.element.size(), i == 0 || i%2 == 1
		if first {
			end += size
		}
		visit(b, first, end-size, size)
	}
}

// Inputs returns the program's inputs. The first are tame, and the later have edge values and misaligned views.
func (p *Program) Inputs() []Input {
	g := &generator{Rand: rand.New(rand.NewPCG(p.Seed, 2))}
	inputs := make([]Input, 6)
	for i := range inputs {
		in, wild, length := &inputs[i], 12*i, shortest+g.IntN(longest-shortest+1)
		for _, v := range scalarParams {
			in.Scalars = append(in.Scalars, g.bits(v.t.scalar, wild))
		}
		p.regions(func(b buffer, first bool, offset, size int) {
			for first && len(in.Memory) < offset+size {
				t := b.element.scalar
				if b.element == recordType {
					t = ir.I32
				}
				in.Memory = binary.LittleEndian.AppendUint64(in.Memory, uint64(g.bits(t, wild)))[:len(in.Memory)+int(t.Size())]
			}
			start := pick(g, 0, 0, 16, window-longest, window-longest)
			if g.chance(wild) {
				start, length = g.IntN(6), shortest+g.IntN(longest-shortest+1)
			}
			in.Views = append(in.Views, View{offset + start*b.element.size(), length + (p.Threads-1)*window, window})
		})
	}
	return inputs
}

// bits picks a small number or, with a chance in percent, a wild one.
func (g *generator) bits(t ir.Type, wild int) int64 {
	switch {
	case g.chance(wild / 4):
		return ir.Wrap(t, int64(g.Uint64()))
	case g.chance(wild):
		return pick(g, edges[t]...)
	case t.IsFloat():
		return ir.FloatBits(t, float64(g.IntN(2000)-500)/100)
	}
	return g.Int64N(9)
}

// Compare describes the first difference between two memories that the program has left, or returns nil. All NaNs are equal.
func (p *Program) Compare(got, want []byte) (err error) {
	p.regions(func(b buffer, first bool, offset, size int) {
		t, step := b.element.scalar, min(b.element.size(), 8)
		if !first || slices.Equal(got[offset:offset+size], want[offset:offset+size]) {
			return
		}
		for at := offset; at < offset+size && err == nil; at += step {
			x, y := word(got[at:at+step]), word(want[at:at+step])
			if !Equal(t, x, y) {
				err = fmt.Errorf("element %d of the region of %s is %#x, want %#x", (at-offset)/b.element.size(), b.name, uint64(x), uint64(y))
			}
		}
	})
	return err
}

func word(bytes []byte) int64 {
	var padded [8]byte
	copy(padded[:], bytes)
	return int64(binary.LittleEndian.Uint64(padded[:]))
}

// Equal reports whether two values of a type have the same bits, or are both NaNs.
func Equal(t ir.Type, x, y int64) bool { return x == y || IsNaN(t, x) && IsNaN(t, y) }

// IsNaN reports whether a value of any type is a NaN.
func IsNaN(t ir.Type, n int64) bool {
	x := ir.FloatOf(t, n)
	return t.IsFloat() && x != x
}
