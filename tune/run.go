package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln"
)

// ErrHung is a run past the job's Timeout. No device can stop a kernel, so it ends the search.
var ErrHung = errors.New("the kernel is still running")

const (
	referenceTimeout = time.Minute
	leastTimeout     = 10 * time.Second
	timeoutFactor    = 100
)

// search is the state of a Run.
type search struct {
	job    *Job
	dev    *kiln.Device
	stream *kiln.Stream
	report *Report
	*arguments
	*checker
	// arrays are those of the arguments that have been opened.
	arrays []*array

	timeout time.Duration
	// hasReference says that the arrays know what they should hold.
	hasReference bool
	// fastest is the least time of the first round so far, in seconds, or 0.
	fastest float64
	// launched says that a kernel has run in this turn, and busy that one may still be running.
	launched, busy bool
	// stopped keeps build from starting more compiles.
	stopped atomic.Bool
}

// Run searches for the fastest right candidate. The reference is the first that runs and gives what
// is wanted of the Arrays. The job's buffers hold their inputs afterwards, and must not be used meanwhile.
//
// A candidate that is wrong, or fails to compile, to launch or at a check, is reported and skipped. The search ends
// early if ctx does, or if a candidate hangs or poisons the device: the error then wraps that of ctx, [ErrHung]
// or [kiln.ErrPoisoned]. It is also an error if no candidate is right. The report is never nil, and
// has the results so far. [Job.Resume] goes on from it, after a fault in a new process.
func Run(ctx context.Context, dev *kiln.Device, job Job) (*Report, error) {
	s := &search{job: &job, dev: dev, report: new(Report), timeout: cmp.Or(job.Timeout, referenceTimeout)}
	var err error
	if s.report.Candidates, err = job.Candidates(); err != nil {
		return s.report, err
	}
	if err = s.open(ctx); err == nil {
		err = s.screen(ctx)
	}
	if err == nil {
		err = s.finals(ctx)
	}
	if closeErr := s.close(); err == nil {
		err = cmp.Or(closeErr, s.report.noWinner())
	}
	if s.report.Complete = err == nil; err != nil {
		return s.report, fmt.Errorf("kiln: tune: %w", unprefixed{err})
	}
	return s.report, nil
}

// unprefixed drops the library's prefix, which the error around it has too.
type unprefixed struct{ error }

func (u unprefixed) Error() string { return strings.TrimPrefix(u.error.Error(), "kiln: ") }
func (u unprefixed) Unwrap() error { return u.error }

func (r *Report) noWinner() error {
	if _, ok := r.Best(); ok {
		return nil
	}
	return fmt.Errorf("no candidate is right; the first, %v: %s", r.Candidates[0].Config, r.Candidates[0].Error)
}

func (s *search) open(ctx context.Context) (err error) {
	job := s.job
	switch t := job.Tolerance; {
	case s.dev == nil || job.Shape == nil:
		return errors.New("a search needs a device and a Shape")
	case job.Timeout < 0 || slices.ContainsFunc(job.Size, func(n int) bool { return n < 0 }):
		return errors.New("the Timeout or the Size is negative")
	case t != nil && !(min(t.Absolute, t.Relative) >= 0):
		return errors.New("the Tolerance is negative, or NaN")
	}
	if s.arguments, err = findArguments(job, s.dev); err != nil {
		return err
	}
	longest := 0
	for _, a := range s.arguments.arrays {
		longest = max(longest, a.size/a.layout.size)
	}
	s.report.Key = keyOf(s.dev, cmp.Or(job.Name, job.Kernel), job.Size)
	if len(job.Size) == 0 {
		s.report.Size = []int{longest}
	}
	s.resume()
	if s.stream, err = s.dev.NewStream(); err != nil {
		return err
	}
	for i, a := range s.arguments.arrays {
		if err := a.open(ctx, s.stream, byte(i), job.Tolerance); err != nil {
			return errors.Join(err, a.close())
		}
		s.arrays = append(s.arrays, a)
	}
	s.checker = newChecker(ctx, s.stream, s.arrays)
	return nil
}

func (s *search) resume() {
	if s.job.Resume == nil {
		return
	}
	s.report.Name = cmp.Or(s.report.Name, s.job.Resume.Name)
	earlier := map[string]Candidate{}
	for _, c := range s.job.Resume.Candidates {
		earlier[c.Config.String()] = c
	}
	for i := range s.report.Candidates {
		c := &s.report.Candidates[i]
		if was, ok := earlier[c.Config.String()]; ok {
			c.Status, c.Seconds, c.Error = was.Status, was.Seconds, was.Error
			c.Source, c.Kernel = was.Source, cmp.Or(c.Kernel, was.Kernel)
		}
		if c.Status.right() {
			s.fastest = min(cmp.Or(s.fastest, c.Seconds), c.Seconds)
		}
	}
}

// close gives the inputs back. Behind a kernel that still runs, that is only queued.
func (s *search) close() (err error) {
	if s.stream == nil {
		return nil
	}
	for _, a := range s.arrays {
		err = cmp.Or(err, a.giveBack())
	}
	free := func() error {
		// Kernels get bare addresses, so nothing else keeps their memory.
		err := s.stream.Close()
		for _, a := range s.arrays {
			err = cmp.Or(err, a.close())
		}
		if s.checker != nil {
			err = cmp.Or(err, s.differs.Close())
		}
		return err
	}
	if s.busy {
		go free() //nolint:errcheck // The search has failed already.
		return err
	}
	return cmp.Or(err, free())
}

// turn gives a candidate the device, and records a failure of its work. An error ends the search.
func (s *search) turn(ctx context.Context, t *trial, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// These are no fault of this candidate.
	if errors.Is(t.err, kiln.ErrPoisoned) || errors.Is(t.err, kiln.ErrClosed) || errors.Is(t.err, kiln.ErrAbsent) || errors.Is(t.err, ErrStale) {
		return t.err
	}
	defer s.tell(t.Candidate, false)
	s.launched = false
	err := t.err
	if err == nil {
		s.tell(t.Candidate, true)
		err = s.prepare(t)
	}
	if err == nil {
		err = work()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errNoChange):
		return fmt.Errorf("%v: %w", t.Config, err)
	}
	t.Status, t.Seconds, t.Error = Failed, 0, unprefixed{err}.Error()
	if errors.As(err, new(mismatch)) {
		t.Status = Wrong
	}
	if errors.Is(err, ErrHung) || errors.Is(err, kiln.ErrPoisoned) {
		return fmt.Errorf("%v: %w", t.Config, unprefixed{err})
	}
	return s.repair(ctx)
}

func (s *search) tell(c *Candidate, running bool) {
	if c.Running = running; s.job.Progress != nil {
		s.job.Progress(s.report, c)
	}
}

// prepare binds a candidate to the arrays.
func (s *search) prepare(t *trial) (err error) {
	for _, a := range s.arrays {
		if err := a.attach(t.module, s.stream); err != nil {
			return err
		}
	}
	if t.args == nil {
		t.Source, t.Kernel = t.module.Program().SourceDigest(), cmp.Or(t.Kernel, t.kernel.Name())
		s.report.Name = cmp.Or(s.report.Name, tidy(t.kernel.Name()))
		t.shape = s.job.Shape(t.Config).On(s.stream)
		t.args, err = s.of(t.kernel, s.stream)
	}
	return err
}

// repair undoes what this turn's kernels may have damaged, and forgets their other failed checks.
func (s *search) repair(ctx context.Context) error {
	if !s.launched {
		return nil
	}
	for errors.As(s.stream.Wait(ctx), new(*kiln.CheckError)) {
		continue
	}
	for _, a := range s.arrays {
		if err := a.repair(ctx); err != nil {
			return err
		}
	}
	return nil
}
