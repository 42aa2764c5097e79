package lower_test

import (
	"testing"

	"github.com/kiln/kiln/internal/lower"
)

func TestBodiesStartApartOnACPU(t *testing.T) {
	const meets = "%p = &%a[%i]; store %p %x; barrier; store %b %x"
	testCounts(t, lower.Config{Masks: true}, []countCase{{"a GPU", meets, counts{"check": 1, "barrier": 2}}})
	testCounts(t, lower.Config{Masks: true, NoWarps: true, WarpSize: 32}, []countCase{
		{"a barrier", meets, counts{"check": 1, "barrier": 4}},
		{"none", "%p = &%a[%i]; store %p %x", counts{"check": 1, "barrier": 0}},
	})
}
