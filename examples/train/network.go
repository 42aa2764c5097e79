package main

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// network lists the widths of its layers, from the input on. Its weights are one array: each layer's matrix, and then its bias.
type network []int

func (net network) firstWeights(random *rand.Rand) (weights []float32) {
	for i, out := range net[1:] {
		for range net[i] * out {
			weights = append(weights, float32(random.NormFloat64()*math.Sqrt(2/float64(net[i]))))
		}
		weights = append(weights, make([]float32, out)...)
	}
	return weights
}

// scores has a row for each row of x, and a column for each class.
func (net network) scores(weights, x *array.Array) *array.Array {
	for i, out := range net[1:] {
		if i > 0 {
			x = x.Relu()
		}
		size := net[i] * out
		x = x.MatMul(weights.Slice(0, 0, size).Reshape(net[i], out)).Add(weights.Slice(0, size, size+out))
		weights = weights.Slice(0, size+out, array.End)
	}
	return x
}

// loss is the mean cross-entropy.
func (net network) loss(weights, x, y *array.Array) *array.Array {
	return net.scores(weights, x).LogSoftmax(1).Mul(y).Sum().Div(-x.Shape()[0])
}

// The settings of Adam, by Kingma and Ba.
const learningRate, beta1, beta2, epsilon = 0.003, 0.9, 0.999, 1e-8

// trainer holds one step of Adam as a graph, and what changes between its replays.
type trainer struct {
	weights, totalLoss *array.Array
	graph              *kiln.Graph
	// step counts from 1, and seeds the choice of a batch.
	step *kiln.Var[uint64]
	rate *kiln.Var[float64]
}

func newTrainer(ctx context.Context, net network, weights, x, y *array.Array, batch int) (t *trainer, err error) {
	dev := weights.Device()
	t = &trainer{weights: weights, totalLoss: array.Zeros(dev, array.Float32), step: kiln.NewVar[uint64](0), rate: kiln.NewVar(0.0)}
	means, squares := array.Zeros(dev, array.Float32, weights.Size()), array.Zeros(dev, array.Float32, weights.Size())
	t.graph, err = kiln.Record(dev, func(s *kiln.Stream) error {
		scope := array.NewScope(s)
		defer scope.Close()
		picks := array.Integers(scope, array.Int32, t.step, 0, int64(x.Shape()[0]), batch)
		w, m, v := weights.On(scope), means.On(scope), squares.On(scope)
		loss, gradients := array.Gradient(func(w *array.Array) *array.Array { return net.loss(w, x.Take(0, picks), y.Take(0, picks)) }, w)
		m = m.Add(gradients[0].Sub(m).Mul(1 - beta1))
		v = v.Add(gradients[0].Square().Sub(v).Mul(1 - beta2))
		return array.Assign(ctx,
			array.Assignment{To: weights, From: w.Sub(m.Mul(t.rate).Div(v.Sqrt().Add(epsilon)))},
			array.Assignment{To: means, From: m},
			array.Assignment{To: squares, From: v},
			array.Assignment{To: t.totalLoss, From: loss, Mode: array.Add})
	})
	return t, err
}

// train returns the mean loss of some steps.
func (t *trainer) train(steps int) (float32, error) {
	for range steps {
		t.step.Set(t.step.Get() + 1)
		n := float64(t.step.Get())
		t.rate.Set(learningRate * math.Sqrt(1-math.Pow(beta2, n)) / (1 - math.Pow(beta1, n)))
		if err := t.graph.Replay(t.weights.Device()); err != nil {
			return 0, err
		}
	}
	total, err := array.Item[float32](t.totalLoss)
	return total / float32(steps), cmp.Or(err, t.totalLoss.Set(0))
}
