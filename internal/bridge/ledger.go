package bridge

import "context"

// NewLedger holds a func(*kiln.Device) Ledger[kiln.Memory].
var NewLedger any

// Transfer is work that writes To and reads From, on the stream of To. Without To, it is on that of From.
type Transfer[Memory any] struct{ To, From Memory }

// Ledger lists the work that a library has queued on a device and may yet abort.
// The device is not released until the list is empty, so its user keeps reviewing it.
type Ledger[Memory any] interface {
	// Queue is Stream.Do, for the streams of all the transfers at once. It refuses a recording.
	// The work is listed if f says that it has begun, even with an error.
	Queue(ctx context.Context, name string, transfers []Transfer[Memory], f func(streams []uintptr) (begun bool, err error)) error
	// Review drops the work that is done. All that was ever listed is numbered from 0: it returns
	// the first that is left, and the next to come. The error is the device's, or that of a context whose work is left.
	Review() (first, next uint64, err error)
	// Spoil drops the rest, and all that comes later. Downloads and waits report the cause as they do a failed check.
	Spoil(cause error)
	// Told says that the cause has been returned to the user.
	Told()
}
