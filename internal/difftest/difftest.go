// Package difftest proves the compiler of Go kernels by difference. It generates random
// programs, and its tests require the same memory and the same failures from the Go
// compiler, from the interpreter at each level of optimisation, and from a device.
//
// A program always ends, and Go defines all that it does: a statement has at most one
// operation that can fail, no call within an expression has an effect, no two threads
// share memory, and the bits of a NaN are never looked at.
//
//	go test ./internal/difftest -programs 5000 -seed 1000
//	go test ./internal/difftest -run Interpreter -programs 1 -seed 1234 -reduce
package difftest

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
)

// Library is the Go file of helpers that every program needs beside it.
//
//go:embed testdata/library.go
var Library string

// Program is a kernel, in a file of its own in package main. After its Thread the kernel
// takes the scalars of an [Input], and then its views as slices.
type Program struct {
	Seed uint64
	// Kernel is the kernel's name. For the Go compiler, the function Body does the work of one
	// thread: it takes the thread's index, a pointer to its shared array, and the kernel's arguments.
	Kernel, Body string
	File, Source string
	// Threads is the size of the only block.
	Threads int
	// Saturates says that floats may be converted to integers that cannot hold them, which Go leaves open.
	Saturates bool

	buffers []buffer
}

const (
	// A thread has a window of elements in each buffer, within which views have these lengths.
	window, shortest, longest = 128, 16, 64
	// crowd is more than a warp.
	crowd = 36
	// maxTrips bounds how often a statement runs.
	maxTrips = 500
)

const header = `package main
import ("math"; "math/bits"; "github.com/kiln/kiln/gpu")
var _, _ = math.Pi, bits.UintSize
`

// generator writes one statement to a line, so that a line's number identifies a failure.
type generator struct {
	*rand.Rand
	*Program
	lines []string
	names int
	// favourites are the types that most values have, so that they meet each other.
	favourites []*typ
	helpers    []function
	// daring is the chance, in percent, of taking an operation that may well fail.
	daring int
	// mayFail says that the present statement has no operation yet that can fail.
	mayFail bool
	// statements is how many more may be written.
	statements int
	scope
}

// scope is what ends with a block.
type scope struct {
	vars     []variable
	closures []function
	// jumps are the statements that leave the block.
	jumps []string
	// indices are likely to be within the slice that a loop runs over.
	indices []string
	swept   variable
	// result is the type that a return takes, if any.
	result *typ
	// trips is how often the block may run.
	trips, depth int
	// pure forbids what can fail.
	pure bool
}

type function struct {
	name   string
	params []*typ
	result *typ
}

func newGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 1)), Program: &Program{
		Seed: seed, Kernel: fmt.Sprint("K", seed), Body: fmt.Sprint("body", seed), File: fmt.Sprint("p", seed, ".go"),
		Threads: 1, buffers: []buffer{{"out", uint64Type}},
	}}
}

// Wrap makes a program of some statements, with the inputs of a seed. They
// have the ints n and m, the []int32 a and b, and the uint64 h for a result.
func Wrap(seed uint64, statements string) *Program {
	g := newGenerator(seed)
	g.buffers = append(g.buffers, buffer{"a", int32Type}, buffer{"b", int32Type})
	return g.kernel(func() { g.line("%s", statements) })
}

// Generate returns the program of a seed.
func Generate(seed uint64) *Program {
	g := newGenerator(seed)
	if g.chance(20) {
		g.Threads = crowd
	}
	g.Saturates, g.daring = g.chance(10), pick(g, 0, 2, 5, 15)
	for i := range 1 + g.IntN(2) {
		element := pick(g, elements...)
		g.buffers = append(g.buffers, buffer{"ac"[i : i+1], element}, buffer{"bd"[i : i+1], element})
		g.favourites = append(g.favourites, element)
	}
	g.favourites = append(g.favourites, intType, intType, pick(g, integers...), pick(g, scalars...))
	for range g.IntN(3) {
		g.helper()
	}
	return g.kernel(func() {
		g.statements = pick(g, 4, 10, 20, 40)
		g.block(g.statements, nil)
	})
}

// kernel ends the program with a kernel around a body.
func (g *generator) kernel(body func()) *Program {
	g.scope = scope{trips: 1, vars: append(tables(), variable{name: "shared", t: pointerTo(arrayOf(shortest, int32Type)), fixed: true})}
	var params, args []string
	for _, v := range scalarParams {
		params, args, g.vars = append(params, v.name+" "+v.t.name), append(args, v.name), append(g.vars, v)
	}
	for i, b := range g.buffers {
		arg := b.name
		if g.Threads > 1 {
			arg = fmt.Sprintf("%s[id*%d:len(%[1]s)-(%[3]d-id)*%[2]d:len(%[1]s)-(%[3]d-id)*%[2]d]", b.name, window, g.Threads-1)
		}
		params, args = append(params, b.name+" []"+b.element.name), append(args, arg)
		if i > 0 {
			g.vars = append(g.vars, variable{name: b.name, t: sliceOf(b.element), least: shortest, fixed: true, buffer: true})
		}
	}
	if g.chance(30) {
		g.line("//kiln:block %d", g.Threads)
	}
	g.line("func %s(t gpu.Thread, %s) { id := t.Index(); %s(id, &gpu.Shared[[%d][%d]int32](t)[id], %s) }",
		g.Kernel, strings.Join(params, ", "), g.Body, g.Threads, shortest, strings.Join(args, ", "))
	g.line("func %s(id int, shared *[%d]int32, %s) { var h uint64; clear(shared[:]); n += id%%5; q ^= uint64(id); x += float32(id)",
		g.Body, shortest, strings.Join(params, ", "))
	g.vars = append(g.vars, variable{name: "id", t: intType, fixed: true})
	body()
	g.line("out[0] = h }")
	g.Source = header + strings.Join(g.lines, "\n") + "\n"
	return g.Program
}

// helper writes a function that has no effect and cannot fail.
func (g *generator) helper() {
	g.scope, g.statements = scope{trips: maxTrips / 5, pure: true, vars: tables()}, 4
	f := function{name: fmt.Sprint(g.fresh("helper"), "of", g.Seed)}
	g.function(&f, "func "+f.name+"(%s) %s { var h uint64; _ = h")
	g.helpers = append(g.helpers, f)
}

// function picks a signature, which it puts into a format, and writes a body.
func (g *generator) function(f *function, format string) {
	outer := g.scope
	f.params, f.result = []*typ{intType, g.valueType()}, g.valueType()
	var params []string
	for _, t := range f.params {
		v := variable{name: g.fresh("p"), t: t}
		params, g.vars = append(params, v.name+" "+t.name), append(g.vars, v)
	}
	g.line(format, strings.Join(params, ", "), f.result.name)
	g.jumps, g.closures, g.result = nil, nil, f.result
	g.block(3, func() { g.line("return %s }", g.expr(f.result, 2)) })
	g.scope = outer
}

// line ends a statement.
func (g *generator) line(format string, args ...any) {
	g.lines, g.mayFail = append(g.lines, strings.Repeat("\t", g.depth)+fmt.Sprintf(format, args...)), !g.pure
}

func (g *generator) fresh(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// risk reports whether to use up the statement's one operation that can fail.
func (g *generator) risk(percent int) bool {
	taken := g.mayFail && !g.pure && g.chance(percent)
	g.mayFail = g.mayFail && !taken
	return taken
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// recent picks, and favours the last choices.
func recent[T any](g *generator, choices []T) T {
	return choices[len(choices)-1-g.IntN(1+g.IntN(len(choices)))]
}
