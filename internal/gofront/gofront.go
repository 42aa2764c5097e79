// Package gofront compiles kernels written in Go to IR. docs/go-kernels.md defines the language.
//
// It works in four steps. The loader parses files. The pruner picks, by name alone, the
// declarations that kernels may reach. go/types checks those, and a survey of the result finds
// what kernels really reach, whose errors alone count. Then each kernel is lowered, with all calls inlined.
package gofront

import (
	"context"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
)

// The limits, which the manual states.
const (
	maxFileBytes   = 16 << 20
	maxSyntaxDepth = 10_000
	maxNesting     = 1000
	maxCallDepth   = 200
	// maxSteps bounds a kernel's instructions and inlined calls.
	maxSteps       = 1_000_000
	maxTypeBytes   = 1 << 40
	maxParamBytes  = 4096
	maxBlock       = 1024
	maxLocalBytes  = 256 << 10
	maxSharedBytes = 48 << 10
	maxTableBytes  = 4 << 20
)

// Compile returns the kernels of a job, in the order of the source. Files may be nil if the
// job has no Paths. Source that does not compile gives a *driver.CompileError.
func Compile(ctx context.Context, job *driver.Job, files driver.Files) ([]*ir.Kernel, error) {
	p, err := analyse(ctx, job, files, false)
	if err == nil && p.incomplete {
		p, err = analyse(ctx, job, files, true)
	}
	if err != nil {
		return nil, err
	}
	var kernels []*ir.Kernel
	for _, e := range p.entries {
		kernels = append(kernels, lower(ctx, p, e))
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if len(p.problems) > 0 {
		return nil, compileError(p.problems)
	}
	assignSymbols(kernels)
	return kernels, nil
}

// analyse loads and checks a job. Unless it is thorough, it reads no more files than a usual job needs.
func analyse(ctx context.Context, job *driver.Job, files driver.Files, thorough bool) (*program, error) {
	l := newLoader(ctx, files, thorough)
	roots, err := l.roots(job)
	if err != nil {
		return nil, err
	}
	p := newProgram(l, job)
	defined := p.define(roots)
	if p.findEntries(roots); len(p.problems) == 0 {
		p.check(append(defined, p.entryDecls()...))
		p.resolveEntries()
	}
	if p.incomplete {
		p.problems = append(p.problems, l.skipped...)
	}
	return p, l.failure()
}
