package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

// suffixes maps each value of --emit to the end of its files' names.
var suffixes = map[string]string{"binary": ".cubin", "ptx": ".ptx", "ir": ".ir", "source": ".cu", "object": ".o", "shared": ".so"}

// buildCommand is the command line of "kiln build".
type buildCommand struct {
	compileFlags
	targets, instances []string
	emit, out          string
	paramNames         bool
}

// product is one file, compiled for one target.
type product struct {
	File    string   `json:"file"`
	Target  string   `json:"target"`
	Kernels []string `json:"kernels"`
	Output  string   `json:"output,omitempty"`
	Header  string   `json:"header,omitempty"`

	content  []byte
	header   string
	warnings string
	err      error
}

type buildReport struct {
	Programs []*product `json:"programs"`
}

func (buildReport) String() string { return "" }

func newBuild() *cobra.Command {
	b := new(buildCommand)
	cmd := &cobra.Command{
		Use:   "build FILE... (--target T)... [-o OUT]",
		Short: "Compile files for targets, into files or only into the cache",
		Long: `Compile files for targets, into files or only into the cache. No device is needed.

FILE is a Go file, the folder of a Go package, or CUDA C++.

With one file and one target, OUT is a file, or - for standard output. With more,
it is a folder that gets names such as saxpy.sm_90.cubin.

For the target cpu, OUT is a shared library, an object file or C source, with a
header beside it. A C or C++ program links it, and calls the kernels without Kiln.`,
		Example: `  kiln build saxpy.go --target cuda:sm_90 --emit ptx -o -
  kiln build saxpy.cu --target cuda:sm_90 -o saxpy.cubin
  kiln build saxpy.go --target cpu:x86-64-v3 --emit object -o saxpy.o
  kiln build kernels/*.cu --target cuda:sm_80 --target cuda:sm_90`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if err := b.parse(files, wantsJSON(cmd)); err != nil {
				return err
			}
			return interruptible(func(ctx context.Context) error {
				products, err := b.build(ctx, files)
				if err != nil {
					return err
				}
				return emit(cmd, buildReport{products})
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&b.targets, "target", nil, "compile for `T`, such as cuda:sm_90, cpu or cpu:x86-64-v3")
	flags.StringVar(&b.emit, "emit", "binary", "the `FORM` to write: binary, ptx, ir, source, object or shared")
	flags.StringVarP(&b.out, "output", "o", "", "the file or folder `OUT` to write; without it, only the cache is filled")
	flags.StringArrayVar(&b.instances, "instantiate", nil, "compile a generic kernel's or a template's `INSTANCE`, such as 'Sum[float32]'")
	flags.BoolVar(&b.paramNames, "param-names", false, "keep the names of parameters, as 'kiln run' does when it uses them")
	b.register(flags, "limit each compile, such as 30s (default 10m)")
	return cmd
}

func (b *buildCommand) parse(files []string, json bool) error {
	switch {
	case len(files) == 0:
		return errors.New("name a FILE to build")
	case len(b.targets) == 0:
		return errors.New("give a --target, such as cuda:sm_90 or cpu; 'kiln devices' shows this machine's")
	case suffixes[b.emit] == "":
		return fmt.Errorf("--emit %s is not supported; the forms are binary, ptx, ir, source, object and shared", b.emit)
	case b.out == "-" && (json || len(files)*len(b.targets) > 1):
		return errors.New("-o - takes one file and one target, and no --json")
	}
	return b.check()
}

// build writes nothing unless everything compiles.
func (b *buildCommand) build(ctx context.Context, files []string) ([]*product, error) {
	var products []*product
	for _, file := range files {
		for _, target := range b.targets {
			products = append(products, &product{File: file, Target: target})
		}
	}
	folder := b.out != "" && b.out != "-" && (len(products) > 1 || isDir(b.out) || os.IsPathSeparator(b.out[len(b.out)-1]))
	var paths []string
	for _, p := range products {
		if p.Output = b.out; folder {
			p.Output = filepath.Join(b.out, b.outputName(p))
		}
		if b.out != "" && b.out != "-" {
			paths = append(paths, p.Output)
			if p.Header = b.headerPath(p); p.Header != "" {
				paths = append(paths, p.Header)
			}
		}
	}
	if err := checkOutputs(paths, files); err != nil {
		return nil, err
	}
	if err := b.compileAll(ctx, products); err != nil {
		return nil, err
	}
	return products, b.write(ctx, products, folder)
}

func (b *buildCommand) write(ctx context.Context, products []*product, folder bool) error {
	switch b.out {
	case "":
		return nil
	case "-":
		_, err := os.Stdout.Write(products[0].content)
		return err
	}
	for _, p := range products {
		if err := b.checkReplaced(p); err != nil {
			return err
		}
	}
	if folder {
		if err := os.MkdirAll(b.out, 0o777); err != nil {
			return err
		}
	}
	for _, p := range products {
		err := save(ctx, p.Output, bytes.NewReader(p.content))
		if err == nil && p.Header != "" {
			err = save(ctx, p.Header, strings.NewReader(p.header))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var unsafeInName = strings.NewReplacer(":", "_", "/", "_", `\`, "_")

func (b *buildCommand) outputName(p *product) string {
	base, suffix := filepath.Base(p.File), suffixes[b.emit]
	if full, err := filepath.Abs(p.File); err == nil && isDir(full) {
		base = filepath.Base(full)
	} else {
		base = strings.TrimSuffix(base, filepath.Ext(base))
	}
	switch form := b.exportForm(p); {
	case form == "source" && isGo(p.File):
		suffix = ".c"
	case form == "source":
		suffix = ".cc"
	case form != "":
		suffix = suffixes[form]
	case b.emit == "source" && isGo(p.File):
		suffix = ".go"
	}
	family, arch, _ := strings.Cut(p.Target, ":")
	return base + "." + unsafeInName.Replace(cmp.Or(arch, family)) + suffix
}

// compileAll goes on after a failure, so that it can report them all.
func (b *buildCommand) compileAll(ctx context.Context, products []*product) error {
	compiler, err := b.newCompiler()
	if err != nil {
		return err
	}
	defer compiler.Close()
	if b.out == "" {
		if info, err := compiler.Cache(); err != nil {
			return err
		} else if info.Dir == "" {
			warn("kiln: the cache is off and there is no -o, so the files are only checked")
		}
	}
	bar := startProgress(len(products))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range products {
		group.Go(func() error {
			p.err = b.compile(ctx, compiler, p)
			bar.done.Add(1)
			return ctx.Err()
		})
	}
	err = group.Wait()
	if bar.stop(); err != nil {
		return err
	}
	// Targets tend to agree on what is wrong with a file.
	var warnings, failures []string
	for _, p := range products {
		if !slices.Contains(warnings, p.warnings) {
			warnings = append(warnings, p.warnings)
			warn(p.warnings)
		}
		if p.err != nil {
			failures = append(failures, p.blame())
		}
	}
	if failures != nil {
		return errors.New(strings.Join(slices.Compact(failures), "\nkiln: "))
	}
	return nil
}

// blame names a product's file, unless its error does.
func (p *product) blame() string {
	text := message(p.err)
	if !strings.Contains(text, filepath.Base(p.File)) {
		text = p.File + ": " + text
	}
	return text
}

func (b *buildCommand) compile(ctx context.Context, compiler *kiln.Compiler, p *product) error {
	options := append(b.options(), kiln.Instantiate(b.instances...))
	if b.paramNames {
		options = append(options, kiln.ParamNames())
	}
	form := b.exportForm(p)
	switch {
	case form != "":
		options = append(options, exports[form])
	case b.emit == "ptx":
		options = append(options, kiln.EmitPTX())
	case b.emit == "ir":
		options = append(options, kiln.EmitIR())
	}
	program, err := compiler.Compile(ctx, p.Target, kiln.File(p.File), options...)
	if err != nil {
		return err
	}
	p.Kernels, p.warnings, p.content, p.header = program.Kernels(), program.Warnings(), program.Code(), program.Header()
	_, arch, _ := strings.Cut(p.Target, ":")
	switch format := driver.Format(program.Format()); {
	case program.Language() == "":
		err = fmt.Errorf("%s is compiled already; build takes Go and CUDA C++, and run takes this too", p.File)
	case form == "source" && !isGo(p.File) && filepath.Ext(p.Output) == ".c":
		err = fmt.Errorf("%s is exported as C++, which a compiler does not expect in %s; end the name in .cc", p.File, p.Output)
	case form != "":
	case b.emit == "source":
		p.content, err = sourceOf(p.File)
	case b.emit != "binary" || b.out == "":
	case format == driver.IR:
		err = fmt.Errorf("%s has no binary form; use --emit ir", p.Target)
	case strings.HasPrefix(arch, "compute_"):
		err = fmt.Errorf("%s has no binary form; use --emit ptx, or a target such as cuda:sm_90", p.Target)
	case format == driver.PTX && program.Language() == string(driver.Go):
		p.content, err = b.assemble(ctx, p.content, arch)
	case format == driver.PTX:
		err = fmt.Errorf("the compiler has no binary form for %s; use --emit ptx, or a newer toolkit", p.Target)
	}
	return err
}
