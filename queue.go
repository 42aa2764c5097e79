package kiln

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/driver"
)

// queue is a stream's state, and the ordering of its work against other streams'.
//
// Each step of a queue has a sequence number, and leaves that as a stamp on the
// resources it uses. Only when a step meets a conflicting stamp of another
// queue is an event recorded there and awaited here.
type queue struct {
	dev       *Device
	handle    uintptr
	unordered bool
	// local says that the native stream is a driver.LocalStream.
	local bool
	// recording is set if the queue only keeps its work, for a graph.
	recording *recording

	// queued is the number of the last step, and passed that of the last one known to be done.
	queued, passed atomic.Uint64
	// sealed refuses new steps. It is set under mu.
	sealed atomic.Bool
	// ended says that the queue is sealed and all its steps are done.
	ended atomic.Bool
	// dropped says that no call of Close waits for its failures.
	dropped   atomic.Bool
	closeOnce sync.Once
	// borrowers counts the calls of Stream.Do that are using the native stream. It grows under mu.
	borrowers sync.WaitGroup

	// line is held by the goroutine whose turn at mu is next.
	line sync.Mutex
	// mu is held from a step's stamping until the driver has it.
	mu     sync.Mutex
	native driver.Stream // nil once closed
	// timed is native, if the device is traced.
	timed *timedStream
	// seen holds, for other queues, the last step that this one has waited for, directly or through a third.
	seen map[*queue]uint64

	spares []spare
	// mostSpare is the most bytes that they have had. That is part of the burden of tracked, which only a user's stream has.
	mostSpare int64
	tracked   *resource
	// unmarked is the step of the last upload that has no event.
	unmarked uint64
	// deputies stand for the queue on the devices that it has copied from.
	deputies map[*Device]*Stream

	inbox inbox
}

// access is what a step does to a resource.
type access int

const (
	reads access = iota
	writes
	// updates is a write that may also read what was there.
	updates
	// releases is the last access. It waits for all others, even on an unordered queue.
	releases
	// replays is that of a graph itself, which comes first among its uses. It too waits
	// for all others, and says that the rest may be closed, as long as they linger.
	replays
)

func (a access) changes() bool { return a == writes || a == updates }

// use is a resource, and what one step does to it.
type use struct {
	*resource
	access access
}

// stamp holds the last step of a queue that used a resource, and the last that wrote it.
type stamp struct {
	q           *queue
	used, wrote uint64
}

var errStreamClosed = fmt.Errorf("the stream is %w", ErrClosed)

// submit queues one step, after all that it conflicts with.
func (q *queue) submit(uses []use, step func(driver.Stream) error) error {
	if err := q.begin(uses); err != nil {
		return err
	}
	defer q.mu.Unlock()
	return step(q.native)
}

// begin returns with the queue locked, unless it fails.
func (q *queue) begin(uses []use) error {
	q.mu.Lock()
	return q.order(uses)
}

// order is begin for a caller that has locked the queue.
func (q *queue) order(uses []use) error {
	other, err := q.claim(uses)
	if other == nil && err == nil {
		return nil
	}
	q.mu.Unlock()
	if err != nil {
		return err
	}
	return q.cross(uses)
}

// takeTurn locks the queue for a launch. Moving a stream to another core costs
// about as much as a launch, so a goroutine that launches without pause keeps it
// for a turn. The next in line spins meanwhile, since a sleeper on mu would cost
// that goroutine a wake-up at every launch.
func (q *queue) takeTurn() {
	const glance, turn = 12 * time.Microsecond, time.Millisecond
	if q.mu.TryLock() {
		return
	}
	q.line.Lock()
	defer q.line.Unlock()
	start := time.Now()
	step, lookAt := q.queued.Load(), glance
	for waited := time.Duration(0); waited < turn+glance; waited = time.Since(start) {
		if waited >= turn && q.mu.TryLock() {
			return
		}
		if waited >= lookAt {
			if q.queued.Load() == step {
				break
			}
			step, lookAt = q.queued.Load(), waited+glance
		}
	}
	q.mu.Lock()
}

// cross is begin for a step that must wait. It keeps each queue that it waits
// for locked until the step is stamped, so that a busy one cannot starve it.
func (q *queue) cross(uses []use) error {
	q.dev.crossing.Lock()
	defer q.dev.crossing.Unlock()
	q.mu.Lock()
	err := q.catchUp(uses)
	if err != nil {
		q.mu.Unlock()
	}
	return err
}

// catchUp follows one queue after another, until the step can be claimed.
func (q *queue) catchUp(uses []use) error {
	other, err := q.claim(uses)
	if other == nil {
		return err
	}
	other.mu.Lock()
	defer other.mu.Unlock()
	if err := q.follow(other); err != nil {
		return err
	}
	return q.catchUp(uses)
}

// claim stamps the resources for the next step, or else returns a queue to wait for first.
func (q *queue) claim(uses []use) (*queue, error) {
	if q.sealed.Load() {
		return nil, errStreamClosed
	}
	if q.recording != nil {
		return nil, errRecording
	}
	d := q.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	inherits := false
	for _, u := range uses {
		inherits = inherits || len(u.causes) > 0
		if kept := u.lingers && uses[0].access == replays; u.access != releases && !kept {
			if err := u.usableOn(d); err != nil {
				return nil, err
			}
		}
		if q.hasOnlyStamp(u.resource) {
			continue
		}
		if other := q.conflict(u); other != nil {
			return other, nil
		}
	}
	step := q.queued.Add(1)
	for _, u := range uses {
		i := 0
		if !q.hasOnlyStamp(u.resource) {
			i = q.stampOn(u)
		}
		if u.stamps[i].used = step; u.access != reads {
			u.stamps[i].wrote = step
		}
	}
	if inherits {
		d.reports.inherit(uses)
	}
	return nil, nil
}

// hasOnlyStamp reports the usual case, which needs no search: an ordered queue has the resource's only stamp.
func (q *queue) hasOnlyStamp(r *resource) bool {
	return len(r.stamps) == 1 && r.stamps[0].q == q && !q.unordered
}

// conflict returns a queue whose work must come before a use, or nil.
func (q *queue) conflict(u use) *queue {
	if q.unordered && u.access != releases && u.access != replays {
		if q.behind(u.born.q, u.born.wrote) {
			return u.born.q
		}
		return nil
	}
	for _, s := range u.stamps {
		if q.behind(s.q, s.wrote) || u.access != reads && q.behind(s.q, s.used) {
			return s.q
		}
	}
	return nil
}

// behind reports whether a step of another queue may run later than this queue's next.
func (q *queue) behind(other *queue, step uint64) bool {
	return other != q && step != 0 && step > other.passed.Load() && step > q.seen[other]
}

// stampOn makes room for the queue's stamp on a resource, and returns its index.
func (q *queue) stampOn(u use) int {
	r := u.resource
	i := slices.IndexFunc(r.stamps, func(s stamp) bool { return s.q == q })
	switch {
	case u.access != reads && !q.unordered:
		// This step is after all others, so its stamp stands for theirs.
		clear(r.stamps)
		r.stamps, i = append(r.stamps[:0], stamp{q: q}), 0
	case i < 0:
		r.stamps = slices.DeleteFunc(r.stamps, func(s stamp) bool { return s.used <= s.q.passed.Load() })
		r.stamps, i = append(r.stamps, stamp{q: q}), len(r.stamps)
	}
	return i
}

// follow makes the queue wait for all that another has queued. Both are locked. The other may be of a peer.
func (q *queue) follow(other *queue) error {
	if other.native != nil {
		e, err := other.dev.events.get(false)
		if err == nil {
			defer other.dev.events.put(e, false)
			err = other.native.Record(e)
		}
		if err != nil {
			return other.dev.diagnose(err)
		}
		if err := q.native.Await(e); err != nil {
			return q.dev.diagnose(err)
		}
	}
	q.saw(other, other.queued.Load())
	for third, step := range other.seen {
		q.saw(third, step)
	}
	return nil
}

// saw notes that the queue's later steps come after a step of another.
func (q *queue) saw(other *queue, step uint64) {
	if other == q || step <= other.passed.Load() {
		return
	}
	if _, known := q.seen[other]; !known {
		maps.DeleteFunc(q.seen, func(o *queue, step uint64) bool { return step <= o.passed.Load() })
	}
	q.seen[other] = max(q.seen[other], step)
}

// close seals the queue, waits for it and releases the native stream.
func (q *queue) close() (err error) {
	q.closeOnce.Do(func() {
		q.mu.Lock()
		if len(q.spares) > 0 {
			q.queued.Add(1)
			err = q.dev.draining.pass(func() error { return q.keepSpares(0) })
		}
		q.sealed.Store(true)
		q.mu.Unlock()
		q.borrowers.Wait()
		err = cmp.Or(q.drain(context.Background()), err)

		q.mu.Lock()
		err = cmp.Or(err, q.dev.draining.pass(q.native.Close))
		deputies := q.deputies
		q.native, q.seen, q.deputies = nil, nil, nil
		if e := q.inbox.progress.event; e != nil {
			q.dev.events.put(e, false)
		}
		q.passed.Store(q.queued.Load())
		q.ended.Store(true)
		q.mu.Unlock()
		q.review()
		for _, s := range deputies {
			err = cmp.Or(err, s.owner.close())
		}

		q.dev.mu.Lock()
		defer q.dev.mu.Unlock()
		delete(q.dev.queues, q)
	})
	return err
}
