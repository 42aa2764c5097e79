package kiln

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"

	"github.com/kiln/kiln/driver"
)

// copyAcross copies from a buffer of another device.
func (q *queue) copyAcross(to, from *view) error {
	if q.recording != nil || from.stream().q.recording != nil {
		return errors.New("a copy between devices cannot be recorded")
	}
	source := from.owner.dev
	peer, ok := q.dev.native.(driver.PeerDevice)
	if !ok || !peer.Reaches(source.native) || to.meets(from) {
		return q.copyThroughHost(to, from)
	}
	if err := source.enter(); err != nil {
		return err
	}
	defer source.gate.leave()
	if err := from.owner.check(from.stream().q.dev); err != nil || to.size == 0 {
		return err
	}
	s, err := q.deputyFor(from)
	if err != nil {
		return source.diagnose(err)
	}
	defer runtime.KeepAlive(s)
	return q.copyFromPeer(peer, to, s.q, from)
}

// deputyFor returns the stream that stands for the queue on the device of a view. There the copy
// is a step like any other, which writes and frees wait for, and yet it holds up no other work.
func (q *queue) deputyFor(from *view) (*Stream, error) {
	if home := from.stream(); home.q.unordered {
		return home, nil // Its user orders the copy with that stream's events.
	}
	source := from.owner.dev
	q.mu.Lock()
	s := q.deputies[source]
	q.mu.Unlock()
	if s != nil {
		return s, nil
	}
	s, err := source.NewStream()
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.deputies == nil {
		q.deputies = map[*Device]*Stream{}
	}
	maps.DeleteFunc(q.deputies, func(d *Device, _ *Stream) bool { return d.gate.isShut() })
	q.deputies[source] = s
	return s, nil
}

// copyFromPeer makes the copy one step of both queues.
func (q *queue) copyFromPeer(peer driver.PeerDevice, to *view, deputy *queue, from *view) error {
	written := use{to.owner.resource, writes}
	type side struct {
		q   *queue
		use use
	}
	sides := [...]side{{deputy, use{from.owner.resource, reads}}, {q, written}}
	// The locks of an older device come before all those of a newer one.
	if q.dev.serial < deputy.dev.serial {
		sides[0], sides[1] = sides[1], sides[0]
	}
	for _, s := range sides {
		if err := s.q.begin([]use{s.use}); err != nil {
			return s.q.dev.diagnose(err)
		}
		defer s.q.mu.Unlock()
	}
	source := &resource{causes: from.owner.addCauses(nil)}
	q.dev.mu.Lock()
	q.dev.reports.inherit([]use{{source, reads}, written})
	q.dev.mu.Unlock()

	if err := q.follow(deputy); err != nil {
		return err
	}
	work := func() error { return peer.CopyFromPeer(q.native, to.address, deputy.dev.native, from.address, to.size) }
	var err error
	if q.timed != nil {
		err = q.timed.time(copySpan("peer copy", to.size), work)
	} else {
		err = work()
	}
	return cmp.Or(err, deputy.follow(q))
}

// copyThroughHost moves a piece at a time.
func (q *queue) copyThroughHost(to, from *view) error {
	const piece = 64 << 20
	host := make([]byte, min(from.size, piece))
	for offset := int64(0); offset < from.size; offset += piece {
		size := min(piece, from.size-offset)
		source := &Buffer[byte]{view: from.part(offset, size)}
		if err := source.Read(context.Background(), host[:size]); err != nil {
			return err
		}
		if err := q.upload(context.Background(), new(to.part(offset, size)), host[:size]); err != nil {
			return err
		}
	}
	return nil
}
