package culike

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/capture"
	"github.com/kiln/kiln/internal/ffi"
)

// graphAPI is the functions that make, change and launch graphs.
type graphAPI struct {
	captureBegin, captureEnd, captureInfo, captureAfter, captureMode function
	graphAddChild, graphDestroy, nodeParams                          function
	instantiate, execLaunch, execKernel, execChild, execEnd          function
}

// graph is nodes, made by capturing a stream that has no other work. That is how other libraries' work
// gets in, and it makes the same calls as a stream does. The capture is relaxed, so it restricts other threads as little as can be.
type graph struct {
	dev *device
	// stream is borrowed for one call.
	stream       *stream
	source, exec uintptr
	// nodes has that of each launch, and of each step that moves: a child graph, which can be captured again.
	nodes []uintptr
	// params is pinned, and has room for either vendor's parameters of a kernel's node.
	params []uintptr
	packer
	// updates counts the calls of Update.
	updates int
}

const nodeParamsWords = 9

func (d *device) NewGraph(steps []*driver.Step) (g driver.Graph, err error) {
	if !d.vendor.capturesCooperative && slices.ContainsFunc(steps, func(s *driver.Step) bool { return s.Call.Cooperative }) {
		return nil, fmt.Errorf("%s's graphs have no cooperative launches: %w", d.vendor.maker, errors.ErrUnsupported)
	}
	// Another library spoils a capture if it waits for the whole context meanwhile.
	for range 4 {
		if g, err = d.newGraph(steps); !failedWith(err, captureSpoiled) {
			break
		}
	}
	return g, err
}

func (d *device) newGraph(steps []*driver.Step) (driver.Graph, error) {
	g := &graph{dev: d, nodes: make([]uintptr, len(steps)), params: make([]uintptr, nodeParamsWords), packer: newPacker()}
	ffi.Slice(g.arena, g.params)
	if err := g.withStream(func() error { return g.build(steps) }); err != nil {
		_ = g.Close() // The capture's error is the cause.
		return nil, err
	}
	return g, nil
}

// withStream calls f in the context, with one of the device's streams for captures. A graph keeps none, since one takes far more
// memory than it does. None is used again after a failure: one of HIP's whose capture was spoilt still points to the nodes that went with that.
func (g *graph) withStream(f func() error) (err error) {
	select {
	case g.stream = <-g.dev.captors:
	default:
		if g.stream, err = g.dev.newStream(); err != nil {
			return err
		}
	}
	defer func() { g.stream = nil }()
	if err = g.dev.Do(f); err == nil {
		select {
		case g.dev.captors <- g.stream:
			return nil
		default:
		}
	}
	return cmp.Or(err, g.stream.Close())
}

// capture returns a graph of what a function queues. It needs the context, as do build, branch and append.
func (g *graph) capture(queue func(driver.Stream) error) (made uintptr, err error) {
	d := g.dev
	err = capture.During(func() (err error) {
		if err := d.call(&d.captureBegin, g.stream.handle, captureRelaxed); err != nil {
			return err
		}
		failure := queue(g.stream)
		made, err = ffi.Out[uintptr](func(result uintptr) error { return d.call(&d.captureEnd, g.stream.handle, result) })
		if failure != nil && err == nil {
			g.discard(made)
		}
		return errors.Join(failure, err)
	})
	return made, err
}

// discard fails only in a poisoned context, which the next call reports.
func (g *graph) discard(native uintptr) { _ = g.dev.call(&g.dev.graphDestroy, native) }

func (g *graph) build(steps []*driver.Step) error {
	children := make([]uintptr, len(steps))
	for i, step := range steps {
		if step.Work != nil && step.Moves {
			child, err := g.capture(step.Queue)
			if err != nil {
				return err
			}
			children[i] = child
			defer g.discard(child)
		}
	}
	source, err := g.capture(func(driver.Stream) (err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			g.stream.early = startsEarly(steps, i)
			if err = g.branch(steps[i].After); err == nil {
				g.nodes[i], err = g.append(steps[i], children[i])
			}
		}
		g.stream.early = false
		return err
	})
	if err == nil {
		g.source = source
		g.exec, err = out[uintptr](g.dev.api, &g.dev.instantiate, source, 0)
	}
	return err
}

// startsEarly reports whether a step is a launch that follows one other, and waits for that by itself.
// That saves about 0.3 µs on an H100.
func startsEarly(steps []*driver.Step, i int) bool {
	k, isLaunch := steps[i].Function.(*kernel)
	after := steps[i].After
	if after == nil && i > 0 {
		after = []int{i - 1}
	}
	return isLaunch && len(after) == 1 && steps[after[0]].Work == nil && !steps[after[0]].Call.Cooperative && !k.adopted() && k.module.waits()
}

// branch makes the next node follow only some launches.
func (g *graph) branch(after []int) error {
	if after == nil || !g.dev.vendor.branches {
		return nil
	}
	var arena ffi.Arena
	defer arena.Release()
	nodes := make([]uintptr, len(after))
	for i, index := range after {
		nodes[i] = g.nodes[index]
	}
	return g.dev.call(&g.dev.captureAfter, g.stream.handle, ffi.Slice(&arena, nodes), uintptr(len(nodes)), captureReplace)
}

// frontier is what a capture has made so far, and the nodes that its next will follow.
type frontier struct {
	status             uintptr
	graph, last, count uintptr
}

// append captures a step, or else its child graph, and returns the node by which it can be changed.
func (g *graph) append(step *driver.Step, child uintptr) (uintptr, error) {
	if child == 0 {
		if err := step.Queue(g.stream); err != nil || step.Work != nil {
			return 0, err
		}
	}
	var arena ffi.Arena
	defer arena.Release()
	d, at := g.dev, new(frontier)
	err := d.call(&d.captureInfo, g.stream.handle, ffi.Ref(&arena, &at.status), 0, ffi.Ref(&arena, &at.graph), ffi.Ref(&arena, &at.last), ffi.Ref(&arena, &at.count))
	switch {
	case err != nil:
		return 0, err
	case uint32(at.status) != captureActive:
		return 0, d.failure(&d.captureInfo, captureSpoiled)
	case child == 0:
		return uintptr(binary.NativeEndian.Uint64(ffi.Bytes(at.last, 8))), nil
	}
	node, err := out[uintptr](d.api, &d.graphAddChild, at.graph, at.last, at.count, child)
	if err != nil {
		return 0, err
	}
	return node, d.call(&d.captureAfter, g.stream.handle, ffi.Ref(&arena, &node), 1, captureReplace)
}

func (g *graph) Launch(on driver.Stream) error {
	return g.dev.queue(&g.dev.execLaunch, g.exec, on.Handle())
}

// A graph whose updates leak is made again after so many in all, and so many for each node.
const leastUpdates, updatesOfNode = 4096, 256

func (g *graph) Update(index int, step *driver.Step) error {
	d, node := g.dev, g.nodes[index]
	if g.updates++; node == 0 || d.vendor.updatesLeak && g.updates > max(leastUpdates, updatesOfNode*len(g.nodes)) {
		return errors.ErrUnsupported
	}
	if step.Work != nil {
		return g.withStream(func() error {
			child, err := g.capture(step.Queue)
			if err != nil {
				return err
			}
			defer g.discard(child)
			return d.call(&d.execChild, g.exec, node, child)
		})
	}
	return d.Do(func() error {
		if err := d.call(&d.nodeParams, node, ffi.Address(g.params)); err != nil {
			return err
		}
		g.params[d.vendor.nodeArguments/8] = g.pack(step.Function.(*kernel), step.Call.Args)
		return d.call(&d.execKernel, g.exec, node, ffi.Address(g.params))
	})
}

func (g *graph) Close() (err error) {
	d := g.dev
	if g.exec != 0 {
		err = d.do(&d.execEnd, g.exec)
	}
	if g.source != 0 {
		err = cmp.Or(err, d.do(&d.graphDestroy, g.source))
	}
	closeArena(g.arena)
	return err
}
