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

// fewDimensions are cheap enough to subtract one by one, which is exact for places on a map.
const fewDimensions = 4

// index finds the nearest of its vectors by trying them all.
type index struct {
	// vectors has one in each row, less the centre, and squares their squared lengths.
	vectors, squares  *array.Array
	centre            []float32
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
	x := &index{vectors: vectors, count: vectors.Shape()[0], dimensions: vectors.Shape()[1]}
	centre := array.Zeros(vectors.Device(), array.Float32, x.dimensions)
	if x.dimensions > fewDimensions {
		// The terms of a distance would cancel far from the origin.
		centre = vectors.Mean(0)
		x.vectors = vectors.Sub(centre)
	}
	x.squares, x.centre = x.vectors.Square().Sum(1), make([]float32, x.dimensions)
	greatest := x.squares.Max()
	if err := cmp.Or(array.Eval(ctx, centre, x.vectors, x.squares, greatest), array.Read(ctx, centre, x.centre)); err != nil {
		return nil, err
	}
	if square, err := array.Item[float32](greatest); !(max(float64(square), squaredLength(x.centre)) <= maxSquare) || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("a vector's squared length must be a number, and at most %g", maxSquare))
	}
	return x, nil
}

// nearest returns k neighbours for each of some queries, which lie end to end. It changes them.
func (x *index) nearest(ctx context.Context, queries []float32, k int) ([]neighbours, error) {
	scope := array.NewScope(x.vectors.Device())
	defer scope.Close()
	for i := range queries {
		queries[i] -= x.centre[i%x.dimensions]
	}
	found := make([]neighbours, len(queries)/x.dimensions)
	q := array.From(scope, queries, len(found), x.dimensions)
	// |v-q|² is |v|² - 2q·v + |q|², whose last term does not change the order.
	scores, lastTerm := q.MatMul(x.vectors.Transpose()).Mul(-2).Add(x.squares), 1.0
	if x.dimensions <= fewDimensions {
		scores, lastTerm = q.Reshape(len(found), 1, -1).Sub(x.vectors).Square().Sum(2), 0
	}
	least, indices := scores.TopK(k, 1, array.Smallest())
	partial, places := make([]float32, least.Size()), make([]int64, indices.Size())
	if err := cmp.Or(array.Eval(ctx, least, indices), array.Read(ctx, least, partial), array.Read(ctx, indices, places)); err != nil {
		return nil, err
	}
	for i := range found {
		found[i] = neighbours{places[i*k:][:k], partial[i*k:][:k]}
		square := lastTerm * squaredLength(queries[i*x.dimensions:][:x.dimensions])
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
