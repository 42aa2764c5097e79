package tune

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln"
)

var errNoChange = errors.New("the reference changes no array by more than the tolerance, so a kernel that does nothing would pass; give it other inputs, or a narrower tolerance")

// adopt makes a candidate the reference, after a run that has passed what checks there are.
func (s *search) adopt(ctx context.Context, t *trial) (err error) {
	var learnt []*array
	defer func() {
		if err != nil {
			s.forget(learnt)
		}
	}()
	for _, a := range s.arrays {
		if !a.known && a.Role != Scratch {
			learnt = append(learnt, a)
			if err := a.work.Read(ctx, a.values(a.want)); err != nil {
				return err
			}
			a.learn(s.job.Tolerance)
		}
	}
	for _, a := range s.arrays {
		if !s.mayBlank(a, t.kernel) {
			continue
		}
		if err := s.probe(ctx, t, a); err != nil {
			return fmt.Errorf("with NaNs in %s (the role input keeps them out): %w", a.Name, err)
		}
	}
	// Without this, a reference with a race would make right candidates look wrong.
	if _, err := s.runChecked(ctx, t); errors.As(err, new(mismatch)) {
		return mismatch{fmt.Errorf("two of its runs differ, which takes a wider tolerance or the role scratch if it is meant: %w", err)}
	} else if err != nil {
		return err
	}
	if len(learnt) > 0 && !slices.ContainsFunc(s.arrays, (*array).tells) {
		return errNoChange
	}
	return nil
}

// tells reports whether an array would show that a candidate did nothing.
func (a *array) tells() bool {
	if !a.known {
		return false
	}
	_, differing := a.layout.mismatch(a.start(), a.values(a.want))
	return differing != nil
}

// forget undoes what a failed reference has taught.
func (s *search) forget(learnt []*array) {
	for _, a := range learnt {
		a.known = false
	}
	for _, a := range s.arrays {
		if a.Role != Output {
			a.blanks = nil
		}
		_ = a.wanted.Close() // Only a broken device fails.
		a.wanted = nil
	}
}

// probe makes runs start from blanks wherever the reference overwrites an array without reading it.
// Then no candidate passes because what it left unwritten was right already, as zeros often are.
func (s *search) probe(ctx context.Context, t *trial, a *array) error {
	works := func(blanks []byte) (bool, error) {
		err := a.setBlanks(ctx, s.stream, blanks)
		if err == nil && blanks != nil {
			_, err = s.runChecked(ctx, t)
		}
		if _, failed := errors.AsType[*kiln.CheckError](err); failed || errors.As(err, new(mismatch)) {
			return false, nil
		}
		return true, err
	}
	if done, err := works(bytes.Repeat([]byte{blank}, a.size)); done {
		return err
	}
	result, err := s.download(ctx, a)
	if err != nil {
		return err
	}
	blanks := a.blanksWhereWritten(a.values(result))
	if err := s.repair(ctx); err != nil {
		return err
	}
	if done, err := works(blanks); done {
		return err
	}
	a.blanks = nil
	return s.repair(ctx)
}
