// Package capture keeps the process's stream captures apart from calls that wait for a whole GPU.
// During a capture, however relaxed, such a call fails and spoils the capture.
package capture

import "sync"

// A sync.RWMutex would not do, since what is captured may capture too.
var (
	mu      sync.Mutex
	ended   = sync.NewCond(&mu)
	running int
)

// During calls a function that captures.
func During(f func() error) error {
	add(1)
	defer add(-1)
	return f()
}

func add(captures int) {
	mu.Lock()
	defer mu.Unlock()
	running += captures
	ended.Broadcast()
}

// Between calls f once no capture is running, and lets none begin meanwhile.
func Between(f func() error) error {
	mu.Lock()
	defer mu.Unlock()
	for running > 0 {
		ended.Wait()
	}
	return f()
}
