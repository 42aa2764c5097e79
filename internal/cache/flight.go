package cache

import (
	"context"
	"sync"
)

// Flights runs one computation a key, for all who ask while it runs. Unlike
// singleflight, it cancels the computation once the last of them has given up.
// The zero Flights is ready.
type Flights[V any] struct {
	mu      sync.Mutex
	running map[Key]*flight[V]
}

type flight[V any] struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	result  V
}

// Do returns the result of compute, or of the computation already running for
// the key, and then reports that it joined one. It fails only if ctx is done.
func (g *Flights[V]) Do(ctx context.Context, key Key, compute func(context.Context) V) (result V, joined bool, err error) {
	if err := ctx.Err(); err != nil {
		return result, false, err
	}
	g.mu.Lock()
	f, joined := g.running[key]
	if !joined {
		f = g.start(ctx, key, compute)
	}
	f.waiters++
	g.mu.Unlock()

	select {
	case <-f.done:
		return f.result, joined, nil
	case <-ctx.Done():
		g.mu.Lock()
		defer g.mu.Unlock()
		if f.waiters--; f.waiters == 0 {
			g.end(key, f)
		}
		return result, joined, ctx.Err()
	}
}

func (g *Flights[V]) start(ctx context.Context, key Key, compute func(context.Context) V) *flight[V] {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	f := &flight[V]{cancel: cancel, done: make(chan struct{})}
	if g.running == nil {
		g.running = map[Key]*flight[V]{}
	}
	g.running[key] = f
	go func() {
		f.result = compute(ctx)
		g.mu.Lock()
		g.end(key, f)
		g.mu.Unlock()
		close(f.done)
	}()
	return f
}

func (g *Flights[V]) end(key Key, f *flight[V]) {
	f.cancel()
	if g.running[key] == f {
		delete(g.running, key)
	}
}
