package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
)

// inspection is one run of kiln inspect.
type inspection struct {
	compileFlags
	file, kernel, device string
	targets              []string
	shared               int

	compiler *kiln.Compiler
	dev      *kiln.Device
}

func newInspect() *cobra.Command {
	var in inspection
	cmd := &cobra.Command{
		Use:   "inspect FILE [KERNEL]",
		Short: "List a file's targets, kernels, signatures and resources, and their occupancy on a GPU",
		Long: `List a file's targets, kernels, signatures and resources, and their occupancy on a GPU.

FILE is PTX, a cubin, a fatbin, a bundle, or an object, archive, library or executable with GPU
code. Source is compiled first. KERNEL keeps the kernels whose name or symbol contains it.`,
		Example: `  kiln inspect saxpy.cu --target cuda:sm_90
  kiln inspect libsolver.so stencil --shared 4096`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if in.file = args[0]; len(args) > 1 {
				in.kernel = args[1]
			}
			if in.shared < 0 {
				return errors.New("--shared is negative")
			}
			if err := in.check(); err != nil {
				return err
			}
			return interruptible(func(ctx context.Context) error {
				r, err := in.run(ctx)
				if err != nil {
					return err
				}
				return emit(cmd, r)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&in.targets, "target", nil, "list only the code for `T`, such as cuda:sm_90, or compile source for it")
	flags.StringVar(&in.device, "device", "", fmt.Sprintf("give the occupancy on `D`, or none (default the best GPU, for up to %d kernels)", fewKernels))
	flags.IntVar(&in.shared, "shared", 0, "count `BYTES` of dynamic shared memory for each block")
	in.register(flags, "give up on a compile after this `TIME`")
	return cmd
}

func (in *inspection) run(ctx context.Context) (r *inspectReport, err error) {
	if in.compiler, err = in.newCompiler(); err != nil {
		return nil, err
	}
	defer in.compiler.Close()
	defer func() {
		if in.dev != nil {
			err = errors.Join(err, in.dev.Close())
		}
	}()
	source := kiln.File(in.file)
	contents, err := kiln.Inspect(ctx, source)
	fromSource := errors.Is(err, kiln.ErrNotCompiled)
	if fromSource {
		if source, err = in.compile(ctx); err == nil {
			contents, err = kiln.Inspect(ctx, source)
		}
	}
	if err != nil {
		return nil, err
	}
	if fromSource {
		contents.Format = "source"
	} else if err := in.keepTargets(contents); err != nil {
		return nil, err
	}
	if r = newInspectReport(in.file, contents, in.kernel); in.kernel != "" && len(r.Units) == 0 {
		return nil, fmt.Errorf("%s has no kernel with %q in its name", in.file, in.kernel)
	}
	return r, in.addOccupancy(ctx, r, source)
}

// open takes the device that was named, or the best.
func (in *inspection) open() (err error) {
	if in.dev == nil {
		in.dev, err = kiln.Open(kiln.Named(in.device), kiln.WithCompiler(in.compiler))
	}
	return err
}

// compile turns source into a bundle.
func (in *inspection) compile(ctx context.Context) (kiln.Source, error) {
	targets := in.targets
	if targets == nil {
		if in.device != noDevice {
			if err := in.open(); err != nil {
				return kiln.Source{}, err
			}
		}
		if in.dev == nil || in.dev.Info().Target == "interp" {
			return kiln.Source{}, fmt.Errorf("%s is not compiled code; to compile it, give a --target such as cuda:sm_90", in.file)
		}
		targets = []string{in.dev.Info().Target}
	}
	var programs []*kiln.Program
	for _, target := range slices.Compact(slices.Sorted(slices.Values(targets))) {
		options := append(in.options(), kiln.ForBundle())
		program, err := compileFile(ctx, in.compiler, target, in.file, options...)
		if errors.Is(err, kiln.ErrAbsent) && isGo(in.file) && strings.HasPrefix(target, "cuda:") { // There is no ptxas.
			program, err = compileFile(ctx, in.compiler, target, in.file, append(options, kiln.EmitPTX())...)
		}
		if err != nil {
			return kiln.Source{}, err
		}
		warn(program.Warnings())
		programs = append(programs, program)
	}
	data, err := kiln.Bundle(programs...)
	return kiln.Binary(in.file, data), err
}

// keepTargets drops the code that was not asked for. The target "cuda" stands for all of its kind.
func (in *inspection) keepTargets(contents *kiln.Contents) error {
	if in.targets == nil {
		return nil
	}
	all := targetsOf(contents.Pieces)
	contents.Pieces = slices.DeleteFunc(contents.Pieces, func(p kiln.Piece) bool {
		kind, _, _ := strings.Cut(p.Target, ":")
		return !slices.Contains(in.targets, p.Target) && !slices.Contains(in.targets, kind)
	})
	if len(contents.Pieces) == 0 {
		return fmt.Errorf("%s has no code for %s, only for %s", in.file, strings.Join(in.targets, " or "), strings.Join(all, ", "))
	}
	return nil
}
