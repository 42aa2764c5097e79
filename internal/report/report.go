// Package report is how kernels tell the host of failed checks and of what they print.
//
// A kernel whose description has Sites takes one more argument, an [Argument]. It
// points to host memory of the launch's stream that the device can write.
package report

import (
	"regexp"
	"slices"
)

// Argument is the last argument of a kernel that reports.
type Argument struct {
	// Fault is the device's address of a Fault, and Output that of an Output.
	// Output is 0 for a kernel that does not print.
	Fault, Output uint64
	// Step and Kernel are the host's numbers for the launch and its kernel.
	Step, Kernel uint64
}

// Fault holds the first failed check of some launches, each of which depends on the one before. It starts as zeros, at a multiple
// of 16 bytes, and is laid out to be filled in by a few wide stores.
type Fault struct {
	// Taken is 0 until a thread swaps in 1, and so wins the right to fill in the
	// rest. Loops that could wait forever for a failed thread look at it.
	Taken uint64
	// Zero is always 0. A kernel reads it where it needs a value that no compiler can know.
	Zero         uint64
	Step, Kernel uint64
	// Site is an index in the kernel's Sites, or Described.
	Site          uint32
	Block, Thread [3]uint32
	_             uint32
	// Values are as ir.Eval holds them.
	Values [2]int64
	// Line, File and Text are the place and the message of a Described fault. The texts end at a NUL.
	Line int64
	File [1016]byte
	Text [1024]byte
}

// No kernel has such a number, site or place, and the value is as unlikely as any.
const (
	blankNumber = 0xe3b7_49d1
	blankValue  = 0x6c1d_83f5_a94e_27b9
)

// Blank marks the fields that a failing kernel always writes, so that Whole can tell when they have arrived.
func (f *Fault) Blank() {
	f.Kernel, f.Site, f.Values = blankValue, blankNumber, [2]int64{blankValue, blankValue}
	f.Block = [3]uint32{blankNumber, blankNumber, blankNumber}
	f.Thread = f.Block
}

// Whole reports whether nothing is blank. The stores of a kernel that is still running reach the host in any order.
func (f *Fault) Whole() bool {
	return f.Kernel != blankValue && f.Site != blankNumber && !slices.Contains(f.Values[:], blankValue) &&
		!slices.Contains(f.Block[:], blankNumber) && !slices.Contains(f.Thread[:], blankNumber)
}

// Described is the Site of a fault that a device found by itself.
const Described = 1<<32 - 1

// MaxValues is the most values in one Line, and MaxLines the most lines that are kept between waits.
const (
	MaxValues = 14
	MaxLines  = 8191
)

// Line is one call of gpu.Printf.
type Line struct {
	Kernel, Site uint64
	Values       [MaxValues]int64
}

// Output holds what a stream's kernels have printed.
type Output struct {
	// Count is added to by each call, which fills in that line if there is one.
	Count uint64
	_     [15]uint64
	Lines [MaxLines]Line
}

// Verb matches one in the format of a site: its flags, its width, its precision with the point, and its letter. Longer numbers end up as a bad letter.
var Verb = regexp.MustCompile(`(?s)%([-+# 0]*)(\d{0,3})(\.\d{0,3})?(.?)`)
