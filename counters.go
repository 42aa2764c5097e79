package kiln

import (
	"time"

	"github.com/kiln/kiln/internal/build"
)

// CompilerCounters count what a [Compiler] has been asked for since it was made.
type CompilerCounters = build.Counters

// Counters reads them. It is cheap, and waits for no compile.
func (c *Compiler) Counters() CompilerCounters { return c.builder.Counters() }

// Counters are for a service's metrics. Those of the compiler count for all the devices that share it.
type Counters struct {
	CompilerCounters
	// Loads counts the code that the driver has loaded, and LoadTime is what that took. It includes assembling PTX.
	Loads    int64         `json:"loads"`
	LoadTime time.Duration `json:"loadTime"`
	// MemoryUsed is the size of the device's buffers, in bytes, and MemoryPeak the most that it has been.
	MemoryUsed int64 `json:"memoryUsed"`
	MemoryPeak int64 `json:"memoryPeak"`
}

// Counters reads the device's and its compiler's. It does not call the driver, so it works on a device that is busy, poisoned or closed.
func (d *Device) Counters() Counters {
	d.mu.Lock()
	counters := d.counters
	counters.MemoryUsed = d.used
	d.mu.Unlock()
	if c, err := d.compiler(); err == nil {
		counters.CompilerCounters = c.Counters()
	}
	return counters
}

func (d *Device) countLoad(took time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counters.Loads++
	d.counters.LoadTime += took
}
