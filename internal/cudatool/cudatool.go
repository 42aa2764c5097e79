// Package cudatool runs the CUDA toolkit's assembler, ptxas, and its linker, nvlink.
package cudatool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/child"
	"github.com/kiln/kiln/internal/objfile"
	"github.com/kiln/kiln/internal/scratch"
)

// Toolkit is a ptxas, and the nvlink beside it.
type Toolkit struct {
	ptxas string
	major int
	// Identity changes with the version.
	Identity string
}

// candidates lists where ptxas may be, best first.
func candidates() (paths []string) {
	if path := os.Getenv("KILN_PTXAS"); path != "" {
		return []string{path}
	}
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		if home := os.Getenv(variable); home != "" {
			paths = append(paths, filepath.Join(home, "bin", "ptxas"))
		}
	}
	return append(paths, "ptxas", "/usr/local/cuda/bin/ptxas", "/opt/cuda/bin/ptxas")
}

// Find returns the first toolkit whose cubins a driver of a version such as "12.8" loads: one of
// no later major version. With no version, any will do. The error wraps driver.ErrAbsent.
func Find(driverVersion string) (*Toolkit, error) {
	if os.Getenv("KILN_PTXAS") == "off" {
		return nil, fmt.Errorf("ptxas is %w: KILN_PTXAS is off", driver.ErrAbsent)
	}
	major, _, _ := strings.Cut(driverVersion, ".")
	newest, _ := strconv.Atoi(major)
	var passed []string
	for _, name := range candidates() {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		switch kit, err := probe(path); {
		case err != nil:
			passed = append(passed, err.Error())
		case newest > 0 && kit.major > newest:
			passed = append(passed, fmt.Sprintf("%s is of CUDA %d, and the driver of %s", path, kit.major, driverVersion))
		default:
			return kit, nil
		}
	}
	if passed == nil {
		passed = []string{"it is in none of KILN_PTXAS, CUDA_HOME, CUDA_PATH, CONDA_PREFIX, PATH and /usr/local/cuda; install the CUDA toolkit's nvcc package"}
	}
	return nil, fmt.Errorf("ptxas is %w: %s", driver.ErrAbsent, strings.Join(slices.Compact(passed), "; "))
}

var (
	// probed holds the Toolkit of each file that has answered.
	probed  sync.Map
	release = regexp.MustCompile(`release (\d+)\.\d+, V[\d.]+`)
)

func probe(path string) (*Toolkit, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
	if kit, ok := probed.Load(key); ok {
		return kit.(*Toolkit), nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	banner, _ := run(ctx, "", path, "--version")
	m := release.FindStringSubmatch(banner)
	if m == nil {
		return nil, fmt.Errorf("%s does not tell its version", path)
	}
	kit := &Toolkit{ptxas: path, Identity: "ptxas " + m[0]}
	kit.major, _ = strconv.Atoi(m[1])
	probed.Store(key, kit)
	return kit, nil
}

func run(ctx context.Context, dir, tool string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, tool, args...)
	// Options from the environment would escape the cache key.
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PTXAS_") })
	cmd.WaitDelay = time.Second
	log, err := child.CombinedOutput(cmd)
	return strings.TrimSpace(string(log)), err
}

var (
	// tooOld matches a tool's refusal of a GPU, or of input, that came after it.
	tooOld = regexp.MustCompile(`Unsupported \.version|Unsupported \.target|not defined for option '(gpu-name|arch)'|newer than toolkit`)
	// firstError matches the first complaint, and the line that it names.
	firstError = regexp.MustCompile(`(?m)^\w+ (?:\S+, line (\d+); )?(?:error|fatal) *: (.*)`)
)

const output = "out.cubin"

// workshop is a folder of inputs. The tools get relative names, so that the same input gives the same bytes.
type workshop struct {
	dir string
	// names has each file's name there, and then the user's.
	names []string
	log   string
}

// Input is a cubin, or PTX with the assembler's options.
type Input struct {
	driver.LinkInput
	Options []string
}

func open(inputs []Input) (*workshop, error) {
	w := new(workshop)
	for i, input := range inputs {
		w.names = append(w.names, fmt.Sprintf("kiln%d.%s", i, input.Format), input.Name)
	}
	var err error
	w.dir, err = scratch.Folder(func(dir string) (err error) {
		for i, input := range inputs {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, w.names[2*i]), input.Code, 0o600))
		}
		return err
	})
	return w, err
}

// run blames a refusal on a file. The error wraps driver.ErrAbsent if another tool might not fail.
func (w *workshop) run(ctx context.Context, file, tool string, args ...string) error {
	log, err := run(ctx, w.dir, tool, args...)
	first := firstError.FindStringSubmatch(log)
	restore := strings.NewReplacer(w.names...).Replace
	log = restore(log)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		w.log = strings.TrimSpace(w.log + "\n" + log)
		return nil
	case first == nil || tooOld.MatchString(log):
		return fmt.Errorf("%s is %w for this code: %w: %s", tool, driver.ErrAbsent, err, log)
	}
	line, _ := strconv.Atoi(first[1])
	return &driver.CompileError{File: file, Line: line, Message: restore(first[2]), Log: log, Options: args}
}

func (w *workshop) result() (cubin []byte, log string, err error) {
	if cubin, err = os.ReadFile(filepath.Join(w.dir, output)); err != nil {
		return nil, "", err
	}
	// The tools report success although a write has failed. A cubin ends with its tables, so one that is cut short lacks them.
	if err := objfile.CheckWhole(cubin); err != nil {
		return nil, "", fmt.Errorf("the assembler or linker wrote only a part of its output, as on a full disk; make room in %s, or set TMPDIR: %w", filepath.Dir(w.dir), err)
	}
	return cubin, w.log, nil
}

// Assemble turns PTX into a cubin for an architecture such as "sm_90a".
func (t *Toolkit) Assemble(ctx context.Context, ptx driver.LinkInput, arch string, options []string) (cubin []byte, log string, err error) {
	w, err := open([]Input{{LinkInput: ptx}})
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(w.dir)
	if err := w.run(ctx, ptx.Name, t.ptxas, append([]string{"--gpu-name", arch, "--output-file", output, w.names[0]}, options...)...); err != nil {
		return nil, "", err
	}
	return w.result()
}

// Link joins relocatable cubins and PTX into one cubin.
func (t *Toolkit) Link(ctx context.Context, name string, inputs []Input, arch string) (cubin []byte, log string, err error) {
	w, err := open(inputs)
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(w.dir)
	args := []string{"--arch", arch, "--output-file", output}
	for i, input := range inputs {
		file := w.names[2*i]
		if input.Format == driver.PTX {
			object := fmt.Sprintf("kiln%d.cubin", i)
			err := w.run(ctx, input.Name, t.ptxas, append([]string{"--gpu-name", arch, "--compile-only", "--output-file", object, file}, input.Options...)...)
			if err != nil {
				return nil, "", err
			}
			file, w.names = object, append(w.names, object, input.Name)
		}
		args = append(args, file)
	}
	if err := w.run(ctx, name, filepath.Join(filepath.Dir(t.ptxas), "nvlink"), args...); err != nil {
		return nil, "", err
	}
	return w.result()
}
