package main

import (
	"slices"
	"time"
)

// median times f, after one call that is not counted, and returns seconds.
func median(rounds int, f func() error) (float64, error) {
	var times []float64
	for range 1 + rounds {
		start := time.Now()
		if err := f(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start).Seconds())
	}
	slices.Sort(times[1:])
	return times[1+rounds/2], nil
}

// record notes Kiln's time for one of the count operations that f does.
func (b *bench) record(work string, rounds, count int, f func() error) error {
	seconds, err := median(rounds, f)
	b.results.add(cell{work, us}, seconds/float64(count))
	return err
}

func repeat(count int, f func() error) error {
	for range count {
		if err := f(); err != nil {
			return err
		}
	}
	return nil
}
