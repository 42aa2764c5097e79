package kernels

import (
	"github.com/kiln/kiln/gpu"
	"github.com/kiln/kiln/gpu/gmath"
)

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}

func Fill[T float32 | int8](t gpu.Thread, x []T, value T) {
	if i := t.Index(); i < len(x) {
		x[i] = value
	}
}

func Fill_int8(t gpu.Thread, x *int8) { *x = -1 }

func Größe(t gpu.Thread, länge *int, shape []bool) { *länge = len(shape) }

type Particle struct {
	Tag      int8
	_        [5]byte
	Half     gpu.Float16
	Mass     float64
	I, class bool
	At       [3]float32
	Z        complex64
	End      struct{}
}

type Cloud struct {
	errno     uint8
	Particles []Particle
	Rows      [2][]int32
}

func Weigh(t gpu.Thread, out []float64, c Cloud, _ struct{}, switch_ [2]int16, double Particle, z complex128) {
	p := c.Particles[1]
	out[0] = float64(c.errno) + float64(p.Tag) + float64(p.Half.Float32()) + p.Mass + float64(p.At[2]) + float64(imag(p.Z))
	out[1] = float64(c.Rows[1][0]) + float64(switch_[1]) + double.Mass + imag(z)
}

func Mark(t gpu.Thread, c Cloud) { c.Particles[0].I = true }

//kiln:block 64
func Sum(t gpu.Thread, out, x []int64) {
	partial, me := gpu.Shared[[64]int64](t), t.ThreadIdx().X
	partial[me] = x[t.Index()]
	for step := 32; step > 0; step /= 2 {
		t.Barrier()
		if me < step {
			partial[me] += partial[me+step]
		}
	}
	if me == 0 {
		out[t.BlockIdx().X] = partial[0]
	}
}

func Count(t gpu.Thread, out *[4][5][3]int32) {
	if x, y, z := t.Index(), t.IndexY(), t.IndexZ(); x < 3 && y < 5 && z < 4 {
		out[z][y][x]++
	}
}

func Exact(t gpu.Thread, x []float32, n []int32) {
	x[0] = float32(x[0]*x[0]) - x[1]
	x[2] = x[2] / 2
	x[3] = gmath.Sqrt(x[3]) + 0x1p-30
	if n[0]+1 < n[0] {
		n[0] = 7
	}
}

func Print(t gpu.Thread, x float32) {
	gpu.Printf("thread %d of %s: %v %t %v 100%%\n", t.Index(), `"??/\"`, x, x > 0, complex(float32(1), -2))
}

func Panic(t gpu.Thread) { panic("50% */ \"off\"") }
