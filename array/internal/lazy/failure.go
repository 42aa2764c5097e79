package lazy

import (
	"errors"

	"github.com/kiln/kiln"
)

// origin is what a node knows of the checks that its value comes from.
//
// A buffer alone would not do. It reports a failure only once, and reports one
// too if its kernel merely followed the failed one on a stream.
type origin struct {
	// checked says that there are any.
	checked bool
	// failure is set once a read has found that one failed.
	failure error
}

// checks reports whether an operation can fail. Of the functions only a user's can, whose code is more than its name.
func (op *operation) checks() bool {
	return op.kind == taking || op.kind == external || op.function != nil && op.function.Code != op.function.Name
}

// inherit takes in the origin of an operand. Any kernel may have written one that the user can reach.
func (o *origin) inherit(from *node) {
	if o.checked = o.checked || from.checked || from.watch != nil; o.failure == nil {
		o.failure = from.failure
	}
}

// judge returns what the error of a node's download means for the node.
func (n *node) judge(err error) error {
	check, failed := errors.AsType[*kiln.CheckError](err)
	switch {
	case !failed || n.watch != nil:
		return err
	case !n.checked && check.File != "": // One with no file is a device's own finding, which any kernel can cause.
		return nil
	}
	for pending := []*node{n}; len(pending) > 0; pending = pending[1:] {
		if n = pending[0]; n.failure == nil {
			n.failure = err
			for d := n.readers; d != nil; d = d.next {
				pending = append(pending, d.from)
			}
		}
	}
	return err
}
