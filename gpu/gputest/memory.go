package gputest

import (
	"runtime"

	"github.com/kiln/kiln/internal/prim"
)

// memory is the shared memory of the running block.
type memory struct {
	dynamic []byte
	// chains has the static memory for each chain of calls, by its return addresses and its size.
	chains map[string][]byte
	stack  []uintptr
}

func newMemory(dynamic int) memory {
	return memory{allocate(dynamic), map[string][]byte{}, make([]uintptr, 32)}
}

// reset forgets what the block before wrote.
func (m *memory) reset() {
	spoil(m.dynamic)
	for _, bytes := range m.chains {
		spoil(bytes)
	}
}

func (m *memory) static(size int) []byte {
	key := prim.Reinterpret[byte](append(m.callers(), uintptr(size)))
	bytes, found := m.chains[string(key)]
	if !found {
		bytes = allocate(size)
		m.chains[string(key)] = bytes
	}
	return bytes
}

// callers returns the whole chain of calls, which is good until it is next asked for.
func (m *memory) callers() []uintptr {
	for {
		if n := runtime.Callers(2, m.stack); n < len(m.stack) {
			return m.stack[:n]
		}
		m.stack = make([]uintptr, 2*len(m.stack))
	}
}

func allocate(size int) []byte {
	const alignment = 16
	bytes := make([]byte, size+alignment)
	bytes = bytes[-prim.Address(bytes)%alignment:][:size:size]
	spoil(bytes)
	return bytes
}

func spoil(bytes []byte) {
	if len(bytes) == 0 {
		return
	}
	bytes[0] = 0xff
	for done := 1; done < len(bytes); done *= 2 {
		copy(bytes[done:], bytes[:done])
	}
}
