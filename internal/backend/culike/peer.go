package culike

import (
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ffi"
)

// peerAPI is the functions for copies between GPUs.
type peerAPI struct {
	peerPossible, peerEnable, poolAccess, peerCopy function
}

// peer is a device of this package, however it was offered.
type peer interface {
	driver.PeerDevice
	self() *device
}

func (d *device) self() *device { return d }

func (d *device) Reaches(other driver.Device) bool {
	p, ok := other.(peer)
	return ok && p.self().api == d.api
}

func (d *device) CopyFromPeer(on driver.Stream, dst driver.Pointer, other driver.Device, src driver.Pointer, size int64) error {
	from := other.(peer).self()
	if from.ordinal != d.ordinal {
		// The driver chooses which of the two does the work.
		from.admit(d)
		d.admit(from)
	}
	return d.queue(&d.peerCopy, uintptr(dst), d.vendor.asPeer(d), uintptr(src), d.vendor.asPeer(from), uintptr(size), on.Handle())
}

// admit lets another GPU access the device's memory, if the hardware allows. Failures are ignored: the access may be
// there already, and without it the driver stages a copy. It is never taken back, since other libraries may rely on it.
func (d *device) admit(user *device) {
	if last, _ := d.admitted.Load(user.ordinal); last == user {
		return
	}
	defer d.admitted.Store(user.ordinal, user)
	if possible, err := out[int32](d.api, &d.peerPossible, user.ordinal, d.ordinal); err != nil || possible == 0 {
		return
	}
	_ = user.do(&d.peerEnable, d.vendor.asPeer(d), 0)
	if d.pool != 0 { // That call does not cover pools.
		var arena ffi.Arena
		defer arena.Release()
		_ = d.do(&d.poolAccess, d.pool, ffi.Ref(&arena, &accessDescription{locationDevice, int32(user.ordinal), accessReadWrite}), 1)
	}
}
