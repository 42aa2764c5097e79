package nccl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/rtc"
)

// library is NCCL. It stays loaded.
type library struct {
	path      string
	version   int32
	functions [len(symbols)]ffi.Func
}

var loaded struct {
	sync.Mutex
	*library
}

// load remembers no failure.
func load() (_ *library, err error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.library == nil {
		loaded.library, err = locate()
	}
	return loaded.library, err
}

func locate() (*library, error) {
	l := rtc.CUDALayout(runtime.GOOS, "nccl")
	l.Name, l.Variable, l.Libraries = "NCCL", "KILN_NCCL", []string{"libnccl.so.2"}
	l.Advice = "install NVIDIA's libnccl2, conda-forge's nccl, or pip's nvidia-nccl-cu13 or nvidia-nccl-cu12, which are for Linux; or name the file in KILN_NCCL"
	return rtc.Locate(l, open)
}

func open(name string) (_ *library, err error) {
	l := new(library)
	if l.path, _, _, err = rtc.Examine(name); err != nil {
		return nil, err
	}
	native, err := ffi.OpenGuarded(l.path)
	if err != nil {
		return nil, err
	}
	if err = native.Bind(l.functions[:], symbols[:]); err == nil {
		l.version, err = ffi.Out[int32](func(out uintptr) error { return l.call(getVersion, out) })
	}
	if err == nil && l.version < oldest {
		err = fmt.Errorf("its version is %s", versionText(l.version))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: Kiln needs NCCL %s or later", l.path, err, versionText(oldest))
	}
	return l, nil
}

func versionText(code int32) string {
	return fmt.Sprintf("%d.%d.%d", code/10000, code/100%100, code%100)
}

// Library loads NCCL, and returns its file and its version. If there is none, the
// error wraps [kiln.ErrAbsent], and says where it was looked for and what to install.
func Library() (path, version string, err error) {
	l, err := load()
	if err != nil {
		return "", "", fmt.Errorf("nccl: %w", err)
	}
	return l.path, versionText(l.version), nil
}

// call counts work that NCCL has begun in the background as a success.
func (l *library) call(f function, args ...uintptr) error {
	return l.check(symbols[f], status(l.functions[f].CallPinned(args...)))
}

func (l *library) check(subject string, code status) error {
	if code == success || code == inProgress {
		return nil
	}
	text := ffi.GoString(l.functions[getErrorString].CallPinned(uintptr(code)))
	if last := ffi.GoString(l.functions[getLastError].CallPinned(0)); last != "" {
		text += "; NCCL's last warning: " + last
	}
	return fmt.Errorf("%s: %s", subject, text)
}

// begin starts to make a communicator on the current device. None of its calls will block, so that it can be aborted.
func (l *library) begin(id ID, rank, size int) (handle uintptr, err error) {
	var arena ffi.Arena
	defer arena.Release()
	settings := ffi.Ref(&arena, &config{size: unsafe.Sizeof(config{}), magic: configMagic, version: configVersion})
	return ffi.Out[uintptr](func(out uintptr) error {
		// The id is passed by value, which is on the stack for System V's amd64, and else by the address of a copy.
		args := []uintptr{out, uintptr(size), ffi.Ref(&arena, &id), uintptr(rank), settings}
		if runtime.GOARCH == "amd64" && runtime.GOOS != "windows" {
			args = []uintptr{out, uintptr(size), uintptr(rank), settings, 0, 0}
			for at := 0; at < len(id); at += 8 {
				args = append(args, uintptr(binary.NativeEndian.Uint64(id[at:])))
			}
		}
		return l.check(symbols[initRank], status(l.functions[initRank].CallFrame(args)))
	})
}

// state reports whether what a communicator has begun is complete. The scratch is in the heap.
func (l *library) state(handle uintptr, scratch []status) (ready bool, err error) {
	if err := l.call(getAsyncError, handle, ffi.Address(scratch)); err != nil {
		return false, err
	}
	return scratch[0] == success, l.check("in the background", scratch[0])
}

// together makes the calls of f one group. The caller is locked to its thread.
func (l *library) together(f func() error) error {
	if err := l.call(groupStart); err != nil {
		return err
	}
	err := f()
	if ending := l.call(groupEnd); err == nil {
		return ending
	}
	return err
}

// release ends communicators in the background, with abort or destroy, and then calls done.
// That takes a thread of its own, since it changes the thread's current device.
func (l *library) release(how function, handles []uintptr, done func(error)) {
	err := ffi.Spawn(8<<20, func() {
		// In a group, all are told to stop before any is waited for.
		done(l.together(func() (err error) {
			for _, handle := range handles {
				err = errors.Join(err, l.call(how, handle))
			}
			return err
		}))
	})
	if err != nil {
		done(err)
	}
}
