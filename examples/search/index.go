package main

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/kiln/kiln/array"
)

// maxSquare bounds a vector's squared length, so that no distance overflows.
const maxSquare = 1e37

// index finds the nearest of its vectors by trying them all.
type index struct {
	// vectors has one in each row, and squares their squared lengths.
	vectors, squares  *array.Array
	count, dimensions int
}

// neighbours are in order of their Euclidean distance.
type neighbours struct {
	Indices   []int64   `json:"indices"`
	Distances []float32 `json:"distances"`
}

func newIndex(ctx context.Context, vectors *array.Array) (*index, error) {
	if vectors.Rank() != 2 || vectors.Size() == 0 {
		return nil, cmp.Or(vectors.Err(), fmt.Errorf("the vectors are %v, not a matrix with one in each row", vectors))
	}
	if vectors.Type() != array.Float32 {
		vectors = vectors.Cast(array.Float32)
	}
	x := &index{vectors, vectors.Square().Sum(1), vectors.Shape()[0], vectors.Shape()[1]}
	greatest := x.squares.Max()
	if err := array.Eval(ctx, x.vectors, x.squares, greatest); err != nil {
		return nil, err
	}
	if square, err := array.Item[float32](greatest); !(square <= maxSquare) || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("a vector's squared length is %g, and must be at most %g", square, maxSquare))
	}
	return x, nil
}

// nearest returns k neighbours for each of some queries, which lie end to end.
func (x *index) nearest(ctx context.Context, queries []float32, k int) ([]neighbours, error) {
	scope := array.NewScope(x.vectors.Device())
	defer scope.Close()
	found := make([]neighbours, len(queries)/x.dimensions)
	// |v-q|² is |v|² - 2q·v + |q|², whose last term does not change the order.
	q := array.From(scope, queries, len(found), x.dimensions)
	least, indices := q.MatMul(x.vectors.Transpose()).Mul(-2).Add(x.squares).TopK(k, 1, array.Smallest())
	partial, places := make([]float32, least.Size()), make([]int64, indices.Size())
	if err := cmp.Or(array.Eval(ctx, least, indices), array.Read(ctx, least, partial), array.Read(ctx, indices, places)); err != nil {
		return nil, err
	}
	for i := range found {
		found[i] = neighbours{places[i*k:][:k], partial[i*k:][:k]}
		square := squaredLength(queries[i*x.dimensions:][:x.dimensions])
		for j, d := range found[i].Distances {
			found[i].Distances[j] = float32(math.Sqrt(max(float64(d)+square, 0)))
		}
	}
	return found, nil
}

func squaredLength(vector []float32) (sum float64) {
	for _, v := range vector {
		sum += float64(v) * float64(v)
	}
	return sum
}
