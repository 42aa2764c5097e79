package lazy

import (
	"context"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/scalar"
)

// Operator is a step of an evaluation that is not fused. It is comparable.
type Operator interface {
	Name() string
	// Prepare compiles.
	Prepare(ctx context.Context, dev *kiln.Device) error
	// Run queues the work. The inputs are contiguous.
	Run(s *kiln.Stream, out *kiln.Buffer[byte], inputs []*kiln.Buffer[byte]) error
}

// Traits are what the engine must know of an operator.
type Traits struct {
	// Checks says that it can fail a check.
	Checks bool
	// Kept says that its result stays in memory while anything needs it, whichever of its readers was evaluated.
	Kept bool
}

// External applies an operator, which is not fused.
func External(h Home, t scalar.Type, shape []int, op Operator, traits Traits, inputs ...Value) (Value, error) {
	inputs = slices.Clone(inputs)
	for i, v := range inputs {
		if v.ticket == nil || !v.Contiguous() {
			packed, err := Cast(Home{Stream: h.Stream}, v, v.Type)
			if err != nil {
				return Value{}, err
			}
			defer packed.Close()
			inputs[i] = packed
		}
	}
	return create(h, operation{kind: external, t: t, shape: shape, rare: &rare{operator: op, traits: traits}}, inputs...)
}

// skipCopies lets an operator read the original of a lazy copy, as a fused kernel would. A copy from before a recording has its own value.
func (n *node) skipCopies() {
	for i := range n.edges {
		for d := &n.edges[i]; d.to.kind == casting && d.to.built == n.built; {
			from := &d.to.edges[0]
			if from.to == nil || from.t != d.t || !from.Contiguous() || from.to.kind != inMemory && from.to.bytes() > d.to.bytes() {
				break
			}
			d.detach() // The caller's value still holds the copy.
			d.to, d.Offset = from.to, d.Offset+from.Offset
			d.attach(n)
		}
	}
}

// operatorsReady reports whether those of the surveyed nodes have been compiled.
func (e *engine) operatorsReady(p *plan) bool {
	for k, i := range p.operators {
		if n := e.nodes[i]; !n.prepared && n.operator != p.prepared[k] {
			return false
		}
	}
	return true
}
