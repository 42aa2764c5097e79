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
	maxParamBytes  = 4096 - 32 // What a GPU takes, less the argument for reports.
	maxBlock       = 1024
	maxLocalBytes  = 256 << 10
	maxSharedBytes = 48 << 10
	maxTableBytes  = 4 << 20
)

// Compile returns the kernels of a job, in the order of the source. Files may be nil if the
// job has no Paths. Source that does not compile gives a *driver.CompileError.
func Compile(ctx context.Context, job *driver.Job, files driver.Files) (kernels []*ir.Kernel, err error) {
	p := newProgram(newLoader(ctx, files, false), job)
	defer func() {
		if cause := recover(); cause != nil {
			p.refuseJob(internalError.with(cause))
			kernels, err = nil, compileError(p.problems)
		}
	}()
	if kernels, err = p.compile(); p.incomplete && p.failure() == nil {
		p = newProgram(newLoader(ctx, files, true), job)
		return p.compile()
	}
	return kernels, err
}

func (p *program) compile() (kernels []*ir.Kernel, err error) {
	roots, err := p.roots(p.job)
	if err != nil {
		return nil, err
	}
	if defined := p.define(roots); len(p.problems) == 0 {
		p.findEntries(roots)
		p.check(append(defined, p.entryDecls()...))
		p.resolveEntries()
	}
	for _, e := range p.entries {
		if p.failure() == nil && (p.thorough || !p.incomplete) {
			kernels = append(kernels, lower(p, e))
		}
	}
	if p.incomplete {
		p.problems = append(p.problems, p.skipped...)
	}
	if err := p.failure(); err != nil {
		return nil, err
	} else if len(p.problems) > 0 {
		return nil, compileError(p.problems)
	}
	assignSymbols(kernels)
	return kernels, nil
}
