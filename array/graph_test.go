package array_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

func recorded(t *testing.T, dev *kiln.Device, f func(s *kiln.Stream) error) *kiln.Graph {
	t.Helper()
	g, err := kiln.Record(dev, f)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, g.Close()) })
	return g
}

func bufferOf(t *testing.T, a *array.Array) *kiln.Buffer[float32] {
	t.Helper()
	b, err := array.Buffer[float32](t.Context(), a)
	succeed(t, err)
	return b
}

func TestReplaysFollowInputsAndVariables(t *testing.T) {
	dev := sharedDevice(t)
	x, scale := floats32(dev, 1, 2, 3), kiln.NewVar(2.0)
	before := x.Add(10)
	var y, total *array.Array
	g := recorded(t, dev, func(s *kiln.Stream) error {
		y = x.Square().On(s).Mul(scale).Add(before)
		total = y.Sum()
		return array.Eval(t.Context(), y, total)
	})
	holds(t, y, "float32[3]", 0, 0, 0)
	succeed(t, g.Replay(dev))
	holds(t, y, "float32[3]", 13, 20, 31)

	// What was built from a result keeps the value that it had.
	earlier := total.Neg()
	scale.Set(-1)
	succeed(t, errors.Join(x.Set(x.Step(0, -1)), g.Replay(dev)))
	holds(t, y, "float32[3]", 2, 8, 12)
	holds(t, total.Add(earlier), "float32[]", 22-64)

	succeed(t, errors.Join(before.Set(0), x.Close(), g.Replay(dev)))
	holds(t, total, "float32[]", -14)

	// A result is an input like any other to a second graph.
	var twice *array.Array
	second := recorded(t, dev, func(s *kiln.Stream) error {
		twice = y.Add(y.On(s))
		return array.Eval(t.Context(), twice)
	})
	scale.Set(1)
	succeed(t, errors.Join(g.Replay(dev), second.Replay(dev)))
	holds(t, twice, "float32[3]", 18, 8, 2)
}

func TestVariablesOutsideGraphsGiveTheirPresentValue(t *testing.T) {
	dev, n := sharedDevice(t), kiln.NewVar(100)
	a := array.Zeros(dev, array.Int8, 1)
	sum := a.Add(n)
	n.Set(300)
	holds(t, sum, "int8[1]", 100)
	refused(t, a.Add(n).Err(), "300", "int8")
	refused(t, a.Add(kiln.NewVar("one")).Err(), "string")
	refused(t, a.Add(new(kiln.Var[int])).Err(), "NewVar")
	refused(t, array.Call(dev, "sum", a, kiln.NewVar(0)).Err(), "argument 2")

	n.Set(1)
	g := recorded(t, dev, func(s *kiln.Stream) error { return a.On(s).Accumulate(n) })
	succeed(t, g.Replay(dev))
	n.Set(128)
	refused(t, g.Replay(dev), "128", "int8")
	holds(t, a, "int8[1]", 1)
}

func TestANewSeedForARecordedGraph(t *testing.T) {
	dev, seed := sharedDevice(t), kiln.NewVar(uint64(1))
	var noise *array.Array
	g := recorded(t, dev, func(s *kiln.Stream) error {
		noise = array.Uniform(s, array.Float32, seed, 5)
		return array.Eval(t.Context(), noise)
	})
	for _, n := range []uint64{1, 2, math.MaxUint64} {
		seed.Set(n)
		succeed(t, g.Replay(dev))
		holds(t, noise, "float32[5]", asFloats(t, array.Uniform(dev, array.Float32, n, 5))...)
	}
	refused(t, array.Normal(dev, array.Float32, 1.5, 2).Err(), "seed", "1.5")
	refused(t, array.Normal(dev, array.Float32, -1, 2).Err(), "-1")
}

// The reference is gradient descent in plain Go. The weights start lazy, and the batch is a view that moves.
func TestReplaysTrain(t *testing.T) {
	const batch, batches = 4, 3
	dev, rate := sharedDevice(t), kiln.NewVar(0.0)
	xs := []float32{1, 2, 3, 4, -1, 0, 2, 1, 3, 1, -2, 5}
	data, w, b := floats32(dev, xs...), array.Full(dev, array.Float32, 0.5, 1), array.Zeros(dev, array.Float32)
	at := func(i int) *array.Array { return data.Slice(0, i*batch, (i+1)*batch) }
	var loss *array.Array
	g := recorded(t, dev, func(s *kiln.Stream) error {
		x := at(0).On(s)
		var slopes []*array.Array
		loss, slopes = array.Gradient(func(w, b *array.Array) *array.Array {
			return w.Mul(rate).Div(rate).Mul(x).Add(b).Sub(x.Mul(3)).Square().Mean()
		}, w, b)
		return errors.Join(
			array.Assign(t.Context(), array.Assignment{To: w, From: w.Sub(slopes[0].Mul(rate))}, array.Assignment{To: b, From: b.Sub(slopes[1].Mul(rate))}),
			array.Eval(t.Context(), loss),
		)
	})
	wantW, wantB := 0.5, 0.0
	for step := range 7 {
		rate.Set(1 / float64(int(16)<<(step%2)))
		succeed(t, errors.Join(g.Bind(bufferOf(t, at(0)), bufferOf(t, at(step%batches))), g.Replay(dev)))
		var wantLoss, dw, db float64
		for _, x := range xs[step%batches*batch:][:batch] {
			miss := (wantW-3)*float64(x) + wantB
			wantLoss, dw, db = wantLoss+miss*miss/batch, dw+2*miss*float64(x)/batch, db+2*miss/batch
		}
		wantW, wantB = wantW-rate.Get()*dw, wantB-rate.Get()*db
		got := slices.Concat(asFloats(t, loss), asFloats(t, w), asFloats(t, b))
		for i, want := range []float64{wantLoss, wantW, wantB} {
			if math.Abs(got[i]-want) > 1e-4*(1+math.Abs(want)) {
				t.Fatalf("step %d gives %v, and number %d should be %v", step, got, i, want)
			}
		}
	}
	refused(t, g.Bind(bufferOf(t, at(0)), bufferOf(t, data.Slice(0, 1, 1+batch))), "multiple of 16 bytes")
}

func TestRecordingLeavesOthersArraysAlone(t *testing.T) {
	dev := sharedDevice(t)
	w := floats32(dev, 1, 2)
	older := w.Mul(2)
	var meanwhile *array.Array
	g := recorded(t, dev, func(s *kiln.Stream) error {
		meanwhile = w.Mul(3)
		succeed(t, w.On(s).Accumulate(10))
		refused(t, array.Eval(t.Context(), meanwhile.On(s).Neg()), "write to its input")
		refused(t, array.Eval(t.Context(), meanwhile.On(s)), "write to its input")
		return nil
	})
	holds(t, w, "float32[2]", 1, 2)
	succeed(t, g.Replay(dev))
	holds(t, w, "float32[2]", 11, 12)
	holds(t, older.Add(meanwhile), "float32[2]", 5, 10)

	built := w.Neg()
	recorded(t, dev, func(s *kiln.Stream) error {
		refused(t, array.Eval(t.Context(), built.On(s)), "before the recording")
		_, err := array.Values[float32](w.On(s))
		refused(t, err, "being recorded")

		// A write that runs takes the value away from the recording.
		y := w.On(s).Neg()
		succeed(t, w.Set(0))
		refused(t, array.Eval(t.Context(), y), "write to its input")
		return nil
	})
}

func TestARecordingRefusesValuesThatReplaysCannotChange(t *testing.T) {
	dev := sharedDevice(t)
	w, u := floats32(dev, 1, 2), floats32(dev, 3, 4)
	recorded(t, dev, func(s *kiln.Stream) error {
		twice := w.Mul(2)
		y := twice.On(s).Neg()
		succeed(t, array.Eval(t.Context(), twice))
		refused(t, array.Eval(t.Context(), y), "another stream")

		// The places are evaluated only because the product is.
		greatest, places := u.TopK(2, 0)
		product := w.Mul(greatest)
		succeed(t, w.On(s).Set(0))
		_, err := array.Buffer[float32](t.Context(), product.On(s))
		refused(t, err, "write to its input")
		refused(t, array.Eval(t.Context(), places.On(s).Neg()), "write to its input")
		return nil
	})
}

func TestTwoRecordingsShareALazyArray(t *testing.T) {
	dev := sharedDevice(t)
	w := floats32(dev, 1, 2)
	var negated, squared *array.Array
	var inner *kiln.Graph
	outer := recorded(t, dev, func(first *kiln.Stream) error {
		inner = recorded(t, dev, func(second *kiln.Stream) error {
			twice := w.Mul(2)
			defer twice.Close()
			negated, squared = twice.On(first).Neg(), twice.On(second).Square()
			return errors.Join(array.Eval(t.Context(), negated), array.Eval(t.Context(), squared))
		})
		return nil
	})
	succeed(t, errors.Join(w.Accumulate(1), outer.Replay(dev), inner.Replay(dev)))
	holds(t, negated, "float32[2]", -4, -6)
	holds(t, squared, "float32[2]", 16, 36)
}

func TestARecordingDoesNotReadWhatAnotherKeptUnasked(t *testing.T) {
	dev := sharedDevice(t)
	u, w := floats32(dev, 3, 7, 5), floats32(dev, 1, 2)
	var places, negated *array.Array
	var inner *kiln.Graph
	recorded(t, dev, func(first *kiln.Stream) error {
		inner = recorded(t, dev, func(second *kiln.Stream) error {
			var greatest *array.Array
			greatest, places = u.TopK(2, 0)
			negated = places.On(second).Neg()
			succeed(t, errors.Join(array.Eval(t.Context(), greatest.On(first).Neg()), array.Eval(t.Context(), negated)))

			// Only the first graph's replays give these their values.
			twice, thrice := w.Mul(2), w.Mul(3)
			succeed(t, errors.Join(array.Eval(t.Context(), twice.On(first).Neg(), thrice.On(first)), w.On(first).Set(0)))
			refused(t, array.Eval(t.Context(), twice.On(second).Neg()), "write to its input")
			refused(t, array.Eval(t.Context(), thrice.On(second)), "another stream")
			return nil
		})
		return nil
	})
	holds(t, places, "int64[2]", 1, 2)
	succeed(t, inner.Replay(dev))
	holds(t, negated, "int64[2]", -1, -2)
}

func TestWrappingInARecording(t *testing.T) {
	dev := sharedDevice(t)
	x := bufferOf(t, floats32(dev, 1, 2))
	var doubled, negated *array.Array
	g := recorded(t, dev, func(s *kiln.Stream) error {
		own, err := kiln.Alloc[float32](s, 2)
		succeed(t, errors.Join(err, kiln.Copy(own, x)))
		doubled, negated = array.Wrap(own).Mul(2), array.Wrap(own).On(s).Neg()
		return errors.Join(array.Eval(t.Context(), doubled), own.Close(), array.Eval(t.Context(), negated))
	})
	succeed(t, g.Replay(dev))
	holds(t, doubled, "float32[2]", 2, 4)
	holds(t, negated, "float32[2]", -1, -2)
}

// Each function is replayed with two values of a variable, and two inputs.
func TestReplaysOfOperators(t *testing.T) {
	dev := sharedDevice(t)
	indices := array.From(dev, []int32{2, 0, 2})
	for name, f := range map[string]func(x *array.Array, k array.Operand) *array.Array{
		"matmul":  func(x *array.Array, k array.Operand) *array.Array { return x.Mul(k).MatMul(x.Transpose().Copy()) },
		"scatter": func(x *array.Array, k array.Operand) *array.Array { return x.ScatterAdd(1, indices, k) },
		"empty": func(x *array.Array, k array.Operand) *array.Array {
			return x.Add(x.Slice(0, 0, 0).Mul(k).Sort(1).Sum(0))
		},
		"topk": func(x *array.Array, k array.Operand) *array.Array {
			values, places := x.Mul(k).TopK(2, 1)
			return values.Add(places)
		},
		"gradient": func(x *array.Array, k array.Operand) *array.Array {
			scope := array.NewScope(dev)
			defer scope.Close()
			_, slopes := array.Pullback(func(x *array.Array) *array.Array { return x.Mul(k).Sort(1).Mul(x).Take(1, indices) }, k, x.Copy())
			return slopes[0].Add(array.Full(scope, array.Float32, k)).Retain()
		},
	} {
		x, k := counting(dev, 2, 3).Cast(array.Float32), kiln.NewVar(1.0)
		var y *array.Array
		g := recorded(t, dev, func(s *kiln.Stream) error {
			y = f(x.On(s), k)
			return array.Eval(t.Context(), y)
		})
		for _, now := range []float64{2, -3} {
			k.Set(now)
			succeed(t, errors.Join(x.Set(x.Step(1, -1).Add(1)), g.Replay(dev)))
			if got, want := asFloats(t, y), asFloats(t, f(x, now)); !slices.Equal(got, want) {
				t.Errorf("%s with %v: the replay gives %v, not %v", name, now, got, want)
			}
		}
	}
}

func TestAFailedTakeInAReplay(t *testing.T) {
	dev := privateDevice(t)
	table, index := floats32(dev, 5, 6), array.From(dev, []int32{2})
	var picked *array.Array
	g := recorded(t, dev, func(s *kiln.Stream) error {
		// The sort has its input in memory, which must not keep the failure for later replays.
		picked = table.On(s).Take(0, index).Sort(0)
		return array.Eval(t.Context(), picked)
	})
	succeed(t, g.Replay(dev))
	_, err := array.Values[float32](picked)
	refused(t, err, "graph_test.go", "out of range")
	succeed(t, errors.Join(index.Set(1), g.Replay(dev)))
	holds(t, picked, "float32[1]", 6)
}

// Each seed is a program that changes three arrays. Replaying it must do what running it does.
func TestReplaysDoWhatTheirProgramsDo(t *testing.T) {
	dev := sharedDevice(t)
	program := func(seed uint64, at kiln.Place, state []*array.Array, factor array.Operand) (*array.Array, error) {
		random, pool := rand.New(rand.NewPCG(seed, 8)), slices.Clone(state)
		pick := func(from []*array.Array) *array.Array { return from[random.IntN(len(from))].On(at) }
		var err error
		for range 12 {
			switch a, b := pick(pool), pick(pool); random.IntN(10) {
			case 0:
				pool = append(pool, a.Mul(factor).Sub(b))
			case 1:
				pool = append(pool, a.Transpose().Add(b))
			case 2:
				pool = append(pool, a.Add(b.Sum(0)))
			case 3:
				pool = append(pool, a.CumSum(1))
			case 4:
				pool = append(pool, array.Concat(0, a.Slice(0, 1, 4), array.Full(at, array.Int32, factor, 1, 4)))
			case 5:
				err = errors.Join(err, array.Eval(t.Context(), a.Neg(), b.Neg()))
			case 6:
				err = errors.Join(err, pick(pool).Set(a))
			case 7:
				err = errors.Join(err, pick(state).Index(1, 2).Accumulate(a.Index(0, 1)))
			case 8:
				err = errors.Join(err, pick(state).Set(a.Sub(b)))
			default:
				err = errors.Join(err, array.Assign(t.Context(), array.Assignment{To: state[0].On(at), From: a}, array.Assignment{To: state[1], From: b, Mode: array.Add}))
			}
		}
		result := pool[len(pool)-1].On(at).Add(pick(pool))
		return result, errors.Join(err, array.Eval(t.Context(), result))
	}
	start := func() []*array.Array {
		first := counting(dev, 4, 4).Cast(array.Int32)
		return []*array.Array{first, first.Mul(3), array.Zeros(dev, array.Int32, 4, 4)}
	}
	for seed := range uint64(max(*refPrograms, 8)) {
		ran, replayed, factor := start(), start(), kiln.NewVar(0)
		var result *array.Array
		g := recorded(t, dev, func(s *kiln.Stream) (err error) {
			result, err = program(seed, s, replayed, factor)
			return err
		})
		for round := range 3 {
			factor.Set(round + 2)
			want, err := program(seed, dev, ran, round+2)
			succeed(t, errors.Join(err, g.Replay(dev)))
			if got, want := asFloats(t, array.Concat(0, append(replayed, result)...)), asFloats(t, array.Concat(0, append(ran, want)...)); !slices.Equal(got, want) {
				t.Fatalf("seed %d, round %d: the replay gives\n%v, and the program\n%v", seed, round, got, want)
			}
		}
	}
}

func Example_graph() {
	dev := exampleDevice()
	defer dev.Close()
	x, rate := array.From(dev, []float32{8, 4}), kiln.NewVar(0.5)
	decay, err := kiln.Record(dev, func(s *kiln.Stream) error {
		return array.Assign(context.Background(), array.Assignment{To: x.On(s), From: x.Mul(rate)})
	})
	if err != nil {
		panic(err)
	}
	err = decay.Replay(dev)
	rate.Set(0.25)
	fmt.Println(err, decay.Replay(dev))
	fmt.Println(array.Values[float32](x))
	// Output:
	// <nil> <nil>
	// [1 0.5] <nil>
}
