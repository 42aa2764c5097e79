package kiln

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/kiln/kiln/driver"
)

// Option is a setting of one compile. Each is part of the cache key.
type Option struct {
	apply func(*driver.Job)
}

// Constant is a type that [Define] can spell.
type Constant interface {
	~string | ~bool | ~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// Define sets a macro, as -D does. A string is the macro's text, unquoted.
func Define[T Constant](name string, value T) Option {
	// A String method, as on an enumeration, must not speak for the value.
	text := name + "="
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		text += v.String()
	case reflect.Bool:
		text += strconv.FormatBool(v.Bool())
	default:
		text += fmt.Sprintf("%d", v.Interface())
	}
	return Option{func(j *driver.Job) { j.Defines = append(j.Defines, text) }}
}

// IncludeDir adds a folder to the search for includes, as -I does. For a [Files]
// source a relative folder is in its file system.
func IncludeDir(dir string) Option {
	return Option{func(j *driver.Job) { j.IncludeDirs = append(j.IncludeDirs, dir) }}
}

// Instantiate names instances of template kernels or variables, such as "sum<float,4>".
func Instantiate(names ...string) Option {
	return Option{func(j *driver.Job) { j.Instances = append(j.Instances, names...) }}
}

// Flags passes options as nvcc spells them, one word to a string. Each is translated, or refused by name.
func Flags(flags ...string) Option {
	return Option{func(j *driver.Job) {
		for i := 0; i < len(flags); i++ {
			// A folder is found as IncludeDir finds it, which no compiler can know.
			switch dir, isDir := strings.CutPrefix(flags[i], "-I"); {
			case i > 0 && (flags[i-1] == "-Xcompiler" || flags[i-1] == "--compiler-options"):
				j.Flags = append(j.Flags, flags[i]) // It is for the host's compiler.
			case isDir && dir != "":
				j.IncludeDirs = append(j.IncludeDirs, strings.TrimLeft(dir, "= "))
			case isDir && i+1 < len(flags):
				i++
				j.IncludeDirs = append(j.IncludeDirs, flags[i])
			default:
				j.Flags = append(j.Flags, flags[i])
			}
		}
	}}
}

// Standard sets the language version, such as "c++20".
func Standard(version string) Option { return Option{func(j *driver.Job) { j.Standard = version }} }

// Debug turns optimisation off, and keeps what a debugger needs.
func Debug() Option { return Option{func(j *driver.Job) { j.Debug = true }} }

// LineInfo keeps source lines, for profilers and compute-sanitizer.
func LineInfo() Option { return Option{func(j *driver.Job) { j.LineInfo = true }} }

// FastMath allows approximate division, roots and functions, and flushes denormals to zero.
func FastMath() Option { return Option{func(j *driver.Job) { j.FastMath = true }} }

// ParamNames finds the names of all parameters, which may take a second pass of the compiler.
func ParamNames() Option { return Option{func(j *driver.Job) { j.ParamNames = true }} }

// EmitPTX stops at PTX, which later GPUs can also run, and leaves the rest to the driver.
func EmitPTX() Option { return Option{func(j *driver.Job) { j.Format = driver.PTX }} }
