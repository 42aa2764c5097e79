package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// caches names the variables that place each cache of compiled code.
var caches = []string{
	"KILN_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR",
	"TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH",
}

// session is a running process of an entry.
type session struct {
	*entry
	cmd   *exec.Cmd
	began time.Time
	stop  context.CancelFunc
	// Closing gate lets a peer go on from its first round.
	gate  io.Closer
	lines *bufio.Scanner
	// printed holds the lines so far.
	printed string
	client  *client
}

// start runs the entry, to time either its start or its steady state.
func (e *entry) start(ctx context.Context, emptyCaches, steady bool) (*session, error) {
	command := []string{e.binary}
	if e.who != us {
		command = []string{"python3", filepath.Join(*sources, scripts[e.who]), e.name}
		if steady {
			command = append(command, "-tuned", "-gate")
		}
	}
	command = slices.Concat(command, e.flags)
	if steady && e.repeatFlag != "" {
		command = append(command, e.repeatFlag, strconv.Itoa(e.repeats))
	}
	if e.output != "" {
		command = append(command, "-out", filepath.Join(e.dir, e.output))
	}
	// By default JAX takes most of the GPU's memory, and keeps only what was slow to compile. Five of PyTorch compile at once.
	env := append(os.Environ(), "XLA_PYTHON_CLIENT_PREALLOCATE=false",
		"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0", "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES=-1", "TORCHINDUCTOR_COMPILE_THREADS=1")
	env = append(env, "PYTHONDONTWRITEBYTECODE=") // Python's bytecode is part of an installation, so it is never cold.
	if emptyCaches {
		if err := os.RemoveAll(e.dir); err != nil {
			return nil, err
		}
	}
	for _, name := range caches {
		if err := os.MkdirAll(filepath.Join(e.dir, name), 0o700); err != nil {
			return nil, err
		}
		env = append(env, name+"="+filepath.Join(e.dir, name))
	}

	ctx, stop := context.WithTimeout(ctx, *patience)
	s := &session{entry: e, cmd: exec.CommandContext(ctx, command[0], command[1:]...), stop: stop}
	s.cmd.Env, s.cmd.Stderr = env, os.Stderr
	gate, inErr := s.cmd.StdinPipe()
	output, outErr := s.cmd.StdoutPipe()
	s.gate, s.lines, s.began = gate, bufio.NewScanner(output), time.Now()
	return s, cmp.Or(inErr, outErr, s.cmd.Start())
}

// await returns the rest of the next line that has some words.
func (s *session) await(words string) (string, error) {
	for s.lines.Scan() {
		s.printed += s.lines.Text() + "\n"
		if _, rest, found := strings.Cut(s.lines.Text(), words); found {
			return rest, nil
		}
	}
	return "", io.ErrUnexpectedEOF
}

// round returns the seconds of the next round of work. After a failure the process has ended.
func (s *session) round() (seconds float64, err error) {
	defer func() {
		if err != nil {
			s.stop()
			err = errors.Join(err, s.cmd.Wait())
		}
	}()
	if s.queries == nil {
		text, err := s.await("took ")
		took, parseErr := time.ParseDuration(text)
		return took.Seconds(), cmp.Or(err, parseErr)
	}
	if s.client == nil {
		url, err := s.await("listening on ")
		if err != nil {
			return 0, err
		}
		s.client = newClient(url)
	}
	start := time.Now()
	err = s.client.ask(s.queries)
	return time.Since(start).Seconds(), err
}

// finish waits for the process to end. A server is told to.
func (s *session) finish() (err error) {
	defer s.stop()
	if s.client != nil {
		s.client.CloseIdleConnections()
		err = s.cmd.Process.Signal(os.Interrupt)
	}
	for s.lines.Scan() {
		s.printed += s.lines.Text() + "\n"
	}
	return cmp.Or(err, s.cmd.Wait())
}

// check compares a peer's result with Kiln's latest. A wrong one has no times.
func (s *session) check() (err error) {
	if s.result, err = s.read(s); err == nil {
		err = agree(s.result, s.reference.result, s.tolerance)
	}
	if err != nil {
		clear(s.seconds)
	}
	return err
}

func agree(got, want []float64, tolerance float64) error {
	if len(got) != len(want) || len(got) == 0 {
		return fmt.Errorf("its result has %d numbers, and Kiln's %d", len(got), len(want))
	}
	for i := range got {
		if !(max(got[i]-want[i], want[i]-got[i]) <= tolerance) {
			return fmt.Errorf("number %d of its result is %v, and of Kiln's %v", i, got[i], want[i])
		}
	}
	return nil
}
