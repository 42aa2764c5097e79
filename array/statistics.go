package array

import (
	"errors"
	"math"

	"github.com/kiln/kiln/array/internal/lazy"
	"github.com/kiln/kiln/internal/fused"
)

// Mean returns the mean along some axes, or along all if none is named. Integers give float32, and no elements NaN.
func (a *Array) Mean(axes ...int) *Array { return a.reduce(&rMean, 0, axes) }

// Var returns the mean square of the distance from the mean.
func (a *Array) Var(axes ...int) *Array { return a.reduce(&rVar, 0, axes) }

// Std returns the square root of [Array.Var].
func (a *Array) Std(axes ...int) *Array { return a.reduce(&rStd, 0, axes) }

// VarCorrected is [Array.Var] with the divisor n - correction, or 0 if that is negative. A correction of 1 gives a sample's variance.
func (a *Array) VarCorrected(correction float64, axes ...int) *Array {
	return a.reduce(&rVar, correction, axes)
}

// StdCorrected returns the square root of [Array.VarCorrected].
func (a *Array) StdCorrected(correction float64, axes ...int) *Array {
	return a.reduce(&rStd, correction, axes)
}

// Norm returns the square root of the sum of squares. It is right wherever the result itself is in the type's range.
func (a *Array) Norm(axes ...int) *Array { return a.reduce(&rNorm, 2, axes) }

// PNorm is [Array.Norm] with another power. For +Inf and -Inf it is the greatest and the least magnitude, and for 0 the number of elements that are not zero.
func (a *Array) PNorm(p float64, axes ...int) *Array { return a.reduce(&rNorm, p, axes) }

// LogSumExp returns log(sum(exp(a))), without overflow.
func (a *Array) LogSumExp(axes ...int) *Array { return a.reduce(&rLogSumExp, 0, axes) }

var (
	rMean      = reduction{"mean", (*work).mean, meanBack}
	rVar       = reduction{"var", widened((*work).variance), varianceBack}
	rStd       = reduction{"std", widened((*work).deviation), deviationBack}
	rNorm      = reduction{"norm", widened((*work).norm), normBack}
	rLogSumExp = reduction{"logsumexp", widened((*work).logSumExp), logSumExpBack}
)

// widened makes a function of floats compute in at least float32, and round once at its end.
func widened(f func(*work, lazy.Value, over) lazy.Value) func(*work, lazy.Value, over) lazy.Value {
	return func(w *work, x lazy.Value, o over) lazy.Value { return w.cast(f(w, w.widen(x), o), o.given.floating()) }
}

func (w *work) mean(x lazy.Value, o over) lazy.Value {
	if o.given.IsFloat() || o.given.Size() == 8 {
		return w.fold(fused.Mean, w.cast(x, o.given.floating()), o)
	}
	// The sum of narrower integers is exact.
	return w.apply(fDiv, w.widen(rSum.forward(w, x, o)), number(Float32, float64(o.count)))
}

func meanBack(w *work, g, x, _ lazy.Value, o over) lazy.Value {
	return w.broadcast(w.apply(fDiv, g, like(g, float64(o.count))), x.Shape)
}

func (w *work) centred(x lazy.Value, o over) lazy.Value {
	return w.apply(fSub, x, w.fold(fused.Mean, x, o))
}

func (o over) freedom() float64 { return max(float64(o.count)-o.number, 0) }

func (w *work) variance(x lazy.Value, o over) lazy.Value {
	squares := w.apply(fSquare, w.centred(x, o))
	if o.number == 0 {
		return w.fold(fused.Mean, squares, o)
	}
	return w.apply(fDiv, w.fold(fused.Sum, squares, o), like(x, o.freedom()))
}

func varianceBack(w *work, g, x, _ lazy.Value, o over) lazy.Value {
	return w.chain(w.chain(g, like(g, 2/o.freedom())), w.centred(x, o))
}

func (w *work) deviation(x lazy.Value, o over) lazy.Value { return w.apply(fSqrt, w.variance(x, o)) }

func deviationBack(w *work, g, x, y lazy.Value, o over) lazy.Value {
	scale := w.apply(fReciprocal, w.apply(fMul, y, like(y, o.freedom())))
	return w.chain(w.chain(w.unlessZero(y, g), scale), w.centred(x, o))
}

// unlessZero returns v, or 0 where test is 0.
func (w *work) unlessZero(test, v lazy.Value) lazy.Value {
	return w.apply(fWhere, w.apply(fEq, test, like(test, 0)), like(v, 0), v)
}

func (w *work) norm(x lazy.Value, o over) lazy.Value {
	p := o.number
	switch {
	case math.IsNaN(p):
		w.fail(errors.New("the power is NaN"))
	case p == 2:
		return w.euclidean(x, o)
	case p == 1:
		return w.fold(fused.Sum, w.apply(fAbs, x), o)
	case p == 0:
		return w.cast(w.fold(fused.Sum, w.cast(w.cast(x, Bool), Int64), o), typeOf(x))
	case o.count == 0 && p > 0:
		return w.ofNothing(x, o, typeOf(x), 0)
	case o.count == 0 && !math.IsInf(p, 0):
		return w.ofNothing(x, o, typeOf(x), math.Inf(1))
	}
	sizes := w.apply(fAbs, x)
	scale := dominant(p).forward(w, sizes, o)
	if math.IsInf(p, 0) {
		return scale
	}
	sum := w.fold(fused.Sum, w.apply(fPow, w.apply(fDiv, sizes, scale), like(x, p)), o)
	scaled := w.apply(fMul, scale, w.apply(fPow, sum, like(x, 1/p)))
	return w.apply(fWhere, w.apply(fOr, w.apply(fIsInf, scale), w.apply(fEq, scale, like(x, 0))), scale, scaled)
}

// dominant finds the magnitude that has the greatest pth power.
func dominant(p float64) *reduction {
	if p < 0 {
		return &rMin
	}
	return &rMax
}

// euclidean reads x once. It sums the squares three times over, as they are and scaled down and up, and takes the sum that is in range.
func (w *work) euclidean(x lazy.Value, o over) lazy.Value {
	squares := func(v lazy.Value) lazy.Value { return w.fold(fused.Sum, w.apply(fSquare, v), o) }
	sum := squares(x)
	if o.given <= Float16 && o.given.Size() < 8 {
		return w.apply(fSqrt, sum) // These squares are far inside the range of float32.
	}
	// A sum below tiny may have lost terms. Elements below floor add nothing to one that overflows, and would be slow subnormals.
	down, floor, up, tiny := 0x1p-66, 0x1p10, 0x1p90, 0x1p-60
	if typeOf(x) == Float64 {
		down, floor, up, tiny = 0x1p-514, 0x1p10, 0x1p600, 0x1p-500
	}
	root := func(v lazy.Value, scale float64) lazy.Value {
		return w.apply(fMul, w.apply(fSqrt, squares(w.apply(fMul, v, like(x, scale)))), like(x, 1/scale))
	}
	large, small := root(w.apply(fMaximum, w.apply(fAbs, x), like(x, floor)), down), root(x, up)
	moderate := w.apply(fWhere, w.apply(fLt, sum, like(x, tiny)), small, w.apply(fSqrt, sum))
	return w.apply(fWhere, w.apply(fIsFinite, sum), moderate, large)
}

func normBack(w *work, g, x, y lazy.Value, o over) lazy.Value {
	p := o.number
	switch {
	case p == 0 || o.count == 0:
		return noGradient
	case p == 2:
		return w.chain(w.unlessZero(y, g), w.apply(fDiv, x, y))
	case p == 1:
		return w.chain(g, w.apply(fSign, x))
	case math.IsInf(p, 0):
		return w.chain(dominant(p).backward(w, g, w.apply(fAbs, x), y, o), w.apply(fSign, x))
	}
	slope := w.apply(fCopysign, w.apply(fPow, w.apply(fDiv, w.apply(fAbs, x), y), like(x, p-1)), x)
	return w.chain(w.unlessZero(y, g), w.unlessZero(x, slope))
}

func (w *work) logSumExp(x lazy.Value, o over) lazy.Value {
	if o.count == 0 {
		return w.ofNothing(x, o, typeOf(x), math.Inf(-1))
	}
	top := w.fold(fused.Max, x, o)
	sum := w.fold(fused.Sum, w.apply(fExp, w.apply(fSub, x, top)), o)
	return w.apply(fWhere, w.apply(fIsInf, top), top, w.apply(fAdd, top, w.apply(fLog, sum)))
}

// logSumExpBack does not use exp(x - y), which has the rounding error of a large y.
func logSumExpBack(w *work, g, x, _ lazy.Value, o over) lazy.Value {
	return w.chain(g, w.softmax(x, o))
}
