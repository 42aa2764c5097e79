package drivertest

import (
	"bytes"
	"runtime"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

var largeCases = []testCase{
	{"Past2GiElements", past2GiElements, inEach},
	{"DroppedBuffers", droppedBuffers, inAny},
	{"OutOfMemory", outOfMemory, inAny},
}

func past2GiElements(t *trial) {
	const n, period, stride = 1<<31 + 5, 251, 1 << 20
	if t.needGPU(); t.info.Memory < 4*n {
		t.Skip("the device has too little memory")
	}
	marked, copied := zeros[byte](t, n), zeros[byte](t, n)
	check(t, t.kernel("basic", "mark").Launch(kiln.For(n), marked, n))
	check(t, kiln.Copy(copied, marked))
	host := must(copied.Download())(t)
	equal(t, host[:period], tabulate(period, func(i int) byte { return byte(i) }))
	if len(host) != n || !bytes.Equal(host[period:], host[:n-period]) {
		t.Error("the marks do not repeat to the end")
	}

	check(t, marked.Fill(255))
	tail := must(marked.Slice(n-8, n))(t)
	holds(t, tail, bytes.Repeat([]byte{255}, 8)...)
	check(t, marked.Write(t.Context(), host))
	holds(t, tail, host[n-8:]...)

	// Row 2048 starts 2 GiB in.
	const rows = n/stride + 1
	starts := tabulate(rows, func(i int) kiln.Pointer { return must(marked.Slice(i*stride, n))(t).Pointer() })
	if starts[2048] != marked.Pointer()+2<<30 {
		t.Errorf("row 2048 of %#x is at %#x", marked.Pointer(), starts[2048])
	}
	if t.language != driver.CUDA {
		return
	}
	firsts := zeros[byte](t, rows)
	check(t, t.kernel("basic", "gather").Launch(kiln.For(rows), upload(t, starts...), firsts, rows))
	holds(t, firsts, tabulate(rows, func(i int) byte { return byte(i * stride % period) })...)
	runtime.KeepAlive(marked)
}

// The collector cannot see device memory, and the Go heap is too idle to start it.
func droppedBuffers(t *trial) {
	t.needGPU()
	size, times := 1<<30, 1000
	if t.info.Memory < 8<<30 {
		size, times = int(t.info.Memory/8), 40
	}
	kept, streams := upload[int32](t, 1, 2), []*kiln.Stream{t.dev.Stream(), t.stream()}
	for i := range times {
		must(kiln.Alloc[byte](streams[i%2], size))(t)
	}
	holds(t, kept, 1, 2)
}

func outOfMemory(t *trial) {
	t.needGPU()
	var held []*kiln.Buffer[byte]
	var err error
	for size := int(t.info.Memory / 4); err == nil; {
		if len(held) > 4 {
			t.Fatal("the device gave more memory than it has")
		}
		var b *kiln.Buffer[byte]
		b, err = kiln.AllocUninitialized[byte](t.dev, size)
		held = append(held, b)
	}
	t.is(err, kiln.ErrOutOfMemory)
	check(t, t.dev.Check(t.Context()))
	for _, b := range held {
		check(t, b.Close())
	}
	// Another stream gets what this one has freed.
	b := must(kiln.Alloc[byte](t.stream(), int(t.info.Memory/2)))(t)
	holds(t, must(b.Slice(b.Len()-2, b.Len()))(t), 0, 0)
	t.works()
}
