package nccl

import (
	"context"
	"errors"
	"testing"
)

// BenchmarkSmall does what testdata/small.cc does: it queues operations on 256 floats with one rank, and waits at the end.
func BenchmarkSmall(b *testing.B) {
	ctx := b.Context()
	c := must(NewAll(ctx, device(b, gpus(b)[0])))[0]
	x, y := zeros[float32](c, 256), zeros[float32](c, 256)
	exchange := func(ctx context.Context) error { return errors.Join(Send(ctx, c, x, 0), Receive(ctx, c, y, 0)) }
	for name, operation := range map[string]func() error{
		"all-reduce": func() error { return AllReduce(ctx, c, y, x, Sum) },
		"exchange":   func() error { return Group(ctx, exchange) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for range b.N {
				ok(operation())
			}
			ok(c.Wait(ctx))
		})
	}
	ok(c.Close())
}
