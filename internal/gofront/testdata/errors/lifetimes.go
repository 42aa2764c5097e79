package k

import "github.com/kiln/kiln/gpu"

type node struct {
	value int
	next  *node
}

func boxed(n int) *int { return &n }

func Kept(t gpu.Thread, x []int) {
	var last *int
	var all [4]*int
	var head *node
	var view []int
	for i := 0; i < 4; i++ {
		last = &i // ERROR the address of i is kept
	}
	for i, v := range x {
		all[i] = &v           // ERROR the address of v is kept
		head = &node{v, head} // ERROR the address of a literal is kept
		last = boxed(v)       // ERROR the address of n is kept
		var pair [2]int
		inner := node{next: &node{}}
		p := &inner
		view = pair[1:] // ERROR the address of pair is kept
		head = p.next   // ERROR the address of a literal is kept
	}
	for i := range t.Stride(len(x)) {
		last = &i // ERROR the address of i is kept
	}
	for i, p := 0, last; i < *p; i++ {
		p = &i // ERROR the address of i is kept
	}
again:
	n := *last + 1
	last = &n // ERROR the address of n is kept
	if n < 9 {
		goto again
	}
	x[0] = *all[0] + head.value + view[0]
}

func Fine(t gpu.Thread, x []int) {
	var a, b [4]int
	from, to := a[:], b[:]
	for i := range x {
		p := boxed(i)
		for j := range 4 {
			p = &to[j]
		}
		*p = from[0]
		from, to = to, from
	}
}

func Threads(t gpu.Thread, x []int32) {
	_ = gpu.Shared[[4]node](t)      // ERROR threads cannot share it
	_ = gpu.Reinterpret[[]int32](x) // ERROR threads cannot share it
	var own int32
	gpu.AtomicAdd(&own, 1) // ERROR needs a buffer or shared memory
}
