package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/examples/internal/check"
)

// referenceLoss goes through some of the points one by one, in float64.
func referenceLoss(widths []int, weights []float64, rows []float32, picks []int32) (loss float64) {
	for _, pick := range picks {
		values, rest := []float64{float64(rows[(inputs+classes)*pick]), float64(rows[(inputs+classes)*pick+1])}, weights
		for layer, out := range widths[1:] {
			next := make([]float64, out)
			for j := range next {
				next[j] = rest[len(values)*out+j]
				for i, v := range values {
					next[j] += v * rest[i*out+j]
				}
				if layer < len(widths)-2 {
					next[j] = max(next[j], 0)
				}
			}
			values, rest = next, rest[(len(values)+1)*out:]
		}
		total := 0.0
		for _, v := range values {
			total += math.Exp(v)
		}
		loss += (math.Log(total) - values[pick%classes]) / float64(len(picks))
	}
	return loss
}

// The reference takes its gradients by finite differences.
func TestReplaysAreStepsOfAdam(t *testing.T) {
	const n, batch, steps = 200, 24, 6
	dev, random, widths := check.Device(t), rand.New(rand.NewPCG(1, 1)), []int{inputs, 7, 6, classes}
	rows, weights := spirals(random, n), newNetwork(dev, random, widths...)
	check.OK(t, weights[3].Set(0.1)) // With a bias of 0 a unit may sit on the kink of its ReLU.
	flattened := func() (all []float32) {
		for _, w := range weights {
			values, err := array.Values[float32](w)
			check.OK(t, err)
			all = append(all, values...)
		}
		return all
	}
	first := flattened()
	want, means, squares := make([]float64, len(first)), make([]float64, len(first)), make([]float64, len(first))
	for i := range first {
		want[i] = float64(first[i])
	}
	trainer, err := newTrainer(t.Context(), weights, array.From(dev, rows, n, inputs+classes), batch)
	check.OK(t, err)

	for step := 1.0; step <= steps; step++ {
		picks, err := array.Values[int32](array.Integers(dev, array.Int32, uint64(step), 0, n, batch))
		check.OK(t, err)
		loss, err := trainer.train(1)
		check.OK(t, err)
		check.Near(t, "the loss", []float32{loss}, []float64{referenceLoss(widths, want, rows, picks)}, 1e-5)
		for i, w := range want {
			const h = 1e-7
			want[i] = w + h
			above := referenceLoss(widths, want, rows, picks)
			want[i] = w - h
			slope := (above - referenceLoss(widths, want, rows, picks)) / (2 * h)
			want[i], means[i], squares[i] = w, beta1*means[i]+(1-beta1)*slope, beta2*squares[i]+(1-beta2)*slope*slope
		}
		for i := range want {
			want[i] -= learningRate * means[i] / (1 - math.Pow(beta1, step)) / ((math.Sqrt(squares[i]) + epsilon) / math.Sqrt(1-math.Pow(beta2, step)))
		}
		check.Near(t, "the weights", flattened(), want, 1e-5)
	}

	before, err := trainer.train(20)
	check.OK(t, err)
	_, err = trainer.train(100)
	check.OK(t, err)
	after, err := trainer.train(20)
	if check.OK(t, err); !(after < before) {
		t.Errorf("the loss went from %v to %v", before, after)
	}
}
