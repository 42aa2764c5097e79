package kiln

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/bridge"
	"github.com/kiln/kiln/internal/report"
)

// Graph is work that [Record] has kept, to be queued any number of times. CUDA and HIP take all of it
// in one call. It keeps alive the buffers and the modules that it uses, even if they are closed.
// One that becomes unreachable is closed.
type Graph struct {
	owner *owner
	kept  *keepsakes

	// mu guards the rest.
	mu    sync.Mutex
	steps []*step
	// stale lists the steps that have changed since the native graph had them.
	stale []int
	// listed says that there is to be no native graph.
	listed bool

	operands []*operand
	bindings []*binding
	// own has the graph itself, and then the memory that it has allocated. Uses adds the operands, or is nil after a Bind.
	own, uses []use

	followers []*follower

	// reporters are the kernels that take a report.Argument, and reportsTo is the one that the steps have.
	reporters []*function
	reportsTo report.Argument
	last      *driver.Kernel
}

// step is a recorded launch, copy, fill or call of another library.
type step struct {
	driver.Step
	// kernel is nil but for a launch.
	kernel *function
	// label is its name in a trace, if that is not the kernel's.
	label string
	stale bool
}

// follower is the arguments that follow one variable.
type follower struct {
	variable *bridge.Variable
	// written is one more than the version that the steps have.
	written uint64
	scalars []bridge.Scalar
	steps   []int
}

// keepsakes are what a graph must let go of. They do not lead back to it, so that one collection finds both it and its buffers dead.
type keepsakes struct {
	// The device's mu guards these two.
	holds map[*resource]int
	watch *watch
	// native is nil until the first replay.
	native driver.Graph
}

var errGraphClosed = fmt.Errorf("the graph is %w", ErrClosed)

// call is Device.call for a method that needs the graph open, and locked.
func (g *Graph) call(subject string, body func(d *Device) error) error {
	if g == nil || g.owner == nil {
		return fmt.Errorf("kiln: %s: the graph is nil, or was not made by Record", subject)
	}
	d := g.owner.dev
	return d.call(subject, func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.own == nil {
			return errGraphClosed
		}
		return body(d)
	})
}

// Replay queues the recorded work, with the present values of its variables and bindings. It is
// ordered as one kernel that uses all the buffers would be, and fails a check as such a kernel does.
// The first replay also prepares the graph, and on a full device makes room as [Alloc] does. Later ones do not allocate.
func (g *Graph) Replay(at Place) error {
	s := streamOf(at)
	defer runtime.KeepAlive(s)
	return g.call("replay", func(d *Device) error {
		switch {
		case s == nil || s.q == nil:
			return errNoPlace
		case s.q.dev != d:
			return errOtherDevice
		case s.q.recording != nil:
			return errors.New("a replay cannot be recorded; record its work")
		}
		if err := errors.Join(g.followBindings(), g.followVariables()); err != nil {
			return err
		}
		for _, o := range g.operands {
			if o.access.changes() {
				if err := o.now.beforeWrite(s); err != nil {
					return err
				}
			}
		}
		err := g.queue(s.q)
		if errors.Is(err, errUnprepared) && errors.Is(err, ErrOutOfMemory) {
			return g.queueMakingRoom(s.q)
		}
		return err
	})
}

// queueMakingRoom never tries again once a step may have been queued.
func (g *Graph) queueMakingRoom(q *queue) (err error) {
	unprepared := q.dev.makingRoom(func() error {
		if err = g.queue(q); errors.Is(err, errUnprepared) {
			return err
		}
		return nil
	})
	return cmp.Or(unprepared, err)
}

// errUnprepared says that nothing of a replay has been queued.
var errUnprepared = errors.New("preparing the graph")

func (g *Graph) queue(q *queue) error {
	if err := q.begin(g.uses); err != nil {
		return err
	}
	defer q.mu.Unlock()
	return g.submit(q)
}

func (g *Graph) touch(index int) {
	if s := g.steps[index]; !s.stale && g.kept.native != nil {
		s.stale, g.stale = true, append(g.stale, index)
	}
}

func (g *Graph) followVariables() error {
	for _, f := range g.followers {
		if f.variable.Version.Load()+1 != f.written {
			if err := g.follow(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Graph) follow(f *follower) error {
	f.variable.Lock()
	defer f.variable.Unlock()
	for i, scalar := range f.scalars {
		s := g.steps[f.steps[i]]
		g.touch(f.steps[i])
		if err := scalar.Encode(s.Call.Args[scalar.At:], f.variable.Value); err != nil {
			return fmt.Errorf("a Var of %s: %w", s.kernel.description.Name, err)
		}
	}
	f.written = f.variable.Version.Load() + 1
	return nil
}

// submit hands the steps to the driver. The queue is locked, and they are stamped as one.
func (g *Graph) submit(q *queue) error {
	listed := g.listed || q.dev.timer.on()
	if err := g.expectReports(q, listed); err != nil {
		return err
	}
	if g.last != nil {
		q.dev.lastKernel.Store(g.last)
	}
	if !listed {
		if err := g.prepare(q.dev); err != nil {
			return fmt.Errorf("%w: %w", errUnprepared, err)
		}
		if !g.listed {
			return g.kept.native.Launch(q.native)
		}
	}
	for _, s := range g.steps {
		if err := s.queue(q); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) queue(q *queue) error {
	switch {
	case s.kernel != nil:
		return q.launch(s.kernel, &s.Call, s.label)
	case s.label == "":
		return s.Work(q.native)
	}
	end, err := q.timeLibrary(s.label)
	if err != nil {
		return err
	}
	return errors.Join(s.Work(q.native), end())
}

// expectReports gives the steps the mailboxes of this replay. A native graph keeps
// its fault from one replay to the next, since to change that costs as much as launching does.
func (g *Graph) expectReports(q *queue, listed bool) error {
	if len(g.reporters) == 0 {
		return nil
	}
	to, err := q.expect(g.reporters, g.uses, &g.kept.watch)
	if !listed {
		to.Step = someReplay
	}
	if err != nil || to == g.reportsTo {
		return err
	}
	for i, s := range g.steps {
		if f := s.kernel; f != nil && f.reports() && (f.prints || to.Fault != g.reportsTo.Fault || to.Step != g.reportsTo.Step) {
			f.putReport(s.Call.Args, to)
			g.touch(i)
		}
	}
	g.reportsTo = to
	return nil
}

// prepare brings the native graph up to date, or else finds that there can be none.
func (g *Graph) prepare(d *Device) error {
	native := g.kept.native
	for _, index := range g.stale {
		s := g.steps[index]
		if s.stale = false; native != nil && native.Update(index, &s.Step) != nil {
			native = nil
		}
	}
	if g.stale = g.stale[:0]; native != nil {
		return nil
	}
	if old := g.kept.native; old != nil {
		g.kept.native = nil
		d.note(g.owner.bequeath(old.Close).close())
	}
	steps := make([]*driver.Step, len(g.steps))
	for i, s := range g.steps {
		steps[i] = &s.Step
	}
	native, err := d.native.(driver.GraphDevice).NewGraph(steps)
	if g.listed = errors.Is(err, errors.ErrUnsupported); g.listed {
		return nil
	}
	g.kept.native = native
	return err
}

// Close lets go of what the graph uses, once its queued replays are done. It does
// not wait for them. Closing twice, or closing nil, does nothing.
func (g *Graph) Close() error {
	if g == nil || g.owner == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.steps, g.operands, g.bindings, g.own, g.uses, g.followers = nil, nil, nil, nil, nil, nil
	return g.owner.close()
}

// hold keeps a resource from being released. The device's mu is held.
func (k *keepsakes) hold(r *resource) {
	if k.holds[r]++; k.holds[r] == 1 {
		r.holds++
	}
}

// drop undoes one hold.
func (k *keepsakes) drop(r *resource) error {
	r.dev.mu.Lock()
	k.holds[r]--
	last := k.holds[r] == 0
	if last {
		delete(k.holds, r)
	}
	r.dev.mu.Unlock()
	if !last {
		return nil
	}
	return r.letGo()
}

// dropAll is called as the graph closes. What it frees waits for the replays by its own stamps.
func (k *keepsakes) dropAll(d *Device) (err error) {
	d.mu.Lock()
	holds := k.holds
	if k.holds = nil; k.watch != nil {
		k.watch.kept = false
	}
	d.mu.Unlock()
	for r := range holds {
		err = errors.Join(err, r.letGo())
	}
	return err
}

func (k *keepsakes) release() error {
	if k.native == nil {
		return nil
	}
	return k.native.Close()
}
