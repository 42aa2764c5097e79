// Package lazy holds the expressions of package array until they are needed, and then runs them in as few kernels as it can.
//
// A [Value] is a view of a cell, and a cell holds a node: an operation on views of other nodes, or else memory.
// Nodes never change their value while anything reads them, so a write first evaluates those that would see it.
// The caller has checked shapes and types.
package lazy

import (
	"context"
	"fmt"
	"math"
	"slices"
	"weak"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bridge"
	"github.com/kiln/kiln/internal/fused"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/scalar"
)

// Value is a view of storage, which is lazy or in memory, or else a constant. For another view, copy it and set its Layout.
type Value struct {
	Layout
	Type   scalar.Type
	ticket *ticket
	constant
}

// constant is an operand that is an argument of its kernel.
type constant struct {
	bits    int64
	varying *Varying
}

// ticket is what values point to. Once none does, its cell is closed.
type ticket struct {
	engine *engine
	*cell
}

// closedCell stands in for one that is used again.
var closedCell cell

// cell is the identity of storage, which its views share.
type cell struct {
	// node is nil once the cell is closed.
	node *node
	membership
	// A weak pointer costs more than most cells are worth, so the ticket is held as young until a collection.
	young *ticket
	weak  weak.Pointer[ticket]
	// index is the cell's place in its engine's list.
	index int
}

type kind uint8

const (
	inMemory kind = iota
	calling
	casting
	reducing
	counting
	taking
	assembling
	external
)

// operation is what makes a contiguous array of its operands.
type operation struct {
	kind     kind
	t        scalar.Type
	reducer  fused.Reducer
	shape    []int
	function *scalar.Function
	// axes has a bit for each that is reduced.
	axes uint64
	origin
	*rare
}

// node is an array. It lives while it is needed, and is then used for another.
type node struct {
	operation
	edges []edge
	// few backs edges.
	few [2]edge
	memory
	timing

	held      bool
	readers   *edge
	downloads int
	// mark says in which walk index was set.
	mark  uint64
	index int
}

// rare holds what few nodes have.
type rare struct {
	// file and line are where a take was asked for.
	file string
	line int
	// places are those of an assembled node's edges, and zero says that they leave gaps.
	places   []Layout
	zero     bool
	operator Operator
	traits   Traits
	prepared bool
}

// edge is an operand: a view of a node, or else a constant.
type edge struct {
	Layout
	to *node
	t  scalar.Type
	constant
	// slot is a constant's index in the present walk.
	slot int
	// The edges to a node form a list.
	from           *node
	previous, next *edge
}

// Home is where new storage belongs. Its Scope may be nil.
type Home struct {
	Stream *kiln.Stream
	Scope  *Scope
}

// StreamOf returns that of a place, or nil.
func StreamOf(at kiln.Place) *kiln.Stream { return root.Stream(at) }

// Compile returns a user's function.
func Compile(ctx context.Context, dev *kiln.Device, source kiln.Source, name string) (*scalar.Function, error) {
	return root.Function(dev, ctx, source, name)
}

// Constant returns a value of rank 0 and of no device. Bits is as ir.Eval holds t.Computed().
func Constant(t scalar.Type, bits int64) Value { return Variable(t, bits, nil) }

// Float returns the value of a constant float.
func (v Value) Float() (x float64, known bool) {
	known = v.ticket == nil && v.varying == nil && v.Type.IsFloat()
	if v.Type.Computed() == ir.F32 {
		return float64(math.Float32frombits(uint32(v.bits))), known
	}
	return math.Float64frombits(uint64(v.bits)), known
}

// Device is nil for a constant.
func (v Value) Device() *kiln.Device {
	if v.ticket == nil {
		return nil
	}
	return v.ticket.engine.dev
}

func (v Value) view(l Layout) Value {
	v.Layout = l
	return v
}

var errClosed = fmt.Errorf("the array is %w", kiln.ErrClosed)

// nodeOf is nil for a constant.
func (e *engine) nodeOf(v *Value) (*node, error) {
	switch {
	case v.ticket == nil:
		return nil, nil
	case v.ticket.engine != e:
		return nil, fmt.Errorf("an array of one Device, %v, is used with another, %v", v.Device(), e.dev)
	case v.ticket.node == nil:
		return nil, errClosed
	}
	return v.ticket.node, nil
}

// newNode returns one that nothing needs yet.
func (e *engine) newNode(op operation, operands ...Value) (*node, error) {
	for i := range operands {
		if _, err := e.nodeOf(&operands[i]); err != nil {
			return nil, err
		}
	}
	n := e.blankNode(op)
	if n.edges = n.few[:min(len(operands), len(n.few))]; len(operands) > len(n.few) {
		n.edges = make([]edge, len(operands))
	}
	for i := range operands {
		v, d := &operands[i], &n.edges[i]
		if d.Layout, d.t, d.constant = v.Layout, v.Type, v.constant; v.ticket != nil {
			d.to = v.ticket.node
			n.inherit(d.to)
		}
		d.attach(n)
	}
	if n.kind == external {
		n.skipCopies()
	}
	return n, nil
}

func (e *engine) blankNode(op operation) *node {
	n := reuse(&e.spareNodes)
	n.operation, n.timing = op, timing{built: bridge.Recordings.Load()}
	n.doubtful = n.doubtful || n.checks()
	return n
}

func (d *edge) attach(from *node) {
	if d.from = from; d.to == nil {
		return
	}
	if d.previous, d.next, d.to.readers = nil, d.to.readers, d; d.next != nil {
		d.next.previous = d
	}
}

func (d *edge) detach() {
	if d.previous != nil {
		d.previous.next = d.next
	} else {
		d.to.readers = d.next
	}
	if d.next != nil {
		d.next.previous = d.previous
	}
}

// create returns new storage that holds a node.
func create(h Home, op operation, operands ...Value) (Value, error) {
	e := engineOf(h.Stream.Device())
	e.mu.Lock()
	defer e.mu.Unlock()
	n, err := e.newNode(op, operands...)
	if err != nil {
		return Value{}, err
	}
	e.claim(n, recordingOn(h.Stream))
	defer e.pace()
	return e.hold(n, h.Scope), nil
}

// Apply calls a function on operands of one shape.
func Apply(h Home, f *scalar.Function, result scalar.Type, args ...Value) (Value, error) {
	return create(h, operation{kind: calling, t: result, shape: args[0].Shape, function: f}, args...)
}

// Cast converts. To v's own type it is a copy, which costs nothing where it is fused.
func Cast(h Home, v Value, t scalar.Type) (Value, error) {
	return create(h, operation{kind: casting, t: t, shape: v.Shape}, v)
}

// Reducer is a way to reduce. Function and Identity, a constant, are for fused.Custom.
type Reducer struct {
	Op       fused.Reducer
	Function *scalar.Function
	Identity Value
}

// Reduce combines the elements along the axes that have their bit set, and leaves those with size 1.
// ArgMax and ArgMin give an int64, which counts over those axes. They, Max and Min need an element.
func Reduce(h Home, r Reducer, v Value, axes uint64) (Value, error) {
	n := operation{kind: reducing, t: v.Type, reducer: r.Op, function: r.Function, axes: axes, shape: slices.Clone(v.Shape)}
	length := 1
	for axis, size := range v.Shape {
		if axes>>axis&1 != 0 {
			n.shape[axis], length = 1, length*size
		}
	}
	isArg := r.Op == fused.ArgMax || r.Op == fused.ArgMin
	if isArg {
		n.t = scalar.Int64
	}
	switch {
	case length == 1 && !isArg:
		return Cast(h, v, v.Type)
	case length <= 1:
		empty := r.ofNothing(n.t)
		return Cast(h, empty.view(empty.Broadcast(n.shape)), n.t)
	case r.Op == fused.Custom:
		return create(h, n, v, r.Identity)
	}
	return create(h, n, v)
}

func (r Reducer) ofNothing(t scalar.Type) Value {
	x := map[fused.Reducer]float64{fused.Prod: 1, fused.Mean: math.NaN()}[r.Op]
	switch {
	case r.Op == fused.Custom:
		return r.Identity
	case t.IsFloat():
		return Constant(t, ir.FloatBits(t.Computed(), x))
	}
	return Constant(t, int64(x))
}

// Iota counts its elements from 0, as int64s.
func Iota(h Home, shape []int) Value {
	v, _ := create(h, operation{kind: counting, t: scalar.Int64, shape: shape}) // Only an operand can be wrong.
	return v
}

// Take puts the axes of some int64 indices in the place of one of v's. A negative
// index counts from the end, and one that is out of range fails a check at the given line.
func Take(h Home, v, indices Value, axis int, file string, line int) (Value, error) {
	if v.ticket == nil {
		// A constant has no memory to read, and a cast of one cannot fail.
		one, _ := Cast(Home{Stream: h.Stream}, v.view(Layout{}), v.Type)
		defer one.Close()
		v = one.view(one.Broadcast(v.Shape))
	}
	strides, zeros := v.Steps(), make([]int, len(v.Shape)+len(indices.Shape))
	shape := slices.Concat(v.Shape[:axis], indices.Shape, v.Shape[axis+1:])
	source := Layout{shape, slices.Concat(strides[:axis], zeros[:len(indices.Shape)], strides[axis+1:]), v.Offset}
	picks := Layout{shape, slices.Concat(zeros[:axis], indices.Steps(), zeros[:len(v.Shape)-axis-1]), indices.Offset}
	n := operation{kind: taking, t: v.Type, shape: shape, rare: &rare{file: file, line: line}}
	return create(h, n, v.view(source), indices.view(picks), Constant(scalar.Int64, int64(v.Shape[axis])), Constant(scalar.Int64, int64(strides[axis])))
}

// Piece is a value and its place in a larger one.
type Piece struct {
	At   Layout
	From Value
}

// Assemble lays pieces side by side. With zero, the gaps between them are zeros.
func Assemble(h Home, t scalar.Type, shape []int, zero bool, pieces ...Piece) (Value, error) {
	e := engineOf(h.Stream.Device())
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range pieces {
		if _, err := e.nodeOf(&pieces[i].From); err != nil {
			return Value{}, err
		}
	}
	n := e.blankNode(operation{kind: assembling, t: t, shape: shape, rare: &rare{zero: zero}})
	n.edges = make([]edge, len(pieces))
	for i, piece := range pieces {
		// Each has a node of its own, which is evaluated straight into its place and nowhere else.
		own, _ := e.newNode(operation{kind: casting, t: t, shape: piece.From.Shape}, piece.From) // The operand has been checked.
		n.edges[i], n.places = edge{Layout: Layout{Shape: own.shape}, to: own, t: t}, append(n.places, piece.At)
		n.edges[i].attach(n)
		n.inherit(own)
	}
	e.claim(n, recordingOn(h.Stream))
	defer e.pace()
	return e.hold(n, h.Scope), nil
}
