// Package hostmem is for large amounts of the host's memory. It knows how much there is, so that a size is refused where make
// would end the process.
package hostmem

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/pbnjay/memory"

	"github.com/kiln/kiln/internal/prim"
)

// total is 0 on a system that does not tell.
var total = sync.OnceValue(func() int64 {
	most := min(memory.TotalMemory(), math.MaxInt)
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file) // Outside a container there is no such file, or no number in it.
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			most = min(most, limit)
		}
	}
	return int64(most)
})

// Total returns the bytes of the machine, or of the process's container. It guesses where the system does not tell.
func Total() int64 { return cmp.Or(total(), 8<<30) }

// Check refuses a size that leaves less than a sixteenth of the memory for all else.
func Check(size int64) error {
	if most := total(); most > 0 && size > most-most/16 {
		return fmt.Errorf("%d bytes is too much for a host that has %d", size, most)
	}
	return nil
}

// Make is make for memory that is about to be filled, where faults would take longer than the filling.
func Make[T any](n int) []T {
	values := make([]T, n)
	AdviseHuge(prim.Reinterpret[byte](values))
	return values
}
