package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/kiln/kiln/driver"
)

// Pool keeps up to one worker for each processor, and starts them on demand.
type Pool struct {
	command []string
	slots   chan struct{}

	mu   sync.Mutex
	idle []*process
}

// NewPool returns a pool whose workers are a command that calls Serve.
func NewPool(command ...string) *Pool {
	return &Pool{command: command, slots: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// Task is a job and the compiler that must run it.
type Task struct {
	Driver   string
	Language driver.Language
	// Identity is what the worker's toolchain must report, since the result is cached under it.
	Identity string
	Job      *driver.Job
	Files    driver.Files
	// Timeout bounds the compile, not the wait for a free worker.
	Timeout time.Duration
}

// Compile runs a task. A worker that is still busy when ctx ends is killed.
func (p *Pool) Compile(ctx context.Context, task Task) (*driver.Image, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := WithTimeLimit(ctx, task.Timeout)
	defer cancel()
	w, err := p.take()
	if err != nil {
		return nil, fmt.Errorf("starting a compile worker: %w", err)
	}
	spare := context.AfterFunc(ctx, w.kill)
	result, err := w.run(task)
	if !spare() {
		<-w.exited
		return nil, context.Cause(ctx)
	}
	if err != nil {
		w.stop()
		return nil, fmt.Errorf("the compile worker died (%s): %s", w.cmd.ProcessState, w.stderr.firstLine())
	}
	p.mu.Lock()
	p.idle = append(p.idle, w)
	p.mu.Unlock()
	switch {
	case result.Refusal != nil:
		return nil, result.Refusal
	case result.Image == nil:
		return nil, errors.New(result.Failure)
	}
	return result.Image, nil
}

// WithTimeLimit bounds a compile, with a cause that says so.
func WithTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("the compile passed its time limit of %v: %w", limit, context.DeadlineExceeded))
}

// Close ends the idle workers. The pool stays usable.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	var stopping sync.WaitGroup
	for _, w := range idle {
		stopping.Go(w.stop)
	}
	stopping.Wait()
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		w := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		select {
		case <-w.exited:
		default:
			p.mu.Unlock()
			return w, nil
		}
	}
	p.mu.Unlock()
	return start(p.command)
}

type process struct {
	cmd     *exec.Cmd
	stdin   io.Closer
	stderr  head
	encoder *gob.Encoder
	decoder *gob.Decoder
	exited  chan struct{}
}

func start(command []string) (*process, error) {
	w := &process{cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	w.cmd.Stderr = &w.stderr
	w.cmd.WaitDelay = time.Second
	stdin, inErr := w.cmd.StdinPipe()
	stdout, outErr := w.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	w.stdin, w.encoder, w.decoder = stdin, gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	go func() {
		_ = w.cmd.Wait() // ProcessState has the outcome
		close(w.exited)
	}()
	return w, nil
}

func (w *process) run(task Task) (reply, error) {
	next := request{Driver: task.Driver, Language: task.Language, Identity: task.Identity, Job: task.Job}
	for {
		var r reply
		if err := w.encoder.Encode(next); err != nil {
			return r, err
		}
		if err := w.decoder.Decode(&r); err != nil || r.Read == "" {
			return r, err
		}
		text, err := task.Files.ReadFile(r.Read)
		next = request{Text: text, Missing: errors.Is(err, fs.ErrNotExist)}
		if err != nil {
			next.Failure = err.Error()
		}
	}
}

func (w *process) kill() { _ = w.cmd.Process.Kill() }

// stop lets the worker clean up, and kills it if it lingers.
func (w *process) stop() {
	_ = w.stdin.Close()
	defer time.AfterFunc(2*time.Second, w.kill).Stop()
	<-w.exited
}

// head keeps the start of a worker's messages, where a crash names its cause.
type head struct {
	text []byte
}

func (h *head) Write(p []byte) (int, error) {
	h.text = append(h.text, p[:min(len(p), 1024-len(h.text))]...)
	return len(p), nil
}

func (h *head) firstLine() string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(h.text)), "\n")
	if line == "" {
		return "it left no message"
	}
	return line
}
