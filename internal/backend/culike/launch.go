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

// pack returns the list of pointers to a kernel's arguments, which lasts until the next call.
func (s *stream) pack(k *kernel, args []byte) uintptr {
	// The driver reads one byte of a parameter of no size, which may be the last.
	if len(args) >= len(s.args) || len(k.offsets) > len(s.pointers) {
		s.reserve(len(args)+1, len(k.offsets))
	}
	copy(s.args, args)
	for i, offset := range k.offsets {
		s.pointers[i] = ffi.Address(s.args) + uintptr(offset)
	}
	return ffi.Address(s.pointers)
}
