// Package cublas multiplies matrices with NVIDIA's cuBLASLt, which it loads at run time.
package cublas

import (
	"fmt"
	"os"
	"runtime"

	"github.com/kiln/kiln/internal/capture"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/rtc"
)

// Locate returns the path of the best library for a driver of some major version, or "" if there is none. It loads nothing.
func Locate(driverMajor int) string {
	l := rtc.CUDALayout(runtime.GOOS, "cublas")
	l.Variable = "KILN_CUBLAS"
	name := "libcublasLt.so.%d"
	if runtime.GOOS == "windows" {
		name = "cublasLt64_%d.dll"
	}
	for major := min(driverMajor, 13); major >= 12; major-- {
		l.Libraries = append(l.Libraries, fmt.Sprintf(name, major))
	}
	found, err := rtc.Locate(l, func(name string) (*string, error) {
		path, _, _, err := rtc.Examine(name)
		if name == os.Getenv(l.Variable) {
			return &name, nil // Open says what is wrong with one that was asked for.
		}
		return &path, err
	})
	if err != nil {
		return ""
	}
	return *found
}

// function is one of the library's, which returns a status.
type function int

const (
	create function = iota
	destroy
	descCreate
	descSet
	descDestroy
	layoutCreate
	layoutSet
	layoutDestroy
	preferenceCreate
	preferenceSet
	preferenceDestroy
	heuristic
	matmul
	statusName
)

var symbols = [...]string{
	create: "cublasLtCreate", destroy: "cublasLtDestroy",
	heuristic: "cublasLtMatmulAlgoGetHeuristic", matmul: "cublasLtMatmul", statusName: "cublasLtGetStatusName",
	descCreate: "cublasLtMatmulDescCreate", descSet: "cublasLtMatmulDescSetAttribute", descDestroy: "cublasLtMatmulDescDestroy",
	layoutCreate: "cublasLtMatrixLayoutCreate", layoutSet: "cublasLtMatrixLayoutSetAttribute", layoutDestroy: "cublasLtMatrixLayoutDestroy",
	preferenceCreate: "cublasLtMatmulPreferenceCreate", preferenceSet: "cublasLtMatmulPreferenceSetAttribute",
	preferenceDestroy: "cublasLtMatmulPreferenceDestroy",
}

// Handle is the library, started for one context. It serves all streams and goroutines.
type Handle struct {
	functions [len(symbols)]ffi.Func
	native    uintptr
}

// Error is a call that the library refused.
type Error struct{ Function, Status string }

func (e *Error) Error() string { return e.Function + ": " + e.Status }

// Open loads a library, and starts it for the current context.
func Open(path string) (*Handle, error) {
	library, err := ffi.OpenGuarded(path)
	if err != nil {
		return nil, err
	}
	h := new(Handle)
	if err = library.Bind(h.functions[:], symbols[:]); err == nil {
		h.native, err = ffi.Out[uintptr](func(out uintptr) error { return h.call(create, out) })
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// Close needs the context to be current, and the work to be done. The library stays loaded, and plans must not be queued again.
func (h *Handle) Close() error {
	return capture.Between(func() error { return h.call(destroy, h.native) }) // It waits for the whole GPU.
}

func (h *Handle) call(f function, args ...uintptr) error {
	if status := uint32(h.functions[f].CallFrame(args)); status != success {
		return &Error{symbols[f], ffi.GoString(h.functions[statusName].CallPinned(uintptr(status)))}
	}
	return nil
}
