package lazy

import (
	"context"
	"errors"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/scalar"
)

// origin is what a node knows of the checks that its value comes from. A buffer reports a failed one only once.
type origin struct {
	// doubtful says that its buffer may have one to report.
	doubtful bool
	// failure is set once a read has found one, here or in an operand.
	failure error
}

// checks reports whether an operation can fail.
func (op *operation) checks() bool {
	return op.kind == taking || op.kind == external && op.traits.Checks || op.function != nil && scalar.CanFail(op.function.Code)
}

// inherit takes in the origin of an operand. Any kernel may have written one that the user can reach.
func (n *node) inherit(from *node) {
	if n.doubtful = n.doubtful || from.doubtful || from.watch != nil; n.failure == nil {
		n.failure = from.failure
	}
}

// beginDownload keeps a node until endDownload, and reports whether that gives the verdict on it.
// Memory that the user can reach is left to the rules of buffers.
func (e *engine) beginDownload(n *node) (judges bool) {
	n.downloads++
	if judges = n.doubtful && n.watch == nil; judges {
		e.verdicts[n] = make(chan struct{})
	}
	return judges
}

func (e *engine) endDownload(n *node, judges bool, err error) {
	if n.remember(err); judges {
		n.doubtful = err != nil
		close(e.verdicts[n])
		delete(e.verdicts, n)
	}
	n.downloads--
	e.release(n)
}

// awaitVerdict lets go of the lock while a download may take a failure out of some node's buffer, since
// others who used that meanwhile would miss it. It reports whether it had to.
func (e *engine) awaitVerdict(ctx context.Context, nodes ...*node) bool {
	for i := 0; i < len(nodes) && len(e.verdicts) > 0; i++ {
		if verdict := e.verdicts[nodes[i]]; verdict != nil {
			e.await(ctx, verdict)
			return true
		}
	}
	return false
}

// remember keeps a failed check that a node's download has found.
func (n *node) remember(err error) {
	if _, failed := errors.AsType[*kiln.CheckError](err); !failed || n.watch != nil {
		return
	}
	for pending := []*node{n}; len(pending) > 0; pending = pending[1:] {
		if n = pending[0]; n.failure == nil {
			n.failure = err
			for d := n.readers; d != nil; d = d.next {
				pending = append(pending, d.from)
			}
		}
	}
}
