package kiln

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/logs"
	"github.com/kiln/kiln/internal/report"
)

// WithOutput sends what Go kernels print to w, in place of standard output. The
// device's waits call it, one at a time, so it must not use the device itself.
func WithOutput(w io.Writer) DeviceOption { return func(c *deviceConfig) { c.output = w } }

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
	all := fromBytes[T](host)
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

// reports is a device's side of what its kernels report.
type reports struct {
	faults  mailboxPool[report.Fault]
	outputs mailboxPool[report.Output]
	// printing is held from taking a queue's lines until they are written, so that they stay in order.
	printing sync.Mutex
	warnings logs.Once

	// The device's mu guards the rest.

	// pending holds the failures that their stream's next wait must report.
	pending []*failure
	// merged is the scratch space of inherit.
	merged []cause
}

// inbox is a queue's side. The device's mu guards it, so that no wait needs the queue's.
type inbox struct {
	// open holds the watches whose launches may still fail, and idle those that can start again.
	open, idle []*watch
	// spent holds faults that have been read, while queued kernels still have their addresses.
	spent  []*mailbox[report.Fault]
	output *mailbox[report.Output]
	// used says that a kernel with sites was ever launched here, and printed that one could print.
	used, printed atomic.Bool
	// progress shows how far a queue has come that nobody waits for. The queue's mu guards it.
	progress point
}

// expect returns the mailboxes for the kernels of the step that has just been stamped. The queue is locked.
// A graph has a place for a watch that it keeps. A launch has none.
func (q *queue) expect(kernels []*function, uses []use, kept **watch) (a report.Argument, err error) {
	d, in, step := q.dev, &q.inbox, q.queued.Load()
	prints := slices.ContainsFunc(kernels, func(f *function) bool { return f.prints })
	d.mu.Lock()
	w := q.watchFor(uses, kept)
	for ; w == nil || prints && in.output == nil; w = q.watchFor(uses, kept) {
		d.mu.Unlock()
		add := q.addOutput
		if w == nil {
			add = q.addWatch
		}
		if err := add(); err != nil {
			return a, fmt.Errorf("preparing memory for the kernel's reports: %w", err)
		}
		d.mu.Lock()
	}
	if last := len(in.idle) - 1; last >= 0 && w == in.idle[last] {
		in.open, in.idle = append(in.open, w), in.idle[:last]
	}
	if kept != nil {
		w.keep(kept, step)
	}
	for _, f := range kernels {
		if a.Fault = uint64(w.box.lend(f, step)); f.prints {
			a.Output = uint64(in.output.lend(f, step))
		}
	}
	for _, u := range uses {
		if u.access.changes() {
			u.causes = withCause(u.causes, cause{w, step})
		}
	}
	d.mu.Unlock()
	a.Step = step
	return a, nil
}

// reports says whether the function takes a report.Argument.
func (f *function) reports() bool { return len(f.offsets) > len(f.encoders) }

// putReport writes the last of the function's arguments.
func (f *function) putReport(args []byte, a report.Argument) {
	if !f.prints {
		a.Output = 0
	}
	for i, word := range [...]uint64{a.Fault, a.Output, a.Step, f.number} {
		binary.LittleEndian.PutUint64(args[f.offsets[len(f.encoders)]+8*i:], word)
	}
}

func (q *queue) addOutput() error {
	d, in := q.dev, &q.inbox
	box, err := d.reports.outputs.get(d)
	if err == nil {
		in.printed.Store(true)
		d.mu.Lock()
		defer d.mu.Unlock()
		in.output = box
	}
	return err
}

// review reads what the steps that are known to be done have reported.
func (q *queue) review() {
	if q.inbox.printed.Load() {
		q.print()
	}
	if q.inbox.used.Load() {
		q.reviewFaults()
	}
}

func explain(box *mailbox[report.Fault]) *CheckError {
	fault, e := box.contents, &CheckError{Message: "a check failed"}
	for axis := range 3 {
		e.Block[axis], e.Thread[axis] = int(int32(fault.Block[axis])), int(int32(fault.Thread[axis]))
	}
	if k := box.senders[fault.Kernel].Kernel; k != nil {
		e.Kernel = k.Name
	}
	if site := box.site(fault.Kernel, uint64(fault.Site)); site != nil {
		e.File, e.Line, e.Message = site.File, site.Line, string(appendMessage(nil, site, fault.Values[:]))
	} else if fault.Site == report.Described {
		file, _, _ := bytes.Cut(fault.File[:], []byte{0})
		text, _, _ := bytes.Cut(fault.Text[:], []byte{0})
		e.File, e.Line, e.Message = string(file), int(fault.Line), string(text)
	}
	return e
}

// print writes the queue's lines, if no kernel that prints is still to run.
func (q *queue) print() {
	d := q.dev
	d.reports.printing.Lock()
	defer d.reports.printing.Unlock()
	d.mu.Lock()
	box := q.inbox.output
	if box == nil || box.last > q.passed.Load() {
		d.mu.Unlock()
		return
	}
	q.inbox.output = nil
	d.mu.Unlock()

	var text []byte
	count := box.contents.Count
	for i := range min(count, report.MaxLines) {
		line := &box.contents.Lines[i]
		if site := box.site(line.Kernel, line.Site); site != nil {
			text = appendMessage(text, site, line.Values[:])
		}
	}
	if count > report.MaxLines {
		if !bytes.HasSuffix(text, []byte{'\n'}) {
			text = append(text, '\n')
		}
		text = fmt.Appendf(text, "kiln: %d more lines were dropped; a stream keeps %d between waits\n", count-report.MaxLines, report.MaxLines)
	}
	box.contents.Count = 0
	d.reports.outputs.put(box)
	if len(text) == 0 {
		return
	}
	w := d.config.output
	if w == nil {
		w = os.Stdout
	}
	if _, err := w.Write(text); err != nil {
		d.reports.warnings.Warn("cannot write what kernels printed", "cause", err)
	}
}

// appendMessage formats a site's values, which are as ir.Eval holds them.
func appendMessage(text []byte, site *driver.Site, values []int64) []byte {
	operands := make([]any, min(len(site.Values), len(values)))
	for i := range operands {
		operands[i] = printable(site.Values[i], values[i])
	}
	return fmt.Appendf(text, site.Format, operands...)
}

func printable(goType string, n int64) any {
	switch goType {
	case "bool":
		return n != 0
	case "int8":
		return int8(n)
	case "int16":
		return int16(n)
	case "int32":
		return int32(n)
	case "uint8":
		return uint8(n)
	case "uint16":
		return uint16(n)
	case "uint32":
		return uint32(n)
	case "uint64":
		return uint64(n)
	case "float32":
		return math.Float32frombits(uint32(n))
	case "float64":
		return math.Float64frombits(uint64(n))
	}
	return n
}
