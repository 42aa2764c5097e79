package array

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/internal/scalar"
)

var (
	fBits    = scalar.Lookup("bits64")
	fUniform = [...]*scalar.Function{Float32: scalar.Lookup("uniform32"), Float64: scalar.Lookup("uniform64")}
	fNormal  = [...]*scalar.Function{Float32: scalar.Lookup("normal32"), Float64: scalar.Lookup("normal64")}
)

// Uniform returns random floats in [0, 1). Element i comes from gpu.NewRand(seed, i), whatever the shape and the device.
// The seed is a plain integer, or a [*kiln.Var] of one.
func Uniform(at kiln.Place, t Type, seed Operand, shape ...int) *Array {
	w, sizes := create("uniform", at, t, shape)
	if !w.needFloat(t) {
		return w.failed()
	}
	v := w.draw(fUniform[t.wide()], seed, sizes)
	if t != t.wide() {
		// Rounding to the nearest would reach 1.
		levels := [...]float64{Float16: 1 << 11, BFloat16: 1 << 8}[t]
		v = w.apply(fMul, w.apply(fFloor, w.apply(fMul, v, like(v, levels))), like(v, 1/levels))
	}
	return w.finish(w.cast(v, t))
}

// Normal is [Uniform] for the standard normal distribution. Its last bits may differ between devices.
func Normal(at kiln.Place, t Type, seed Operand, shape ...int) *Array {
	w, sizes := create("normal", at, t, shape)
	if !w.needFloat(t) {
		return w.failed()
	}
	return w.finish(w.cast(w.draw(fNormal[t.wide()], seed, sizes), t))
}

// Integers is [Uniform] for the integers from low up to but without high. Its bias is below (high - low) / 2⁶⁴.
func Integers(at kiln.Place, t Type, seed Operand, low, high int64, shape ...int) *Array {
	w, sizes := create("integers", at, t, shape)
	switch {
	case !t.isInteger():
		w.failf("%v is not an integer type", t)
	case low >= high:
		w.failf("there is no integer from %d up to %d", low, high)
	case !Number(low).fits(t) || !Number(high-1).fits(t):
		w.failf("the integers from %d up to %d do not fit in %v", low, high, t)
	}
	v := w.apply(fMod, w.draw(fBits, seed, sizes), integer(Uint64, high-low))
	return w.finish(w.cast(w.apply(fAdd, v, integer(Uint64, low)), t))
}

func (w *work) needFloat(t Type) bool {
	if !t.IsFloat() {
		w.failf("%v is not a float type", t)
	}
	return w.err == nil
}

func (w *work) draw(f *scalar.Function, seed Operand, shape []int) lazy.Value {
	start := operand(seed, new(Array))
	if w.admit(start); w.err == nil && (start.form != literal || !start.Type().isInteger()) {
		w.failf("the seed %s is not a plain integer", start.String())
	}
	return w.apply(f, w.convert(start, Uint64), w.iota(shape))
}
