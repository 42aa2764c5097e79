package hostcuda

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/export"
)

// export makes code for a program that does not have Kiln. It installs no signal handler.
func (b *build) export(ctx context.Context) (*driver.Image, error) {
	s, err := b.survey(ctx)
	if err != nil {
		return nil, err
	}
	image := s.image
	image.Variables = nil
	wrappers, header, err := export.Wrap(image, b.job.Name)
	if err != nil {
		return nil, err
	}
	image.Header = header
	if i := slices.IndexFunc(s.kernels, func(k kernel) bool { return k.mode == lockstep }); i < 0 {
		image.Code, err = b.oneFile(ctx, s, wrappers)
	} else if image.Format == driver.Shared {
		image.Code, err = b.steppedLibrary(ctx, s, wrappers)
	} else {
		err = fmt.Errorf("%s uses volatile memory or __activemask, and so can be exported only as a shared library", s.kernels[i].Name)
	}
	return image, err
}

// oneFile puts the runtime, the kernels and their wrappers in a source with no directive, and compiles that if it is asked to.
func (b *build) oneFile(ctx context.Context, s *survey, wrappers string) ([]byte, error) {
	const ours = "#define __KILN_ONE_FILE__\n#include <runtime/runtime.h>\n"
	// Names are tried out only by compiling them.
	if _, err := b.secondPass(ctx, s, s.kernels, ours, "-O0"); err != nil {
		return nil, err
	}
	text, _, err := b.compile(ctx, b.source(ours, b.launchers(s, s.kernels)), append(s.secondFlags(), "-E", "-P")...)
	if err != nil {
		return nil, err
	}
	level, err := cc.Level(b.job.Arch)
	if err != nil {
		return nil, err
	}
	flags := slices.Concat(b.meaning(), b.optimised(), []string{"-w"})
	family := map[bool]string{false: "g++", true: "clang++"}[b.tool.Clang()]
	source := fmt.Sprintf("// CUDA C++ kernels for the CPU, written by Kiln. Compile this file with:\n// %s -c -march=%s %s\n%s\n%s",
		family, level, strings.Join(flags, " "), strings.Replace(string(text), "kiln_cpu_level", "kiln_source_level", 1), wrappers)
	if s.image.Format == driver.Source {
		return []byte(source), nil
	}
	code, _, err := b.run(ctx, &cc.Request{Source: source, Flags: flags, Format: s.image.Format})
	return code, err
}

func (b *build) steppedLibrary(ctx context.Context, s *survey, wrappers string) ([]byte, error) {
	return nil, nil
}

var _ = entry.Header
