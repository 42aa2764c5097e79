package culike

import (
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ffi"
)

// wideLaunch is a launch's configuration, and the attributes that it points to.
type wideLaunch struct {
	config     launchConfig
	attributes [2]launchAttribute
}

// describe needs w to be pinned.
func (w *wideLaunch) describe(call *driver.Call, stream uintptr, early bool) {
	list := w.attributes[:0]
	if call.Cooperative {
		list = append(list, launchAttribute{id: launchCooperative, value: [3]uint32{1}})
	} else if early {
		list = append(list, launchAttribute{id: launchEarly, value: [3]uint32{1}})
	}
	if call.Cluster[0] != 0 {
		list = append(list, launchAttribute{id: launchCluster, value: call.Cluster})
	}
	w.config = launchConfig{call.Grid, call.Block, uint32(call.Shared), stream, ffi.Address(list), uint32(len(list))}
}

func (s *stream) Launch(f driver.Function, call *driver.Call) error {
	k := f.(*kernel)
	if call.Shared > 0 {
		if err := k.AllowShared(call.Shared); err != nil {
			return err
		}
	}
	s.frame = ffi.LaunchFrame{
		k.handle, uintptr(call.Grid[0]), uintptr(call.Grid[1]), uintptr(call.Grid[2]),
		uintptr(call.Block[0]), uintptr(call.Block[1]), uintptr(call.Block[2]),
		uintptr(call.Shared), s.handle, s.pack(k, call.Args), 0,
	}
	return s.dev.vendor.launch(s, k, call)
}

// send calls a launching function with the frame.
func (s *stream) send(entry *function, inContext bool) error {
	if inContext {
		return s.dev.within(func() error { return s.send(entry, false) })
	}
	return s.dev.check(entry, ffi.CallLaunch(entry.address, &s.frame))
}

// packer is pinned memory where the driver reads a launch's arguments: from args, through pointers. Its owner closes the arena.
type packer struct {
	arena    *ffi.Arena
	args     []byte
	pointers []uintptr
}

func newPacker() packer {
	p := packer{arena: openArena()}
	p.reserve(256, 32)
	return p
}

func (p *packer) reserve(bytes, params int) {
	p.args, p.pointers = make([]byte, bytes), make([]uintptr, params)
	ffi.Slice(p.arena, p.args)
	ffi.Slice(p.arena, p.pointers)
}

// pack returns the list of pointers to a kernel's arguments, which lasts until the next call.
func (p *packer) pack(k *kernel, args []byte) uintptr {
	// The driver reads one byte of a parameter of no size, which may be the last.
	if len(args) >= len(p.args) || len(k.offsets) > len(p.pointers) {
		p.reserve(max(2*len(args), len(p.args)), max(2*len(k.offsets), len(p.pointers)))
	}
	copy(p.args, args)
	for i, offset := range k.offsets {
		p.pointers[i] = ffi.Address(p.args) + uintptr(offset)
	}
	return ffi.Address(p.pointers)
}
