package nvrtc

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/rtc"
)

// version is 100 times the major number, plus the minor one.
type version int

func (v version) String() string { return fmt.Sprintf("%d.%d", v/100, v%100) }

// The first versions that are known to have each feature.
const (
	oldest         version = 1200
	keepsLocale    version = 1202
	hasMinimal     version = 1204
	hasSyntaxOnly  version = 1204
	hasMacroParams version = 1208
	hasPCH         version = 1208
	hasNoCache     version = 1209
)

// library is a loaded NVRTC.
type library struct {
	*rtc.Library
	version version
	// archs are the capabilities that it compiles for, such as 90, in order.
	archs []int32
}

// vendor says that NVRTC has set up its signal handlers once it has been through all its phases.
var vendor = rtc.Vendor{
	Prefix: "nvrtc", Products: []string{"PTX", "CUBIN"},
	Settled: func(out rtc.Output) bool { return len(cubinOf(out)) > 0 },
}

func ptxOf(out rtc.Output) []byte { return bytes.TrimRight(out.Products["PTX"], "\x00") }

func cubinOf(out rtc.Output) []byte { return out.Products["CUBIN"] }

func load(path string) (_ *library, err error) {
	l := new(library)
	for _, name := range builtins(path) {
		// NVRTC opens this by name alone, which works off the loader's path only if it is loaded already.
		_, _ = ffi.OpenGuarded(name) // If it is needed, NVRTC's log says so.
	}
	if l.Library, err = rtc.Load(path, vendor); err != nil {
		return nil, err
	}
	var arena ffi.Arena
	defer arena.Release()
	major, minor, count := new(int32), new(int32), new(int32)
	if err := l.Call("Version", ffi.Ref(&arena, major), ffi.Ref(&arena, minor)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if l.version = version(*major*100 + *minor); l.version < oldest {
		return nil, fmt.Errorf("%s is NVRTC %v: %s", path, l.version, installAdvice)
	}
	l.ResetsLocale = l.version < keepsLocale
	if err := l.Call("GetNumSupportedArchs", ffi.Ref(&arena, count)); err != nil {
		return nil, err
	}
	l.archs = make([]int32, *count)
	err = l.Call("GetSupportedArchs", ffi.Slice(&arena, l.archs))
	slices.Sort(l.archs)
	return l, err
}
