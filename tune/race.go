package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kiln/kiln"
)

const (
	// firstRuns is how often the first round times a candidate. Noise only adds time, so the least counts.
	firstRuns = 4
	// A candidate stays in the race within a margin of the fastest, and jitter seconds more.
	firstMargin = 1.3
	jitter      = 5e-6
	// A first run that is hopeless times as slow, and by more seconds than any noise, is the only one.
	hopeless, beyondNoise = 2, 0.02

	// In each round of the finals, the candidates take turns for some passes.
	passes = 3
	// A turn lasts about turnSeconds, and has at most turnRuns runs.
	turnSeconds, turnRuns = 1e-3, 5
	// leastField is how many stay in the finals although they are in the slower half.
	leastField = 4
)

// finalMargins are those of each round of the finals.
var finalMargins = []float64{1.2, 1.1, 1.05, 1.03, 1.03}

// screen is the first round: it checks and briefly times each candidate as soon as that is compiled.
func (s *search) screen(ctx context.Context) error {
	order := s.untried()
	var quiet sync.RWMutex
	building, stop := context.WithCancel(ctx)
	ready := s.build(building, order, &quiet)
	waiting := map[*Candidate]*trial{}
	defer func() {
		stop()
		// A load may be stuck behind a kernel that hangs.
		go func() {
			for t := range ready {
				t.close()
			}
			for _, t := range waiting {
				t.close()
			}
		}()
	}()
	for len(order) > 0 {
		select {
		case t, ok := <-ready:
			if !ok {
				return ctx.Err()
			}
			waiting[t.Candidate] = t
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.wave(ctx, &order, waiting, ready, &quiet); err != nil {
			return err
		}
	}
	return nil
}

// untried lists the candidates of the first round. After a Resume, the first right one is needed again as the reference.
func (s *search) untried() (list []*Candidate) {
	for i := range s.report.Candidates {
		if c := &s.report.Candidates[i]; c.Status == Pending || c.Status.right() && len(list) == 0 {
			list = append(list, c)
		}
	}
	return list
}

// wave tries the candidates that are ready, and takes them out of order. Until there is a reference, none may overtake another.
func (s *search) wave(ctx context.Context, order *[]*Candidate, waiting map[*Candidate]*trial, ready <-chan *trial, quiet *sync.RWMutex) error {
	if !s.dev.Info().GPU && (s.hasReference || waiting[(*order)[0]] != nil) {
		// The compilers would take cores from the kernel.
		quiet.Lock()
		defer quiet.Unlock()
	}
	for range len(ready) {
		t := <-ready
		waiting[t.Candidate] = t
	}
	for i := 0; i < len(*order) && len(waiting) > 0; {
		t := waiting[(*order)[i]]
		if t == nil && !s.hasReference {
			break
		}
		if t == nil {
			i++
			continue
		}
		*order = slices.Delete(*order, i, i+1)
		err := s.turn(ctx, t, func() error { return s.first(ctx, t) })
		if err != nil {
			return err
		}
		delete(waiting, t.Candidate)
		t.close()
	}
	return nil
}

// first is a candidate's turn in the first round.
func (s *search) first(ctx context.Context, t *trial) error {
	seconds, err := s.verify(ctx, t)
	if err != nil {
		return err
	}
	if s.fastest == 0 || seconds < max(hopeless*s.fastest, s.fastest+beyondNoise) {
		times, err := s.run(ctx, t, firstRuns, false)
		if err != nil {
			return err
		}
		seconds = min(seconds, slices.Min(times))
	}
	s.fastest = min(cmp.Or(s.fastest, seconds), seconds)
	t.Status, t.Seconds = Timed, seconds
	if seconds > firstMargin*s.fastest+jitter {
		t.Status = Dropped
	}
	return nil
}

// verify checks one run. If there is no reference, the candidate becomes it.
func (s *search) verify(ctx context.Context, t *trial) (seconds float64, err error) {
	if seconds, err = s.runChecked(ctx, t); err != nil || s.hasReference {
		return seconds, err
	}
	if err := s.adopt(ctx, t); err != nil {
		return 0, err
	}
	s.hasReference, t.Reference = true, true
	s.timeout = cmp.Or(s.job.Timeout, max(leastTimeout, time.Duration(timeoutFactor*seconds*float64(time.Second))))
	return seconds, nil
}

// finals times the fastest again, in turns and with nothing else going on. If they all turn out wrong, the next get their chance.
func (s *search) finals(ctx context.Context) error {
	for {
		best, ok := s.report.Best()
		if !ok {
			return nil
		}
		var field []*trial
		for i := range s.report.Candidates {
			switch c := &s.report.Candidates[i]; {
			case !c.Status.right():
			case c.Seconds <= firstMargin*best.Seconds+jitter:
				c.Status, field = Timed, append(field, s.load(ctx, c))
			case c.Status == Timed:
				c.Status = Dropped
				s.tell(c, false)
			}
		}
		won, err := s.race(ctx, slices.Clone(field), min(int(turnSeconds/max(best.Seconds, jitter))+1, turnRuns))
		for _, t := range field {
			if !s.busy { // Unloading would wait for the kernel.
				t.close()
			}
		}
		if won || err != nil {
			return err
		}
	}
}

// race narrows a field round by round, and reports whether any is left.
func (s *search) race(ctx context.Context, field []*trial, runs int) (bool, error) {
	for _, margin := range finalMargins {
		for pass := range passes {
			for _, t := range field {
				if err := s.turn(ctx, t, func() error { return s.final(ctx, t, runs, pass == passes-1) }); err != nil {
					return false, err
				}
			}
			field = slices.DeleteFunc(field, func(t *trial) bool { return !t.Status.right() })
			slices.Reverse(field) // A drift of the clocks then favours none.
		}
		for _, t := range field {
			slices.Sort(t.times)
			t.Seconds = t.times[len(t.times)/2]
		}
		slices.SortStableFunc(field, func(a, b *trial) int { return cmp.Compare(a.Seconds, b.Seconds) })
		kept := min(len(field), max(leastField, len(field)/2))
		for kept > 1 && field[kept-1].Seconds > margin*field[0].Seconds {
			kept--
		}
		for i, t := range field {
			if i >= kept {
				t.Status = Dropped
			}
			s.tell(t.Candidate, false)
		}
		if field = field[:kept]; kept < 2 {
			break
		}
	}
	return len(field) > 0, nil
}

// final is a turn in the finals. Each round checks again near its end, since a race between threads may not show in one run,
// nor a counter that is not reset in the first. A new module starts with a check too, which sets its variables.
func (s *search) final(ctx context.Context, t *trial, runs int, check bool) error {
	if check || t.times == nil {
		if _, err := s.verify(ctx, t); err != nil {
			return err
		}
	}
	times, err := s.run(ctx, t, runs, false)
	t.times = append(t.times, times...)
	return err
}

func (s *search) runChecked(ctx context.Context, t *trial) (seconds float64, err error) {
	times, err := s.run(ctx, t, 1, true)
	if err != nil {
		return 0, err
	}
	return times[0], s.check(ctx)
}

// run returns the device's time for each of some runs, in seconds.
func (s *search) run(ctx context.Context, t *trial, runs int, checked bool) (times []float64, err error) {
	var events [][2]*kiln.Event
	for len(events) < runs && err == nil {
		var pair [2]*kiln.Event
		if pair, err = s.queue(t, checked); err == nil {
			events = append(events, pair)
		}
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(runs)*min(s.timeout, 24*time.Hour))
	defer cancel()
	if waitErr := s.stream.Wait(limited); waitErr != nil && limited.Err() != nil {
		s.busy = true
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w after the limit of %v", ErrHung, s.timeout))
	} else if err = cmp.Or(err, waitErr); err != nil {
		if failure, ok := errors.AsType[*kiln.CheckError](err); ok {
			return nil, failure
		}
		return nil, err
	}
	for _, pair := range events {
		elapsed, err := pair[1].Since(ctx, pair[0])
		if err != nil {
			return nil, err
		}
		times = append(times, max(elapsed, time.Nanosecond).Seconds())
	}
	return times, nil
}

// queue returns the events around a run.
func (s *search) queue(t *trial, checked bool) (events [2]*kiln.Event, err error) {
	for _, a := range s.arrays {
		if err := a.reset(checked); err != nil {
			return events, err
		}
	}
	if events[0], err = s.stream.Record(); err != nil {
		return events, err
	}
	if err := t.kernel.Launch(t.shape, t.args...); err != nil {
		return events, err
	}
	s.launched = true
	events[1], err = s.stream.Record()
	return events, err
}
