package main

import (
	"cmp"
	"fmt"
	"log"

	"github.com/kiln/kiln"
	_ "github.com/kiln/kiln/examples/opencl"
	"github.com/kiln/kiln/internal/ffi"
)

// pluginSuite times a launch beside the same calls from C, in the same process and on the same objects. It needs OpenCL with its headers.
func pluginSuite(b *bench) error {
	path, err := b.tool(pluginTool)
	if err != nil {
		log.Print("it is left out: ", err)
		return nil
	}
	c, err := ffi.Open(path)
	if err := cmp.Or(err, setenv("KILN_PLUGINS="+path)); err != nil {
		return err
	}
	b.best = true
	return cmp.Or(b.measurePlugin(c, "tiny"), b.measurePlugin(c, "opencl"))
}

func (b *bench) measurePlugin(c *ffi.Library, name string) (err error) {
	const threads, usual, count = 32, 300, 200
	if b.dev, err = kiln.Open(kiln.Named(name)); err != nil {
		return err
	}
	defer b.dev.Close()
	k, errK := b.kernel(kiln.Text("saxpy.go", saxpyGo), "")
	ones := make([]float32, threads)
	ones[0] = 1
	x, errX := kiln.Upload(b.dev, ones)
	y, errY := kiln.Alloc[float32](b.dev, threads)
	fault, errFault := kiln.Alloc[byte](b.dev, 4096)
	if err := cmp.Or(errK, errX, errY, errFault); err != nil {
		return err
	}
	defer fault.Close()
	defer x.Close()
	s, shape, done := b.dev.Stream(), kiln.Grid(1).Block(threads), 0
	c.Func("prepare").Call(uintptr(x.Pointer()), uintptr(y.Pointer()), uintptr(fault.Pointer()))
	launch := func() error { done++; return k.Launch(shape, float32(1), x, y) }
	wait := func() error { return s.Wait(b.ctx) }
	fromC := func(wait uintptr) entrant {
		f := c.Func("launch_" + name)
		return stopwatch(plainC, func(count int) error { f.Call(s.Handle(), k.Handle(), uintptr(count), wait); done += count; return nil })
	}
	if err := b.allocatesNothing(s, launch); err != nil {
		return err
	}
	row := func(name string, entrants ...entrant) {
		b.measure(usual, work{name, count, func(*bench) ([]entrant, error) { return entrants, nil }, []target{addsUnder(1e-6)}})
	}
	// OpenCL's queue is held, since PoCL's threads would otherwise contend with the caller for their locks.
	held := func(e entrant) entrant {
		return entrant{e.who, func(count int) (float64, error) {
			c.Func("hold").Call(b.dev.Context(), s.Handle())
			seconds, err := e.turn(count)
			c.Func("release").Call()
			return seconds, cmp.Or(err, wait())
		}}
	}
	if name == "opencl" {
		row(name+": launch", held(stopwatch(us, repeated(launch))), held(fromC(0)))
	} else { // The tiny device's queue is Kiln's, so its round includes running the kernels.
		row(name+": launch", b.timed(us, repeated(launch)), fromC(0))
	}
	row(name+": launch and wait", stopwatch(us, repeated(func() error { return cmp.Or(launch(), wait()) })), fromC(1))
	sums, err := y.Download()
	if err == nil && sums[0] != float32(done) {
		err = fmt.Errorf("%d launches on %s have added up to %v", done, name, sums[0])
	}
	return err
}
