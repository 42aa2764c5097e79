package main

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

// newNetwork returns each layer's matrix and bias, for some widths from the input's on.
func newNetwork(dev *kiln.Device, random *rand.Rand, widths ...int) (weights []*array.Array) {
	for i, out := range widths[1:] {
		matrix := make([]float32, widths[i]*out)
		for j := range matrix {
			matrix[j] = float32(random.NormFloat64() * math.Sqrt(2/float64(widths[i])))
		}
		weights = append(weights, array.From(dev, matrix, widths[i], out), array.Zeros(dev, array.Float32, out))
	}
	return weights
}

// forward returns a score for each class, and the targets, for each row of some data.
func forward(weights []*array.Array, data *array.Array) (scores, targets *array.Array) {
	x := data.Slice(1, 0, inputs)
	for i := 0; i < len(weights); i += 2 {
		if i > 0 {
			x = x.Relu()
		}
		x = x.MatMul(weights[i]).Add(weights[i+1])
	}
	return x, data.Slice(1, inputs, array.End)
}

// The settings of Adam, by Kingma and Ba.
const learningRate, beta1, beta2, epsilon = 0.003, 0.9, 0.999, 1e-8

// trainer holds one step of Adam as a graph, and what changes between its replays.
type trainer struct {
	graph     *kiln.Graph
	totalLoss *array.Array
	// step counts from 1, and seeds the choice of a batch.
	step *kiln.Var[uint64]
	rate *kiln.Var[float64]
}

func newTrainer(ctx context.Context, weights []*array.Array, data *array.Array, size int) (t *trainer, err error) {
	dev := data.Device()
	t = &trainer{totalLoss: array.Zeros(dev, array.Float32), step: kiln.NewVar[uint64](0), rate: kiln.NewVar(0.0)}
	var means, squares []*array.Array
	for _, w := range weights {
		means = append(means, array.Zeros(dev, array.Float32, w.Shape()...))
		squares = append(squares, array.Zeros(dev, array.Float32, w.Shape()...))
	}
	t.graph, err = kiln.Record(dev, func(s *kiln.Stream) error {
		scope := array.NewScope(s)
		defer scope.Close()
		// Fused, the batch would be drawn again by each kernel that uses it.
		batch := data.Take(0, array.Integers(scope, array.Int32, t.step, 0, int64(data.Shape()[0]), size))
		if err := array.Eval(ctx, batch); err != nil {
			return err
		}
		loss, gradients := array.Gradient(func(weights []*array.Array) *array.Array {
			scores, targets := forward(weights, batch)
			return scores.LogSoftmax(1).Mul(targets).Sum().Div(-size)
		}, weights...)
		writes := []array.Assignment{{To: t.totalLoss, From: loss, Mode: array.Add}}
		for i, g := range gradients {
			m := g.Sub(means[i]).Mul(1 - beta1).Add(means[i])
			v := g.Square().Sub(squares[i]).Mul(1 - beta2).Add(squares[i])
			writes = append(writes, array.Assignment{To: means[i], From: m}, array.Assignment{To: squares[i], From: v},
				array.Assignment{To: weights[i], From: weights[i].Sub(m.Mul(t.rate).Div(v.Sqrt().Add(epsilon)))})
		}
		return array.Assign(ctx, writes...)
	})
	return t, err
}

// train returns the mean loss of some steps.
func (t *trainer) train(steps int) (float32, error) {
	for range steps {
		t.step.Set(t.step.Get() + 1)
		n := float64(t.step.Get())
		t.rate.Set(learningRate * math.Sqrt(1-math.Pow(beta2, n)) / (1 - math.Pow(beta1, n)))
		if err := t.graph.Replay(t.totalLoss.Device()); err != nil {
			return 0, err
		}
	}
	total, err := array.Item[float32](t.totalLoss)
	return total / float32(steps), cmp.Or(err, t.totalLoss.Set(0))
}
