package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/kiln/kiln"
)

// worker is one of the crowd.
type worker struct {
	*soak
	*rand.Rand
}

func (w *worker) do(j *job) (err error) {
	defer func() {
		if j.done.Add(1); err != nil {
			err = fmt.Errorf("%s: %w", j.name, err)
		}
	}()
	defer recoverFailure(&err)
	j.run(w)
	return nil
}

// failure ends a job, by a panic.
type failure struct{ error }

func recoverFailure(err *error) {
	switch p := recover().(type) {
	case nil:
	case failure:
		*err = p.error
	default:
		panic(p)
	}
}

// fail names the line that has called its caller.
func fail(err error) {
	_, _, line, _ := runtime.Caller(2)
	panic(failure{fmt.Errorf("line %d: %w", line, err)})
}

func check(err error) {
	if err != nil {
		fail(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		fail(err)
	}
	return value
}

// expect checks each element.
func expect[T comparable](got []T, n int, want func(i int) T) {
	if len(got) != n {
		fail(fmt.Errorf("got %d elements, want %d", len(got), n))
	}
	for i, value := range got {
		if value != want(i) {
			fail(fmt.Errorf("element %d of %d is %v, want %v", i, n, value, want(i)))
		}
	}
}

func all[T any](value T) func(int) T { return func(int) T { return value } }

func pick[T any](w *worker, from []T) T { return from[w.IntN(len(from))] }

func (w *worker) sometimes() bool { return w.IntN(2) == 0 }

// length is spread over the powers of two up to one.
func (w *worker) length(power int) int { return 1 + w.IntN(1<<w.IntN(power+1)) }

func (w *worker) values(n int) []uint32 {
	values, first := make([]uint32, n), w.Uint32()
	for i := range values {
		values[i] = first + uint32(i)*2654435761
	}
	return values
}

// leave closes some things, and drops the others for the collector to find.
func (w *worker) leave(things ...io.Closer) {
	for _, thing := range things {
		if w.sometimes() {
			if err := thing.Close(); err != nil {
				fail(err)
			}
		}
	}
}

// hurried calls f with a context that ends within so long, and reports whether that ended f.
func (w *worker) hurried(within time.Duration, f func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(w.Int64N(int64(within))))
	defer cancel()
	err := f(ctx)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		fail(err)
	}
	if err != nil {
		w.cancelled.Add(1)
	}
	return err != nil
}

// step queues x = times*x + plus, and the kernel's salt.
func step(k *kiln.Kernel, s *kiln.Stream, x *kiln.Buffer[uint32], times, plus any) error {
	return k.Launch(kiln.For(x.Len()).On(s), x, times, plus, x.Len())
}
