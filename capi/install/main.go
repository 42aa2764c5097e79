// Command install builds libkiln, and puts it under a prefix with its header, its Fortran module, a pkg-config
// file and a CMake package. Those find the prefix from their own place, so the tree can be moved. It needs a C compiler.
//
//	go run ./capi/install -prefix /usr/local
//
// It imports no other module, since one that runs it may have the sums of nothing else.
package main

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kiln/kiln/internal/atomicfile"
	"github.com/kiln/kiln/internal/scratch"
)

// tree has the files that are only for an installation, in their places.
//
//go:embed lib
var tree embed.FS

const library = "github.com/kiln/kiln/capi"

// soname changes when programs must be built again.
const soname = "libkiln.so.0"

func main() {
	log.SetFlags(0)
	prefix := flag.String("prefix", "/usr/local", "the `folder` that gets include and lib")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := install(*prefix); err != nil {
		log.Fatal("install: ", err)
	}
	fmt.Println("installed libkiln in", *prefix)
}

func install(prefix string) error {
	found, err := goTool("list", "-find", "-f", "{{.Dir}}", library).Output()
	if err != nil {
		return fmt.Errorf("finding %s, from within a module that has it: %w", library, err)
	}
	source := strings.TrimSpace(string(found))
	stage, err := scratch.Make(os.TempDir())
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := build(source, stage); err != nil {
		return err
	}
	files := map[string]string{
		filepath.Join(stage, soname):                 "lib/" + soname,
		filepath.Join(source, "kiln.h"):              "include/kiln.h",
		filepath.Join(source, "fortran", "kiln.f90"): "include/kiln.f90",
	}
	for from, to := range files {
		content, err := os.ReadFile(from)
		if err == nil {
			err = put(filepath.Join(prefix, to), content)
		}
		if err != nil {
			return err
		}
	}
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, _ := tree.ReadFile(name) // It is embedded.
		return put(filepath.Join(prefix, name), content)
	})
	if err != nil {
		return err
	}
	link := filepath.Join(prefix, "lib", "libkiln.so")
	if target, _ := os.Readlink(link); target == soname {
		return nil
	}
	_ = os.Remove(link) // If one is in the way, the next call says so.
	return os.Symlink(soname, link)
}

func goTool(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=1"), os.Stderr
	return cmd
}

// build leaves only the header's functions to be seen, so that the library can share a process with another that is in Go.
// It runs in Kiln's own module, since the go.sum of one that depends on Kiln lacks what only the library needs.
func build(source, stage string) error {
	script := filepath.Join(stage, "symbols")
	if err := os.WriteFile(script, []byte("{ global: kiln_[!g]*; kiln_get_*; local: *; };"), 0o600); err != nil {
		return err
	}
	// Stacks that do not shrink keep their room for the host's signal handlers.
	flags := fmt.Sprintf(`-ldflags=-w -X=runtime.godebugDefault=gcshrinkstackoff=1 "-extldflags=-Wl,-soname,%s '-Wl,--version-script,%s'"`, soname, script)
	cmd := goTool("build", "-C", source, "-trimpath", "-buildvcs=false", "-buildmode=c-shared", flags, "-o", filepath.Join(stage, soname))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building the library, which needs a C compiler: %w", err)
	}
	return nil
}

// put replaces a file by renaming, since running programs have the old library mapped.
func put(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Replace(path, 0o644, func(file *os.File) error {
		if _, err := file.Write(content); err != nil {
			return err
		}
		return file.Sync()
	})
}
