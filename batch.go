package kiln

import (
	"context"
	"errors"
	"math/bits"

	"github.com/kiln/kiln/internal/prim"
)

// batchPiece is the most pointers that are worked out on the host at a time.
const batchPiece = 1 << 12

// batchKernel is for GPUs, where a launch takes half the time of even the smallest upload.
const batchKernel = `package batch

import "github.com/kiln/kiln/gpu"

func BatchPointers(t gpu.Thread, pointers []uint64, base, stride uint64) {
	if i := t.Index(); i < len(pointers) {
		pointers[i] = base + uint64(i)*stride
	}
}
`

// BatchPointers queues setting dst[i] to base + i*stride, as batched BLAS routines take
// their matrices. The stride is in bytes, and may be zero or negative. It is ordered as any
// write to dst is, and needs no toolkit. The memory that the pointers reach is the caller's to keep and to order.
func BatchPointers(dst *Buffer[Pointer], base Pointer, stride int64) error {
	return operate("batch pointers", dst, func(q *queue, v *view) error {
		n := dst.Len()
		if n == 0 {
			return nil
		}
		step, room := uint64(stride), ^uint64(base)
		if stride < 0 {
			step, room = -step, uint64(base)
		}
		if over, reach := bits.Mul64(step, uint64(n-1)); over != 0 || reach > room {
			return errors.New("the last pointer would be outside the 64-bit address space")
		}
		if q.dev.info.GPU {
			// A device that may not compile, or has no Go kernels, is served by the host.
			if k, err := q.dev.batchKernel(); err == nil {
				return k.Launch(For(n).On(v.stream()), &Buffer[uint64]{view: *v}, uint64(base), uint64(stride))
			}
		}
		if err := v.beforeWrite(v.stream()); err != nil {
			return err
		}
		piece := make([]Pointer, min(n, batchPiece))
		for first := 0; first < n; first += len(piece) {
			piece = piece[:min(len(piece), n-first)]
			for i := range piece {
				piece[i] = base + Pointer(int64(first+i)*stride)
			}
			if err := q.upload(context.Background(), new(v.part(8*int64(first), 8*int64(len(piece)))), prim.Reinterpret[byte](piece)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *Device) batchKernel() (*Kernel, error) {
	if k := d.batch.Load(); k != nil {
		return k, nil
	}
	m, err := d.Compile(context.Background(), Text("batch.go", batchKernel), Unchecked())
	if err != nil {
		return nil, err
	}
	k, err := m.Kernel("")
	d.batch.Store(k)
	return k, err
}
