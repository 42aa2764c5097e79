package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// The tools are what is built from this module, with Go or gfortran. Whatever else a suite needs, it builds with gcc from embedded files.
const (
	kilnTool    = "kiln"
	libraryTool = "libkiln"
	fortranTool = "fortran.o"
	pluginTool  = "tiny.so"
)

var examples = []string{"search", "edges", "montecarlo", "wave", "train"}

// buildTool runs in the module's root.
func buildTool(ctx context.Context, name, path string) error {
	stripped := func(source string) []string { return []string{"go", "build", "-ldflags=-s -w", "-o", path, source} }
	dir := filepath.Dir(path)
	words, known := map[string][]string{
		"bench":     stripped("./bench"),
		kilnTool:    stripped("./cmd/kiln"),
		libraryTool: {"go", "run", "./capi/install", "-prefix", path},
		// It holds what it needs of Fortran's own libraries.
		fortranTool: {"gfortran", "-O2", "-r", "-J", dir, "-o", path, "capi/fortran/kiln.f90", "bench/peers/c/calls.f90", "-l:libgfortran.a", "-l:libquadmath.a"},
		pluginTool:  {"gcc", "-O2", "-shared", "-fPIC", "-Idriver/plugin", "-o", path, "examples/plugin-c/tiny.c", "bench/peers/c/plugins.c", "-lOpenCL"},
	}[name]
	if !known {
		words = stripped("./examples/" + name)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s, from the module's root: %w\n%s", name, err, output)
	}
	return nil
}

// tool returns the path of one, and builds it if it is not there.
func (b *bench) tool(name string) (string, error) {
	path := filepath.Join(b.Tools, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, buildTool(b.ctx, name, path)
}

// toolFolder is that of a pack, if this program is in one, and else a new one in dir.
func toolFolder(dir string) string {
	self, err := os.Executable()
	packed := filepath.Join(filepath.Dir(self), "tools")
	if _, errKiln := os.Stat(filepath.Join(packed, kilnTool)); cmp.Or(err, errKiln) == nil {
		return packed
	}
	return filepath.Join(dir, "tools")
}

// pack builds this program and its tools into a folder, which can be moved.
func pack(ctx context.Context, dir string) error {
	for _, name := range append([]string{kilnTool, libraryTool, fortranTool}, examples...) {
		if err := buildTool(ctx, name, filepath.Join(dir, "tools", name)); err != nil {
			return err
		}
	}
	if err := buildTool(ctx, pluginTool, filepath.Join(dir, "tools", pluginTool)); err != nil {
		log.Print("the suite plugins is left out: ", err)
	}
	return buildTool(ctx, "bench", filepath.Join(dir, "bench"))
}
