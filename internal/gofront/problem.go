package gofront

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
)

// refusal is what is wrong, and what to do about it.
type refusal struct{ message, hint string }

// with fills in the verbs of the message.
func (r refusal) with(args ...any) refusal { return refusal{fmt.Sprintf(r.message, args...), r.hint} }

// problem is a refusal at a place. Its line is 0 if it concerns a whole job.
type problem struct {
	ir.Pos
	refusal
}

func compileError(problems []problem) *driver.CompileError {
	slices.SortStableFunc(problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	var log strings.Builder
	seen := map[problem]bool{}
	for _, p := range problems {
		if seen[p] {
			continue
		}
		seen[p] = true
		log.WriteString(strings.TrimSuffix(p.String(), ":0") + ": " + p.message + "\n")
		if p.hint != "" {
			log.WriteString("\t" + p.hint + "\n")
		}
	}
	first := problems[0]
	return &driver.CompileError{File: first.File, Line: first.Line, Message: first.message, Hint: first.hint, Log: log.String()}
}

var internalError = refusal{"internal compiler error: %v", "this is a fault in Kiln: please report it"}

// What Go has and kernels lack.
var (
	noMaps       = refusal{"kernels have no maps", "use an array, or a sorted slice"}
	noChannels   = refusal{"kernels have no channels", "threads talk through shared memory, barriers and atomics"}
	noInterfaces = refusal{"kernels have no interface values", "use a type parameter, which the interface can constrain"}
	noGo         = refusal{"kernels have no go statement", "the launch starts all the threads: ask for more there"}
	noDefer      = refusal{"kernels have no defer statement", "make the call before each return"}
	noAllocation = refusal{"%s allocates, and kernels have no heap", "declare a variable or an array, or pass a buffer"}
	noRecover    = refusal{"kernels cannot recover", "a panic ends the thread, and the host gets the error"}
	noPrint      = refusal{"kernels have no built-in %s", "use gpu.Printf"}
	noStrings    = refusal{"kernels cannot %s a string", "strings are constants here: use an array of bytes"}
	noBody       = refusal{"%s has no body", "kernels call only functions that are written in Go"}
	noRecursion  = refusal{"%s is recursive", "all calls are inlined: write a loop, with an array as its stack"}
	noPackage    = refusal{"kernels cannot use package %q", "they can use gpu, gmath, math, math/bits, math/cmplx, cmp, iter, and the packages of their own module; an embed.FS must hold their folders too. The kiln command also finds the modules that go.mod requires"}
	readOnly     = refusal{"%s is a package-level variable, which kernels only read", "keep what changes in a local variable or a buffer"}
	notStatic    = refusal{"this function or string is not known at compile time", "set it once, where it is declared, and branch between the calls instead"}
	notStorable  = refusal{"%s holds a function or a string, so it cannot be in memory", "keep it out of arrays and slices, and do not take its address"}
)
