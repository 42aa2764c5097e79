package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneFlightAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flights Flights[int]
		var computed, joined, done atomic.Int32
		for i := range 64 {
			go func() {
				got, j, err := flights.Do(t.Context(), key(i%4), func(context.Context) int {
					computed.Add(1)
					time.Sleep(time.Second)
					return i % 4
				})
				if got != i%4 || err != nil {
					t.Errorf("key %d gives %d, %v", i%4, got, err)
				}
				if done.Add(1); j {
					joined.Add(1)
				}
			}()
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if computed.Load() != 4 || joined.Load() != 60 || done.Load() != 64 || len(flights.running) != 0 {
			t.Errorf("after one computation's time: %d computed, %d joined, %d done", computed.Load(), joined.Load(), done.Load())
		}
	})
}

// slow reports how a computation of an hour ended.
func slow(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Hour):
	}
	return ctx.Err()
}

func TestCancellationFailsOnlyTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flights Flights[error]
		go func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, _, err := flights.Do(ctx, key(1), slow); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the first caller gets %v", err)
			}
		}()
		synctest.Wait()
		if result, joined, err := flights.Do(t.Context(), key(1), slow); result != nil || !joined || err != nil {
			t.Errorf("the second caller gets %v, %v, %v", result, joined, err)
		}
	})
}

func TestLastCallerCancelsTheFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flights Flights[error]
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		ended := make(chan error, 2)
		lingering := func(ctx context.Context) error {
			ended <- slow(ctx)
			time.Sleep(time.Minute)
			return ctx.Err()
		}
		for range 2 { // The second call comes too late to start anything.
			if _, _, err := flights.Do(ctx, key(1), lingering); err == nil {
				t.Error("a cancelled call succeeds")
			}
		}
		if result, joined, err := flights.Do(t.Context(), key(1), slow); result != nil || joined || err != nil {
			t.Errorf("a later caller gets %v, %v, %v", result, joined, err)
		}
		if err := <-ended; !errors.Is(err, context.Canceled) || len(ended) > 0 {
			t.Errorf("the abandoned computation ends with %v, and %d more ran", err, len(ended))
		}
	})
}
