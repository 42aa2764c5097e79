package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
)

// timing is the part of a report that --repeat asks for.
type timing struct {
	Repeat  int      `json:"repeat,omitempty"`
	Seconds *float64 `json:"seconds,omitempty"`
}

func checkRepeat(cmd *cobra.Command, runs int) error {
	if cmd.Flags().Changed("repeat") && runs < 1 {
		return errors.New("--repeat must be at least 1")
	}
	return nil
}

// timeRuns takes the median of at least one run.
func timeRuns(ctx context.Context, runs int, run func() (time.Duration, error)) (timing, error) {
	var times []time.Duration
	for range runs {
		elapsed, err := run()
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return timing{}, err
		}
		times = append(times, elapsed)
	}
	slices.Sort(times)
	return timing{runs, new(((times[(runs-1)/2] + times[runs/2]) / 2).Seconds())}, nil
}

// deviceTime waits for the work that queue puts on a stream, and returns how long the device took for it.
func deviceTime(ctx context.Context, stream *kiln.Stream, queue func() error) (time.Duration, error) {
	start, err := stream.Record()
	if err != nil {
		return 0, err
	}
	if err := queue(); err != nil {
		return 0, err
	}
	end, err := stream.Record()
	if err != nil {
		return 0, err
	}
	return end.Since(ctx, start)
}

func (t timing) String() string {
	if t.Seconds == nil {
		return ""
	}
	return fmt.Sprintf("time: %v (median of %d)\n", time.Duration(*t.Seconds*float64(time.Second)), t.Repeat)
}
