package drivertest

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/kiln/kiln"
)

// BenchmarkCopy queues copies within KILN_TEST_DEVICE, and from another Device: on KILN_TEST_PEER, or else on the same.
func BenchmarkCopy(b *testing.B) {
	name := cmp.Or(os.Getenv("KILN_TEST_DEVICE"), "interp")
	dev, peer := must(kiln.Open(kiln.Named(name)))(b), must(kiln.Open(kiln.Named(cmp.Or(os.Getenv("KILN_TEST_PEER"), name))))(b)
	for _, size := range []int{1 << 10, 256 << 20} {
		for where, source := range map[string]*kiln.Device{"within": dev, "peer": peer} {
			b.Run(fmt.Sprint(where, "/", size), func(b *testing.B) {
				to, from := must(kiln.Alloc[byte](dev, size))(b), must(kiln.Alloc[byte](source, size))(b)
				check(b, cmp.Or(kiln.Copy(to, from), dev.Wait(b.Context())))
				b.SetBytes(int64(size))
				b.ResetTimer()
				for range b.N {
					if err := kiln.Copy(to, from); err != nil {
						b.Fatal(err)
					}
				}
				check(b, cmp.Or(dev.Wait(b.Context()), to.Close(), from.Close()))
			})
		}
	}
	check(b, cmp.Or(dev.Close(), peer.Close()))
}
