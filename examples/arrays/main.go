// Command arrays fits a logistic regression by gradient descent, on the best device there is.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
)

const (
	samples = 4096
	steps   = 200
	rate    = 4
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()

	truth := []float32{2, -1, 0.5, 0}
	x := array.Normal(dev, array.Float32, 1, samples, len(truth))
	chance := x.Mul(array.From(dev, truth)).Sum(1).Add(0.5).Sigmoid()
	labels := array.Uniform(dev, array.Float32, 2, samples).Lt(chance)
	if err := array.Eval(ctx, x, labels); err != nil {
		return err
	}
	loss := func(w, b *array.Array) *array.Array {
		score := x.Mul(w).Sum(1).Add(b)
		return labels.Where(score.Neg(), score).Softplus().Mean()
	}

	w, b := array.Zeros(dev, array.Float32, len(truth)), array.Zeros(dev, array.Float32)
	for range steps {
		scope := array.NewScope(dev)
		value, grads := array.Gradient(loss, w.On(scope), b)
		value.Close() // An open array would be evaluated before its inputs change.
		err := array.Assign(ctx,
			array.Assignment{To: w, From: grads[0].Mul(-rate), Mode: array.Add},
			array.Assignment{To: b, From: grads[1].Mul(-rate), Mode: array.Add})
		scope.Close()
		if err != nil {
			return err
		}
	}

	fitted, err := array.Values[float32](array.Concat(0, w, b.Reshape(1)))
	if err != nil {
		return err
	}
	fmt.Printf("fitted %.2f to the weights %v and the bias 0.5 on %v\n", fitted, truth, dev)
	return nil
}
