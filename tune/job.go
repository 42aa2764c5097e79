// Package tune finds the fastest form of a kernel that still gives the right result.
//
// A [Job] names the macros, Go constants, template arguments and launch shapes to try. [Run] compiles the
// candidates in parallel, checks each against a reference, and times them. [Save] keeps the winner in a
// file, which a program embeds and asks with [Results.Lookup]. docs/tuning.md is the manual.
package tune

import (
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

// Job is a search. Source, Params and Shape are required. Its functions are called on the caller's goroutine.
type Job struct {
	Source kiln.Source
	// Kernel is a name that [kiln.Module.Kernel] takes. Among its template or type
	// arguments, a parameter's name stands for its value, as in "sum<float,TILE>".
	Kernel string
	// Options apply to every candidate.
	Options []kiln.Option

	// Params give the candidates: every combination of their values, with the last changing fastest.
	Params []Param
	// Where, if it is set, keeps only the combinations that it accepts.
	Where func(Config) bool
	// Sample, if it is positive, keeps only so many: the first, and others at random, but the same each time.
	Sample int

	// Shape gives a candidate's launch. Its stream is ignored.
	Shape func(Config) kiln.Shape
	// Args are as for [kiln.Kernel.Launch]. Every run starts from what their buffers hold when [Run] is called.
	Args []any
	// Arrays say more about buffers of Args, and add the memory that the kernel reaches in other ways.
	Arrays []Array
	// Tolerance replaces the default for floats, which suits each type and the size of the reference's values.
	Tolerance *Tolerance
	// Timeout bounds one run. The default is a minute for the reference,
	// and for the others 100 times what that took, but at least 10 seconds.
	Timeout time.Duration

	// Name and Size are what the result is kept under. The defaults are
	// the kernel's name as given, and the length of the longest array.
	Name string
	Size []int

	// Progress is called whenever a candidate changes. It must not change or keep its arguments.
	Progress func(*Report, *Candidate)
	// Resume is the report of an earlier Run of this job, which did not finish. Its work is not done again.
	Resume *Report
}

// Tolerance lets a float differ from the reference by Absolute + Relative×|reference|.
type Tolerance struct{ Absolute, Relative float64 }

// Buffer is a [*kiln.Buffer] of any type.
type Buffer interface {
	Bytes() *kiln.Buffer[byte]
	Elem() *driver.Type
}

// Array is memory that the kernel uses. Only Buffer is required.
type Array struct {
	Buffer Buffer
	// Name is for messages. The default is the parameter's name or position.
	Name string
	// Variable names a __constant__ or __device__ variable, whose start is set to Buffer's values.
	Variable string
	// Want is what a run must leave in the array. The default is what the reference leaves.
	Want Buffer
	Role Role
	// Elem is the type of the values, if it is not Buffer's.
	Elem *driver.Type
}

// Role is how a kernel uses an array.
//
// By default it is an Input. But if the reference overwrites it without reading it, and it either
// holds only float zeros or belongs to a Go kernel, what the reference overwrites is an Output.
type Role string

// The roles.
const (
	// Input starts each run with its values, and is checked.
	Input Role = "input"
	// Output starts with all bits set, which is a NaN. So a value that is left unwritten is never right by chance.
	Output Role = "output"
	// Scratch starts each run with its values, and is not checked.
	Scratch Role = "scratch"
)
