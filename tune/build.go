package tune

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln"
)

// trial is a candidate that is loaded, or the reason why it is not.
type trial struct {
	*Candidate
	module *kiln.Module
	kernel *kiln.Kernel
	err    error

	shape kiln.Shape
	args  []any
	// times are those of the finals, in seconds.
	times []float64
}

// load only reads the candidate. Each gets a module of its own, so that none sees another's variables.
func (s *search) load(ctx context.Context, c *Candidate) *trial {
	t := &trial{Candidate: c}
	if t.module, t.err = c.Compile(ctx, s.dev, s.job.Source, s.job.Options...); t.err == nil {
		t.kernel, t.err = t.module.Kernel(c.Kernel)
	}
	return t
}

func (t *trial) close() {
	if t.module != nil {
		_ = t.module.Close() // Only a broken device fails, and the next run reports that.
	}
}

// groups gathers the candidates that share a compile, in the order of each group's first.
func groups(candidates []*Candidate) (list [][]*Candidate) {
	places := map[string]int{}
	for _, c := range candidates {
		key := c.Kernel
		for _, name := range c.Defines {
			key += fmt.Sprintf(" %q", c.Config[name])
		}
		if _, ok := places[key]; !ok {
			places[key], list = len(list), append(list, nil)
		}
		list[places[key]] = append(list[places[key]], c)
	}
	return list
}

// build loads candidates on all cores, and closes the channel when it has ended. It waits while quiet is locked.
func (s *search) build(ctx context.Context, candidates []*Candidate, quiet *sync.RWMutex) <-chan *trial {
	list, cores := groups(candidates), runtime.GOMAXPROCS(0)
	ready := make(chan *trial, 4*cores)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range cores {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(list)); i = next.Add(1) - 1 {
				var refused error // The cache keeps no failures.
				for _, c := range list[i] {
					if ctx.Err() != nil || s.stopped.Load() {
						return
					}
					t := &trial{Candidate: c, err: refused}
					if refused == nil {
						quiet.RLock()
						t = s.load(ctx, c)
						quiet.RUnlock()
					}
					refused = t.err
					ready <- t
				}
			}
		})
	}
	go func() {
		workers.Wait()
		close(ready)
	}()
	return ready
}

// Precompile starts to fill the cache with candidates, so that the cores are not idle while the
// caller makes the job's arguments. After stop, only the compiles that have begun go on.
func (j *Job) Precompile(ctx context.Context, dev *kiln.Device, candidates []Candidate) (stop func()) {
	s, list := &search{job: new(*j), dev: dev}, make([]*Candidate, len(candidates))
	for i, c := range candidates {
		list[i] = &c
	}
	go func() {
		for t := range s.build(ctx, list, new(sync.RWMutex)) {
			t.close()
		}
	}()
	return func() { s.stopped.Store(true) }
}
