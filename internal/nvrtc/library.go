package nvrtc

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/cxx"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/logs"
)

// stackSize holds NVRTC's recursion over any source within the limits of package cxx.
const stackSize = 1 << 30

// lingering is how long a cancelled compile may go on unremarked. NVRTC parses
// one source at a time, and does not look for cancellation while it does.
const lingering = 2 * time.Second

// The values of nvrtcResult that mean that the input is at fault.
const (
	errorInvalidOption = 5
	errorCompilation   = 6
)

// version is 100 times the major number, plus the minor one.
type version int

func (v version) String() string { return fmt.Sprintf("%d.%d", v/100, v%100) }

// The first versions that are known to have each feature.
const (
	oldest        version = 1200
	hasMinimal    version = 1204
	hasSyntaxOnly version = 1204
	hasPCH        version = 1208
	hasNoCache    version = 1209
)

// library is a loaded NVRTC.
type library struct {
	native  *ffi.Library
	version version
	// archs are the capabilities that it compiles for, such as 90, in order.
	archs []int32
	// threads has room for each compile that may run at once.
	threads chan struct{}
	// idle reaches the threads that wait for another compile.
	idle chan func()
	// started says that NVRTC has been through all its phases, and so has set up its signal handlers.
	started  atomic.Bool
	warnings logs.Once
}

func load(path string) (l *library, err error) {
	l = &library{threads: make(chan struct{}, max(runtime.NumCPU(), 4)), idle: make(chan func())}
	ffi.KeepSignals(func() {
		// NVRTC opens this by name alone, which works off the loader's path only if it is loaded already.
		for _, builtins := range glob(filepath.Dir(path), hostLayout().builtins) {
			_, _ = ffi.Open(builtins) // If it is needed, NVRTC's log says so.
		}
		l.native, err = ffi.Open(path)
	})
	if err != nil {
		return nil, err
	}
	ffi.RetainHeap()
	var arena ffi.Arena
	defer arena.Release()
	major, minor, count := new(int32), new(int32), new(int32)
	if err := l.call("nvrtcVersion", ffi.Ref(&arena, major), ffi.Ref(&arena, minor)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if l.version = version(*major*100 + *minor); l.version < oldest {
		return nil, fmt.Errorf("%s is NVRTC %v: %s", path, l.version, installAdvice)
	}
	if err := l.call("nvrtcGetNumSupportedArchs", ffi.Ref(&arena, count)); err != nil {
		return nil, err
	}
	l.archs = make([]int32, *count)
	err = l.call("nvrtcGetSupportedArchs", ffi.Slice(&arena, l.archs))
	slices.Sort(l.archs)
	return l, err
}

// statusError is an nvrtcResult other than success.
type statusError struct {
	code int32
	text string
}

func (e *statusError) Error() string { return e.text }

func (l *library) call(name string, args ...uintptr) error {
	f := l.native.Func(name)
	if f == 0 {
		return fmt.Errorf("the library has no %s", name)
	}
	if code := int32(f.CallPinned(args...)); code != 0 {
		return &statusError{code, name + ": " + ffi.GoString(l.native.Func("nvrtcGetErrorString").CallPinned(uintptr(code)))}
	}
	return nil
}

// program is the input of one run of NVRTC.
type program struct {
	name, text  string
	headers     []cxx.Header
	options     []string
	expressions []string
}

// output is the result of a run. If the input was refused, there is only a log.
type output struct {
	refused    bool
	log        string
	ptx, cubin []byte
	// lowered maps each name expression to its symbol.
	lowered map[string]string
}

// run compiles on a thread of its own, and calls finish there. If ctx ends first,
// run returns at once, and the thread ends when NVRTC next looks.
func (l *library) run(ctx context.Context, p program, finish func(ok bool)) (output, error) {
	select {
	case l.threads <- struct{}{}:
	case <-ctx.Done():
		finish(false)
		return output{}, ctx.Err()
	}
	var out output
	cancelled, done := new(ffi.Flag), make(chan error, 1)
	end := func(err error) {
		finish(err == nil && !out.refused)
		<-l.threads
		done <- err
	}
	err := l.onThread(func() {
		var err error
		if l.started.Load() {
			out, err = l.compile(p, cancelled)
		} else {
			ffi.KeepSignals(func() { out, err = l.compile(p, cancelled) })
			l.started.CompareAndSwap(false, len(out.cubin) > 0)
		}
		end(err)
	})
	if err != nil {
		end(err)
	}
	select {
	case err := <-done:
		return out, err
	case <-ctx.Done():
		cancelled.Store(true)
		time.AfterFunc(lingering, func() {
			if len(done) == 0 {
				l.warnings.Warn("a cancelled compile is still running, and may hold up later ones; "+
					"with KILN_WORKER set to a kiln command, it would be ended", "source", p.name)
			}
		})
		return output{}, ctx.Err()
	}
}

// onThread starts f on a thread with a large stack. A thread stays for a while,
// since touching a new stack and heap takes a tenth of a small compile.
func (l *library) onThread(f func()) error {
	const patience = 10 * time.Second
	select {
	case l.idle <- f:
		return nil
	default:
	}
	return ffi.Spawn(stackSize, func() {
		for {
			f()
			select {
			case f = <-l.idle:
			case <-time.After(patience):
				return
			}
		}
	})
}

func (l *library) compile(p program, cancelled *ffi.Flag) (out output, err error) {
	var arena ffi.Arena
	defer arena.Release()
	var names, texts []string
	for _, h := range p.headers {
		names, texts = append(names, h.Name), append(texts, h.Text)
	}
	handle := new(uintptr)
	err = l.call("nvrtcCreateProgram", ffi.Ref(&arena, handle), arena.String(p.text), arena.String(p.name),
		uintptr(len(names)), arena.Strings(texts), arena.Strings(names))
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, l.call("nvrtcDestroyProgram", ffi.Ref(&arena, handle))) }()
	for _, expression := range p.expressions {
		if err := l.call("nvrtcAddNameExpression", *handle, arena.String(expression)); err != nil {
			return out, err
		}
	}
	// Before 12.8 there is no such call, and a cancelled compile runs to its end.
	_ = l.call("nvrtcSetFlowCallback", *handle, uintptr(ffi.FlagReader()), ffi.Ref(&arena, cancelled))
	status := l.call("nvrtcCompileProgram", *handle, uintptr(len(p.options)), arena.Strings(p.options))

	read := func(what string) []byte {
		size := new(uintptr)
		err = errors.Join(err, l.call("nvrtcGet"+what+"Size", *handle, ffi.Ref(&arena, size)))
		data := make([]byte, *size)
		if len(data) > 0 {
			err = errors.Join(err, l.call("nvrtcGet"+what, *handle, ffi.Slice(&arena, data)))
		}
		return data
	}
	out.log = string(untilNUL(read("ProgramLog")))
	if failure, ok := errors.AsType[*statusError](status); ok && (failure.code == errorCompilation || failure.code == errorInvalidOption) {
		out.refused = true
		return out, err
	}
	if status != nil {
		return out, fmt.Errorf("%w\n%s", status, out.log)
	}
	out.ptx, out.cubin, out.lowered = untilNUL(read("PTX")), read("CUBIN"), map[string]string{}
	for _, expression := range p.expressions {
		symbol := new(uintptr)
		err = errors.Join(err, l.call("nvrtcGetLoweredName", *handle, arena.String(expression), ffi.Ref(&arena, symbol)))
		out.lowered[expression] = ffi.GoString(*symbol)
	}
	return out, err
}

func untilNUL(text []byte) []byte {
	if end := slices.Index(text, 0); end >= 0 {
		return text[:end]
	}
	return text
}
