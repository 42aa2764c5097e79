package kiln

import (
	"cmp"
	"errors"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/prim"
)

// mailbox is host memory that the kernels of one queue write to.
type mailbox[T any] struct {
	contents *T
	address  Pointer
	// last is the latest step that was given the address.
	last uint64
	// senders outlive their modules here, by the numbers that they report under.
	senders map[uint64]sender
}

// sender is a kernel, and its latest launch.
type sender struct {
	*driver.Kernel
	step uint64
}

func (m *mailbox[T]) lend(f *function, step uint64) Pointer {
	m.last, m.senders[f.number] = step, sender{f.description, step}
	return m.address
}

// site returns nil for numbers that no launch was given, which unchecked code can leave.
func (m *mailbox[T]) site(kernel, site uint64) *driver.Site {
	if k := m.senders[kernel].Kernel; k != nil && site < uint64(len(k.Sites)) {
		return &k.Sites[site]
	}
	return nil
}

// mailboxPool reuses mailboxes, and unpins them only with their device: a driver may wait for all streams to do that.
type mailboxPool[T any] struct {
	mu     sync.Mutex
	idle   []*mailbox[T]
	unpins []func() error
}

func (p *mailboxPool[T]) get(d *Device) (*mailbox[T], error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		if err := p.grow(d); err != nil {
			return nil, err
		}
	}
	m := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return m, nil
}

// grow makes many small mailboxes at once, since pinning is slow.
func (p *mailboxPool[T]) grow(d *Device) error {
	size := sizeOf[T]()
	host, address, unpin, err := d.mapped(int(max(128<<10/size, 1) * size))
	if err != nil {
		return err
	}
	p.unpins = append(p.unpins, unpin)
	all := prim.Reinterpret[T](host)
	for i := range all {
		p.idle = append(p.idle, &mailbox[T]{contents: &all[i], address: address + Pointer(int64(i)*size), senders: map[uint64]sender{}})
	}
	return nil
}

// mapped returns zeros in host memory that kernels can reach.
func (d *Device) mapped(size int) (host []byte, address Pointer, release func() error, err error) {
	if native, ok := d.native.(driver.HostAllocator); ok {
		host, address, err = native.AllocHost(size)
		clear(host)
		return host, address, func() error { return native.FreeHost(host) }, err
	}
	if host, release, err = d.pin(size); err != nil {
		return nil, 0, nil, err
	}
	if address, err = d.native.Map(host); err != nil {
		err = errors.Join(err, release())
	}
	return host, address, release, err
}

// put takes back a mailbox that is empty, and that no queued kernel has.
func (p *mailboxPool[T]) put(m *mailbox[T]) {
	clear(m.senders)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, m)
}

func (p *mailboxPool[T]) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, unpin := range p.unpins {
		err = cmp.Or(err, unpin())
	}
	p.unpins, p.idle = nil, nil
	return err
}
