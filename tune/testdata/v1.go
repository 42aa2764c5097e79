// Package v1 is the source that v1.json was saved for. Neither file may ever change.
package v1

import "github.com/kiln/kiln/gpu"

const Fast, Scale = false, 1.0

func Fill[T float32 | float64](t gpu.Thread, y []T) {
	if i := t.Index(); i < len(y) && Fast {
		y[i] = Scale
	}
}
