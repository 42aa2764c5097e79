package hostcuda

import (
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/objfile"
)

// graph tells what the kernels of a survey may call.
type graph struct {
	// pointed are the functions that any kernel may be given a pointer to.
	pointed []*objfile.HostSymbol
	sizes   map[*objfile.HostSymbol]int
	// isVariable tells the module's state from constants.
	isVariable func(*objfile.HostSymbol) bool
}

func newGraph(object *objfile.HostObject, isVariable func(*objfile.HostSymbol) bool) *graph {
	g := &graph{isVariable: isVariable, sizes: map[*objfile.HostSymbol]int{}}
	for _, s := range object.Symbols {
		if s.Function && s.Pointed && s.Align != kernelAlign {
			g.pointed = append(g.pointed, s)
		}
	}
	return g
}

func isDynamicShared(s *objfile.HostSymbol) bool { return s.ThreadLocal && !s.Defined }

// builtIn are the thread-local variables of kiln/core.h. All others are __shared__.
var builtIn = []string{"threadIdx", "blockIdx", "blockDim", "gridDim", "__kiln::__running"}

// measure fills in what follows from a kernel's calls.
func (g *graph) measure(function *objfile.HostSymbol) kernel {
	k := kernel{mode: straight, size: g.inlinedSize(function)}
	seen := map[*objfile.HostSymbol]bool{}
	for s := range reach(seen, function) {
		if s.ThreadLocal && !s.MadeByCompiler() && !slices.Contains(builtIn, s.Name) {
			k.shared += s.Size
		}
	}
	for s := range reach(seen, g.pointed...) {
		switch {
		case g.isVariable(s):
			k.stateful = true
		case isDynamicShared(s):
			k.dynamic = true
		case s.Name == "__kiln::__converged", strings.HasPrefix(s.Name, "__tsan_") && strings.Contains(s.Name, "volatile"):
			k.mode = lockstep
		case (s.Name == "__kiln::__suspend" || s.Name == "__kiln::__sync") && k.mode == straight:
			k.mode = fibers
		}
	}
	return k
}

// reach adds some symbols to a set, and all that they use.
func reach(seen map[*objfile.HostSymbol]bool, symbols ...*objfile.HostSymbol) map[*objfile.HostSymbol]bool {
	for _, s := range symbols {
		if !seen[s] {
			seen[s] = true
			reach(seen, s.Uses...)
		}
	}
	return seen
}

func (g *graph) inlinedSize(s *objfile.HostSymbol) int {
	if size, known := g.sizes[s]; known || !s.Function {
		return size
	}
	g.sizes[s] = 0 // What a recursive call finds.
	size := s.Size
	for _, used := range s.Uses {
		size = min(size+g.inlinedSize(used), 1<<30)
	}
	g.sizes[s] = size
	return size
}
