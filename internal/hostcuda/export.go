package hostcuda

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cc"
	"github.com/kiln/kiln/internal/export"
)

// wrap gives the image its header, and returns the code of the functions that it declares.
func (b *build) wrap(image *driver.Image) (code string, err error) {
	if code, image.Header, err = export.Wrap(image, b.job.Name); err != nil {
		return "", err
	}
	code += "#ifndef __clang__ // Under -fwhole-program, all else is private.\n"
	for _, name := range export.Functions(image, b.job.Name) {
		code += fmt.Sprintf("extern \"C\" __attribute__((__externally_visible__)) decltype(%s) %[1]s;\n", name)
	}
	return code + "#endif\n", nil
}

// gccPragmas stand for the flags without which GCC would give other results, or refuse the code.
const gccPragmas = `#pragma GCC optimize("no-strict-aliasing", "no-aggressive-loop-optimizations", "no-delete-null-pointer-checks", "no-exceptions")
#pragma GCC diagnostic ignored "-Wnarrowing"
`

// sourceStart holds the compiler, the level, the flags, and whether the source is for Clang.
const sourceStart = `// CUDA C++ kernels for the CPU, written by Kiln. Compile this file with:
// %s -c -march=%s %s
static_assert(char(-1) < 0, "compile with -fsigned-char");
#if !(%t && defined(__clang__))
// Without that flag, two such files would share their functions. This makes it an error to link them.
char kiln_exported_sources_need_fwhole_program;
#endif
`

// oneFile puts the runtime, the kernels and their wrappers in a source that needs no other, and compiles that if it is asked to.
func (b *build) oneFile(ctx context.Context) (*driver.Image, error) {
	s, err := b.survey(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.kernels, func(k kernel) bool { return k.mode == lockstep }); i >= 0 {
		return nil, fmt.Errorf("%s uses volatile memory or __activemask, and so can be exported only as a shared library", s.kernels[i].Name)
	}
	wrappers, err := b.wrap(s.image)
	if err != nil {
		return nil, err
	}
	// This settles how the kernels are named, which preprocessing alone would not.
	if _, err := b.secondPass(ctx, s, s.kernels, "", "-O0"); err != nil {
		return nil, err
	}
	const runtime = "#define __KILN_ONE_FILE__\n#include <runtime/runtime.h>\n"
	text, _, err := b.compile(ctx, runtime+b.source(b.launchers(s, s.kernels)), append(s.secondFlags(), "-E", "-P")...)
	if err != nil {
		return nil, err
	}
	level, err := cc.Level(b.job.Arch)
	if err != nil {
		return nil, err
	}
	flags, family, unfused := slices.Concat(b.meaning(), b.optimised(), []string{"-w"}), "g++", "#pragma GCC optimize(\"fp-contract=off\")\n"
	if b.tool.Clang() {
		family, unfused = "clang++", "#pragma STDC FP_CONTRACT OFF\n"
	}
	source := fmt.Sprintf(sourceStart, family, level, strings.Join(flags, " "), b.tool.Clang())
	if !b.tool.Clang() {
		source += gccPragmas
	}
	if b.unfused() {
		source += unfused
	}
	// Package cc ends every source with a mark of the level, which the next compile is to set.
	source += string(text[:bytes.LastIndex(text, []byte("__attribute__((used))"))]) + wrappers
	if s.image.Code = []byte(source); s.image.Format == driver.Object {
		s.image.Code, _, err = b.run(ctx, &cc.Request{Source: source, Flags: flags, Format: driver.Object})
	}
	return s.image, err
}
