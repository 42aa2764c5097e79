package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// noDriverCache is for where no kernel is compiled twice, so that the CUDA driver's cache could only add the time of writing to it.
const noDriverCache = "CUDA_CACHE_DISABLE=1"

// cacheVariables place each cache of compiled code.
var cacheVariables = []string{
	"KILN_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR",
	"TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "POCL_CACHE_DIR",
}

// home is the folder of an entrant's caches and outputs.
func (b *bench) home(owner string) string { return filepath.Join(b.Dir, "homes", owner) }

// caches returns the settings that put all in a home.
func (b *bench) caches(owner string) (settings []string) {
	for _, name := range cacheVariables {
		settings = append(settings, name+"="+filepath.Join(b.home(owner), name))
	}
	return settings
}

// empty leaves a home with only the folders of its caches.
func (b *bench) empty(owner string) error {
	err := os.RemoveAll(b.home(owner))
	for _, name := range cacheVariables {
		err = cmp.Or(err, os.MkdirAll(filepath.Join(b.home(owner), name), 0o700))
	}
	return err
}

func setenv(settings ...string) (err error) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		err = cmp.Or(err, os.Setenv(name, value))
	}
	return err
}

// command runs in the suite's folder, and passes on its messages.
func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, name, args...)
	// Python's bytecode is part of an installation, so it is never cold.
	cmd.Dir, cmd.Stderr, cmd.Env = b.Dir, os.Stderr, append(os.Environ(), "PYTHONDONTWRITEBYTECODE=")
	return cmd
}

// with adds to a command's environment.
func with(cmd *exec.Cmd, settings ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, settings...)
	return cmd
}

// child is a process that reads orders, and answers in lines.
type child struct {
	cmd    *exec.Cmd
	orders io.WriteCloser
	lines  *bufio.Scanner
}

func spawn(cmd *exec.Cmd) (*child, error) {
	orders, errIn := cmd.StdinPipe()
	answers, errOut := cmd.StdoutPipe()
	return &child{cmd, orders, bufio.NewScanner(answers)}, cmp.Or(errIn, errOut, cmd.Start())
}

// hear decodes the next line as JSON.
func (c *child) hear(into any) error {
	c.lines.Scan()
	return json.Unmarshal(c.lines.Bytes(), into)
}

// dismiss ends its input, and waits for it.
func (c *child) dismiss() error {
	c.orders.Close()
	return c.cmd.Wait()
}

// whole times a process from outside, with the caches of a home, which is first emptied if cold is set. Its output goes into a pipe.
func (b *bench) whole(who, owner string, cold bool, command func() *exec.Cmd) entrant {
	return entrant{who, func(count int) (float64, error) {
		if cold {
			if err := b.empty(owner); err != nil {
				return 0, err
			}
		}
		return stopwatch(who, repeated(func() error {
			cmd := with(command(), b.caches(owner)...)
			cmd.Stdout = io.Discard
			return cmd.Run()
		})).turn(count)
	}}
}

// then checks the outcome of each turn, once it has been timed.
func (e entrant) then(check func() error) entrant {
	return entrant{e.who, func(count int) (float64, error) {
		seconds, err := e.turn(count)
		if err != nil {
			return 0, err
		}
		return seconds, check()
	}}
}

// coldAndWarm makes two rows, for the same rounds. So a warm turn finds the caches that the cold one left.
func coldAndWarm(name string, prepare func(cold bool) ([]entrant, error), targets ...target) []work {
	cold := work{name + ", cold", 1, func(*bench) ([]entrant, error) { return prepare(true) }, targets}
	warm := work{name + ", warm", 1, func(b *bench) ([]entrant, error) {
		entrants, err := prepare(false)
		if err != nil || wanted.MatchString(cold.name) {
			return entrants, err
		}
		return b.round(cold, entrants, false)
	}, targets}
	return []work{cold, warm}
}

func cudaHome() string { return cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda") }

func cudaTool(name string) string { return filepath.Join(cudaHome(), "bin", name) }

// cudaPath is that of the toolkit's lib or include.
func cudaPath(part string) string {
	found, _ := filepath.Glob(filepath.Join(cudaHome(), "targets", "*", part))
	return append(found, filepath.Join(cudaHome(), part))[0]
}

// cudaFlags build a program of the bare driver and NVRTC.
func cudaFlags() []string {
	lib := cudaPath("lib")
	return []string{"-I" + cudaPath("include"), "-L" + lib, "-L" + filepath.Join(lib, "stubs"), "-Wl,-rpath," + lib, "-lcuda", "-lnvrtc"}
}
