package cc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/child"
	"github.com/kiln/kiln/internal/recall"
	"github.com/kiln/kiln/internal/scratch"
)

// Request is one run of a compiler.
type Request struct {
	Source string
	// Files are written beside the source, under slash-separated paths. That is the only include folder.
	Files map[string]string
	// Level is as for the function [Level].
	Level string
	// Flags follow those of the level. They include -O and -std.
	Flags []string
	// Format is driver.Object or driver.Shared.
	Format driver.Format
	// Objects are linked in. Source may then be empty.
	Objects [][]byte
}

// ErrRejected means that a compiler which works has refused a request. The log says why.
var ErrRejected = errors.New("the compiler rejected the code")

const output = "kiln.out"

// Build compiles a request, and returns what the compiler has printed too. It returns promptly once ctx is done.
func (t *Tool) Build(ctx context.Context, r *Request) (code []byte, log string, err error) {
	code, log, err = t.build(ctx, r)
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return code, log, err
	}
	// What fails on the simplest of sources too is no fault of the request.
	if _, log, err := t.build(ctx, &Request{Source: "int kiln;", Level: r.Level, Format: r.Format}); errors.As(err, new(*exec.ExitError)) {
		return nil, "", t.broken(fmt.Errorf("%w\n%s", err, strings.TrimSpace(log)))
	} else if err != nil {
		return nil, "", err
	}
	if !exit.Exited() {
		return nil, "", fmt.Errorf("%s has ended: %w\n%s", t.Description, exit, log)
	}
	return nil, log, ErrRejected
}

func (t *Tool) broken(cause error) error {
	l := languages[t.language]
	return fmt.Errorf("the %s compiler %s does not work; set %s to %s for this target: %w", l.name, t.Description, l.variable, l.product, cause)
}

func (t *Tool) build(ctx context.Context, r *Request) (code []byte, log string, err error) {
	args, files, err := t.plan(r)
	if err != nil {
		return nil, "", err
	}
	return t.execute(ctx, args, files)
}

// Translate compiles one source with no flags but those given.
func (t *Tool) Translate(ctx context.Context, source string, flags ...string) ([]byte, error) {
	name := languages[t.language].source
	code, log, err := t.execute(ctx, append([]string{name, "-o", output}, flags...), map[string][]byte{name: []byte(source)})
	if errors.As(err, new(*exec.ExitError)) {
		err = fmt.Errorf("%s has failed: %w\n%s", t.Description, err, strings.TrimSpace(log))
	}
	return code, err
}

func (t *Tool) execute(ctx context.Context, args []string, files map[string][]byte) (code []byte, log string, err error) {
	out, err := recall.Run(ctx, func() (out recall.Output, err error) {
		out.Code, out.Log, err = t.inFolder(ctx, args, files)
		return out, err
	}, t.Identity, args, files)
	return out.Code, out.Log, err
}

func (t *Tool) inFolder(ctx context.Context, args []string, files map[string][]byte) (code []byte, log string, err error) {
	dir, err := scratch.Folder(func(dir string) error { return write(dir, files) })
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(dir)
	// A C host may ignore SIGCHLD, or reap every child. Then only the output tells how the compiler has ended.
	log, err = t.run(ctx, dir, args...)
	reaped := errors.Is(err, syscall.ECHILD)
	if err != nil && !reaped {
		return nil, log, err
	}
	switch code, err = os.ReadFile(filepath.Join(dir, output)); {
	case !errors.Is(err, os.ErrNotExist):
	case reaped:
		err = ErrRejected
	default:
		err = t.broken(errors.New("it wrote no output"))
	}
	return code, log, err
}

// plan returns the compiler's arguments, and the files of its folder.
func (t *Tool) plan(r *Request) (args []string, files map[string][]byte, err error) {
	level, err := Level(r.Level)
	if err != nil {
		return nil, nil, err
	}
	args, _ = levelFlags(level)
	args = append(args, "-fPIC", "-pipe", "-I.", "-o", output)
	if t.language == CXX && !t.Clang() {
		// A unique symbol is shared by all libraries, and keeps its own loaded for good.
		args = append(args, "-fno-gnu-unique")
	}
	args = append(args, r.Flags...)

	files = map[string][]byte{}
	for name, text := range r.Files {
		if !filepath.IsLocal(name) {
			return nil, nil, fmt.Errorf("the file %q is outside the compiler's folder", name)
		}
		files[name] = []byte(text)
	}
	if r.Source != "" || len(r.Objects) == 0 {
		name := languages[t.language].source
		files[name] = fmt.Appendf(nil, "%s\n\n__attribute__((used)) static const char kiln_cpu_level[] = %q;\n", r.Source, mark(level))
		args = append(args, name)
	}
	for i, object := range r.Objects {
		name := fmt.Sprintf("kiln%d.o", i)
		files[name], args = object, append(args, name)
	}
	switch {
	case r.Format == driver.Shared:
		return append(args, t.linkFlags()...), files, nil
	case r.Format != driver.Object:
		return nil, nil, fmt.Errorf("the C compiler cannot make code of format %q", r.Format)
	case len(r.Objects) > 0:
		return append(args, "-r", "-nostdlib"), files, nil
	}
	return append(args, "-c"), files, nil
}

func (t *Tool) linkFlags() []string {
	if runtime.GOOS == "darwin" {
		return []string{"-dynamiclib"}
	}
	// A library's own symbols win over the process's, and a missing one fails here rather than when it is loaded.
	flags := []string{"-shared", "-Wl,-Bsymbolic,-z,defs,-z,noexecstack,--as-needed"}
	if !t.Clang() {
		flags = append(flags, "-fno-use-linker-plugin")
	}
	if t.language == C {
		// The linker's time goes into reading libraries, most of which it would read twice.
		return append(flags, "-nostdlib", "-lm", "-lgcc", "-lc")
	}
	return append(flags, "-lm")
}

func write(dir string, files map[string][]byte) error {
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// run returns what the compiler prints. The error is an *exec.ExitError if the compiler has failed.
func (t *Tool) run(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, t.command[0], slices.Concat(t.command[1:], args)...)
	cmd.Dir, cmd.Env = dir, append(slices.Clip(t.environment), "TMPDIR="+dir)
	// A wrapper may leave a server behind, which holds the pipe.
	cmd.WaitDelay = time.Second
	killTogether(cmd)
	log, err := child.CombinedOutput(cmd)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && cmd.ProcessState == nil:
		return string(log), t.broken(err)
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	}
	return string(log), err
}
