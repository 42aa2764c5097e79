// Package clock times short work. On Windows, package time advances in steps of up to 16 ms.
package clock

import "time"

var epoch = time.Now()

// Now returns a time for comparing with others from here.
func Now() time.Time { return epoch.Add(Elapsed()) }

// Since returns how long ago Now gave a time.
func Since(t time.Time) time.Duration { return Now().Sub(t) }
