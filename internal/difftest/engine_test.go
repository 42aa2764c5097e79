package difftest_test

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/difftest"
)

// outcome is what a launch leaves.
type outcome struct {
	Memory []byte
	// Failures has the place and message of failed threads. The Go compiler gives all, and a device any one.
	Failures map[int]string
}

// engine runs programs, and returns for each the outcomes of its inputs.
type engine struct {
	name string
	run  func(ctx context.Context, programs []*difftest.Program) ([][]outcome, error)
}

func sources(programs []*difftest.Program) fstest.MapFS {
	files := fstest.MapFS{"library.go": {Data: []byte(difftest.Library)}}
	for _, p := range programs {
		files[p.File] = &fstest.MapFile{Data: []byte(p.Source)}
	}
	return files
}

func sourceOf(programs []*difftest.Program) kiln.Source {
	files := sources(programs)
	return kiln.Files(files, slices.Sorted(maps.Keys(files))...)
}

func newCompiler(t *testing.T) *kiln.Compiler {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff, MemoryLimit: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { compiler.Close() })
	return compiler
}

func open(t *testing.T, device string) *kiln.Device {
	dev, err := kiln.Open(kiln.Named(device), kiln.WithCompiler(newCompiler(t)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dev.Close() })
	return dev
}

// onDevice compiles all the programs of a call into one module.
func onDevice(t *testing.T, name, device string, options ...kiln.Option) engine {
	dev := open(t, device)
	options = append(options, kiln.NoFusion())
	return engine{name, func(ctx context.Context, programs []*difftest.Program) ([][]outcome, error) {
		module, err := dev.Compile(ctx, sourceOf(programs), options...)
		if err != nil {
			return nil, err
		}
		defer module.Close()
		stream, err := dev.NewStream()
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		all := make([][]outcome, len(programs))
		for i, p := range programs {
			for _, in := range p.Inputs() {
				o, err := launch(ctx, stream, module, p, in)
				if err != nil {
					return nil, err
				}
				all[i] = append(all[i], o)
			}
		}
		return all, nil
	}}
}

func launch(ctx context.Context, stream *kiln.Stream, module *kiln.Module, p *difftest.Program, in difftest.Input) (o outcome, err error) {
	kernel, err := module.Kernel(p.Kernel)
	if err != nil {
		return o, err
	}
	memory, err := kiln.Upload(stream, in.Memory)
	if err != nil {
		return o, err
	}
	defer memory.Close()
	s := in.Scalars
	args := []any{int8(s[0]), math.Float32frombits(uint32(s[1])), math.Float64frombits(uint64(s[2])), uint64(s[3]), int32(s[4]), s[5], s[6]}
	for _, v := range in.Views {
		args = append(args, kiln.Span{Start: memory.Pointer() + kiln.Pointer(v.Offset), Len: v.Len})
	}
	if err = kernel.Launch(kiln.Grid(1).Block(p.Threads).On(stream), args...); err == nil {
		err = stream.Wait(ctx)
	}
	if failed, ok := errors.AsType[*kiln.CheckError](err); ok {
		o.Failures = map[int]string{failed.Thread[0]: fmt.Sprintf("%s:%d: %s", failed.File, failed.Line, failed.Message)}
	} else if err != nil {
		return o, err
	}
	o.Memory, err = memory.Download()
	return o, err
}

// goCompiler builds all the programs of a call into one command. It is told to fuse no product.
func goCompiler(t *testing.T) engine {
	return engine{"the Go compiler", func(ctx context.Context, programs []*difftest.Program) ([][]outcome, error) {
		type launch struct {
			Body    string
			Threads int
			Input   difftest.Input
		}
		var launches []launch
		files, dir, list := sources(programs), t.TempDir(), "package main\nvar bodies = map[string]any{\n"
		for _, p := range programs {
			list += fmt.Sprintf("%q: %[1]s,\n", p.Body)
			for _, in := range p.Inputs() {
				launches = append(launches, launch{p.Body, p.Threads, in})
			}
		}
		main, err := os.ReadFile("testdata/native.go")
		files["main.go"], files["list.go"] = &fstest.MapFile{Data: main}, &fstest.MapFile{Data: []byte(list + "}\n")}
		var input, output, log bytes.Buffer
		if err := errors.Join(err, os.CopyFS(dir, files), gob.NewEncoder(&input).Encode(launches)); err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(ctx, "go", "run", "-gcflags=-N -l -d=fmahash=qn")
		for name := range files {
			cmd.Args = append(cmd.Args, filepath.Join(dir, name))
		}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = &input, &output, &log
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("%w\n%.2000s", err, &log)
		}
		var outcomes []outcome
		if err := gob.NewDecoder(&output).Decode(&outcomes); err != nil {
			return nil, err
		}
		return slices.Collect(slices.Chunk(outcomes, len(outcomes)/len(programs))), nil
	}}
}
