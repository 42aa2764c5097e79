package clock

import (
	"testing"
	"time"
)

func TestItIsFineAndKeepsPace(t *testing.T) {
	step := time.Hour
	for range 100 {
		for start := Now(); ; {
			if passed := Since(start); passed > 0 {
				step = min(step, passed)
				break
			}
		}
	}
	if step > 100*time.Microsecond {
		t.Errorf("its least step is %v", step)
	}
	const coarse = 16 * time.Millisecond
	outer, inner := time.Now(), Now()
	time.Sleep(3 * coarse)
	if took := Since(inner); took < 2*coarse || took > time.Since(outer)+coarse {
		t.Errorf("a sleep of %v took %v", 3*coarse, took)
	}
}
