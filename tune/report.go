package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln"
)

// Key is what a result is kept under.
type Key struct {
	Name string `json:"name"`
	// Device and Target are the Model and the Target of [kiln.Info].
	Device string `json:"device"`
	Target string `json:"target"`
	Size   []int  `json:"size"`
}

// Variant is one form of a kernel.
type Variant struct {
	Config Config `json:"config"`
	// Defines names the parameters that are macros or Go constants.
	Defines []string `json:"defines,omitempty"`
	// Kernel is the name for [kiln.Module.Kernel], with the values of its template or type arguments.
	Kernel string `json:"kernel"`
	// Source is the [kiln.Program.SourceDigest], once that is known.
	Source string `json:"source,omitempty"`
}

// ErrStale is a result for a source that has changed since.
var ErrStale = errors.New("the source has changed since it was tuned")

// Compile is [kiln.Device.Compile] with the variant's defines and instance. Give it the job's source and options.
// If the source is not the one that the variant was checked in, the error wraps [ErrStale].
func (v Variant) Compile(ctx context.Context, dev *kiln.Device, source kiln.Source, options ...kiln.Option) (*kiln.Module, error) {
	options = append(slices.Clip(options), kiln.ForKernel(v.Kernel))
	for _, name := range v.Defines {
		options = append(options, kiln.Define(name, v.Config[name]))
	}
	module, err := dev.Compile(ctx, source, options...)
	if v.Source == "" {
		return module, err
	}
	if _, refused := errors.AsType[*kiln.CompileError](err); refused {
		// It did compile once. A constant may have been renamed.
		return nil, fmt.Errorf("kiln: tune: %s: %w, or its options or its compiler have: %w", v.Kernel, ErrStale, err)
	}
	if err == nil && module.Program().SourceDigest() != v.Source {
		return nil, errors.Join(fmt.Errorf("kiln: tune: %s: %w; tune it again", v.Kernel, ErrStale), module.Close())
	}
	return module, err
}

// Status is what became of a candidate.
type Status string

// The statuses.
const (
	// Timed is right, and among the fastest.
	Timed Status = "timed"
	// Dropped is right, but lost. It was timed less often.
	Dropped Status = "dropped"
	// Wrong gave other values than the reference, or wrote outside an array.
	Wrong Status = "wrong"
	// Failed did not compile, launch or finish.
	Failed Status = "failed"
	// Pending has not been tried.
	Pending Status = "pending"
)

var statuses = []Status{Timed, Dropped, Wrong, Failed, Pending}

func (s Status) right() bool { return s == Timed || s == Dropped }

// Candidate is a variant with its outcome.
type Candidate struct {
	Variant
	Status Status `json:"status"`
	// Seconds is the device's time for one run of a right candidate.
	Seconds float64 `json:"seconds,omitempty"`
	// Error says why it is Wrong or Failed.
	Error string `json:"error,omitempty"`
	// Reference marks the candidate that the others were compared with.
	Reference bool `json:"reference,omitempty"`
	// Running is set while the candidate has the device.
	Running bool `json:"running,omitempty"`
}

// Report is the outcome of a search.
type Report struct {
	Key
	// Candidates are in the order of [Job.Candidates].
	Candidates []Candidate `json:"candidates"`
	// Complete is false if the search ended early.
	Complete bool `json:"complete"`
}

// Ranked lists the candidates by status, and the right ones from the fastest.
func (r *Report) Ranked() []Candidate {
	return slices.SortedStableFunc(slices.Values(r.Candidates), func(a, b Candidate) int {
		return cmp.Or(slices.Index(statuses, a.Status)-slices.Index(statuses, b.Status), cmp.Compare(a.Seconds, b.Seconds))
	})
}

// Best returns the fastest right candidate, if there is one.
func (r *Report) Best() (best Candidate, ok bool) {
	if ranked := r.Ranked(); len(ranked) > 0 && ranked[0].Status.right() {
		return ranked[0], true
	}
	return best, false
}
