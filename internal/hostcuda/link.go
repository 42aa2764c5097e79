package hostcuda

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
)

// variant is one build of the runtime.
type variant struct {
	tool, level string
	lockstep    bool
}

// runtimes keeps the small object file of each variant that the process has needed.
var runtimes sync.Map

// startRuntime compiles the runtime, unless that has been done, and returns a function that waits for it.
func (b *build) startRuntime(ctx context.Context, lockstep bool) func() ([]byte, error) {
	v := variant{b.tool.Identity, b.job.Arch, lockstep}
	wait := sync.OnceValues(func() ([]byte, error) {
		if object, ok := runtimes.Load(v); ok {
			return object.([]byte), nil
		}
		r := &cc.Request{Source: "#include <runtime/runtime.h>", Files: map[string]string{}, Level: v.level, Format: driver.Object}
		r.Flags = append([]string{"-std=c++11", "-O2", "-fno-strict-aliasing", "-fno-exceptions"}, common...)
		if v.lockstep {
			r.Flags = append(r.Flags, "-D__KILN_LOCKSTEP__")
		}
		addIncluded(r.Files, r.Source)
		object, log, err := b.tool.Build(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("compiling the runtime of CUDA C++ with %s: %w\n%s", b.tool.Description, err, log)
		}
		runtimes.Store(v, object)
		return object, nil
	})
	go wait() //nolint:errcheck // Its caller gets the error.
	return wait
}

func (s *survey) secondFlags() []string {
	flags := []string{"-w", "-fstack-clash-protection"}
	if s.has(fibers) || s.has(lockstep) {
		// Other threads write through the same pointers during a wait.
		flags = append(flags, "-D__restrict__=", "-D__restrict=")
	}
	return flags
}

// secondPass compiles the source with launchers for some kernels. The wrappers may be empty.
// It may correct how the kernels are named.
func (b *build) secondPass(ctx context.Context, s *survey, kernels []kernel, wrappers string, flags ...string) ([]byte, error) {
	flags = append(flags, s.secondFlags()...)
	code, log, err := b.compile(ctx, b.source(b.launchers(s, kernels))+wrappers, flags...)
	if !errors.As(err, new(*driver.CompileError)) || !strings.Contains(log, launchersFile) {
		return code, err
	}
	// A kernel may share its name with a function or a template that the survey does not list. And
	// for one with C linkage, Clang tells the namespace in no other way than by its error.
	for i := range kernels {
		k := &kernels[i]
		if m := regexp.MustCompile(`did you mean '([\w:]+::` + regexp.QuoteMeta(k.path) + `)'`).FindStringSubmatch(log); m != nil {
			k.path = m[1]
		}
		k.overloaded = k.Name != k.Symbol
	}
	code, _, err = b.compile(ctx, b.source(b.launchers(s, kernels))+wrappers, flags...)
	return code, err
}

// objects compiles the kernels. Lockstep slows all the code of an object, so other kernels get their own where they can.
func (b *build) objects(ctx context.Context, s *survey, wrappers string) ([][]byte, error) {
	stepped, others := s.kernels, []kernel(nil)
	switch {
	case !s.has(lockstep):
		stepped, others = nil, s.kernels
	case len(s.image.Variables) == 0 && wrappers == "":
		stepped = slices.DeleteFunc(slices.Clone(s.kernels), func(k kernel) bool { return k.mode != lockstep })
		others = slices.DeleteFunc(slices.Clone(s.kernels), func(k kernel) bool { return k.mode == lockstep })
	}
	var private []string
	if len(stepped) > 0 && len(others) > 0 {
		private = []string{"-D__KILN_PRIVATE__"}
	}
	var objects [2][]byte
	var errs [2]error
	var group sync.WaitGroup
	for i, kernels := range [][]kernel{stepped, others} {
		if flags := [][]string{b.stepped(), append(b.optimised(), b.descriptors()...)}[i]; len(kernels) > 0 {
			group.Go(func() { objects[i], errs[i] = b.secondPass(ctx, s, kernels, wrappers, append(flags, private...)...) })
		}
	}
	group.Wait()
	return slices.DeleteFunc(objects[:], func(o []byte) bool { return o == nil }), cmp.Or(errs[:]...)
}

// library makes a shared library, for the device or as an export.
func (b *build) library(ctx context.Context) (*driver.Image, error) {
	runtime := b.startRuntime(ctx, false)
	defer runtime() //nolint:errcheck // It is only waited for, so that no process is left.
	s, err := b.survey(ctx)
	if err != nil {
		return nil, err
	}
	if s.has(lockstep) {
		runtime = b.startRuntime(ctx, true)
		defer runtime() //nolint:errcheck // Likewise.
	}
	var wrappers string
	if b.job.Format != "" {
		if wrappers, err = b.wrap(s.image); err != nil {
			return nil, err
		}
	}
	objects, err := b.objects(ctx, s, wrappers)
	if err != nil {
		return nil, err
	}
	object, err := runtime()
	if err != nil {
		return nil, err
	}
	// Two objects of one source may both define its extern constants. No variable may become read-only.
	flags := []string{"-Wl,-z,muldefs,-z,norelro"}
	s.image.Code, _, err = b.run(ctx, &cc.Request{Objects: append(objects, object), Flags: flags, Format: driver.Shared})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.variables, func(v variable) bool { return v.readOnly }) {
		err = unprotectVariables(s.image.Code)
	}
	return s.image, err
}

// unprotectVariables lets the host write to a library's const variables, as it can on a GPU.
func unprotectVariables(library []byte) error {
	f, err := elf.NewFile(bytes.NewReader(library))
	if err != nil {
		return err
	}
	symbols, err := f.DynamicSymbols()
	const tableAt, entrySize, flagsAt = 32, 56, 4
	table := library[f.ByteOrder.Uint64(library[tableAt:]):]
	for i, p := range f.Progs {
		holds := func(s elf.Symbol) bool { return strings.HasPrefix(s.Name, variablePrefix) && s.Value-p.Vaddr < p.Memsz }
		if p.Type == elf.PT_LOAD && slices.ContainsFunc(symbols, holds) {
			f.ByteOrder.PutUint32(table[i*entrySize+flagsAt:], uint32(p.Flags|elf.PF_W))
		}
	}
	return err
}
