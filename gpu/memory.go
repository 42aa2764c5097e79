package gpu

import "github.com/kiln/kiln/internal/prim"

// Shared returns memory that the threads of a block share. It starts with any
// contents, and T may hold no pointers.
//
// Each call in the source has memory of its own: a call in a loop gives the same
// memory each time round, and a helper that is called from two places gets two.
func Shared[T any](t Thread) *T { return prim.Shared[T](prim.Thread(t)) }

// DynamicShared returns the shared memory whose size the launch gives, as whole
// elements. Every call gives the same memory, which starts with any contents and is
// aligned to 16 bytes. T may hold no pointers.
func DynamicShared[T any](t Thread) []T {
	return prim.Reinterpret[T](prim.DynamicShared(prim.Thread(t)))
}

// Reinterpret views the memory of s as whole elements of another type. Neither type
// may hold pointers. It panics if s has elements and does not start where a To may.
func Reinterpret[To, From any](s []From) []To {
	if prim.AlignOf[To]() > prim.AlignOf[From]() {
		if prim.Address(s)&uint64(prim.AlignOf[To]()-1) != 0 && len(s) > 0 {
			panic("gpu.Reinterpret: the slice is not aligned for the new element type")
		}
	}
	return prim.Reinterpret[To](s)
}
