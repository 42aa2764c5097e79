package nvrtc

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/driver"
)

const hostCodeHint = "This file has host code, such as main or a launch with <<< >>>. Kiln compiles device code only: " +
	"put the rest inside #ifndef __CUDACC_RTC__, or in another file."

// instancesFile is where NVRTC places errors in name expressions.
const instancesFile = "__nv_name_map"

var (
	sourceError = regexp.MustCompile(`(?m)^(\S.*?)\((\d+)\): (?:catastrophic )?error(?: #[\w-]+)?: (.*)$`)
	otherError  = regexp.MustCompile(`(?mi)^.*?(?:error|fatal)(?: #[\w-]+)? *: +(.*)$`)
	cannotOpen  = regexp.MustCompile(`(?m)(?:could not|cannot) open source file "(.*)"(?: \(no directories in search list\))?$`)
	undefined   = regexp.MustCompile(`error: (?:identifier "(\w+)" is undefined|namespace "std" has no member "(\w+)")`)
)

// missingHeader returns the name of the header that ended a compile, or "".
func missingHeader(log string) string {
	if m := cannotOpen.FindStringSubmatch(log); m != nil {
		return m[1]
	}
	return ""
}

// rule is a pattern, and what follows from a match.
type rule struct{ pattern, result string }

func lookUp(rules []rule, name string) string {
	for _, r := range rules {
		if ok, _ := regexp.MatchString("^(?:"+r.pattern+")$", name); ok {
			return r.result
		}
	}
	return ""
}

// impliedHeaders has names that nvcc gives to every file, or that codes take for granted.
var impliedHeaders = []rule{
	{`INFINITY|NAN|HUGE_VAL[FL]?|M_[0-9A-Z_]+|FP_[A-Z]+`, "math.h"},
	{`u?int(_least|_fast)?(\d+|ptr|max)_t|U?INT(\d+|PTR|MAX)_(MIN|MAX|C)|SIZE_MAX`, "stdint.h"},
	{`CHAR_BIT|[SU]?(CHAR|SHRT|INT|L?LONG)_(MIN|MAX)`, "limits.h"},
	{`(FLT|DBL)_[A-Z_]+`, "float.h"},
	{`NULL|offsetof|ptrdiff_t`, "stddef.h"},
	{`assert`, "assert.h"},
	{`uint|ushort|ulong|ssize_t`, "sys/types.h"},
	{`std::(size_t|ptrdiff_t|nullptr_t)`, "cstddef"},
	{`std::(f?abs|f?m(in|ax)|fm(a|od)|sqrt|cbrt|pow|exp\w*|log\w*|a?(sin|cos|tan)h?|atan2|hypot|erfc?|floor|ceil|trunc|l*round|l*rint|copysign|is(nan|inf|finite))`, "cmath"},
}

// imply adds the standard headers that define the names which a log calls undefined, and reports whether any is new.
// They are not there from the start, since code for NVRTC often defines those names in its own way.
func (b *build) imply(log string) bool {
	before := len(b.implied)
	for _, m := range undefined.FindAllStringSubmatch(log, -1) {
		name := m[1]
		if name == "" {
			name = "std::" + m[2]
		}
		if header := lookUp(impliedHeaders, name); header != "" && !slices.Contains(b.implied, header) {
			b.implied = append(b.implied, header)
		}
	}
	return len(b.implied) > before
}

// packages gives the conda and the pip package of the toolkit's headers.
var packages = []rule{
	{`(cuda|cub|thrust|nv)/.*`, "cuda-cccl nvidia-cuda-cccl"},
	{`crt/.*`, "cuda-crt nvidia-cuda-crt"},
	{`curand.*`, "libcurand-dev nvidia-curand"},
	{`cuda(_\w+)?\.h(pp)?|cuComplex\.h|mma\.h|cooperative_groups.*|math_constants\.h|` +
		`(builtin|device|driver|library|vector)_(types|functions|launch_parameters)\.h`, "cuda-cudart-dev nvidia-cuda-runtime"},
}

// failure explains a log.
func (b *build) failure(raw string, p pass) *driver.CompileError {
	log := b.unit.Restore(raw)
	e := &driver.CompileError{File: b.job.Name, Message: "the compile failed", Log: log, Options: b.optionsOf(p)}
	for _, definition := range b.defines {
		if option := "--define-macro=" + definition; !slices.Contains(e.Options, option) {
			e.Options = append(e.Options, option)
		}
	}
	if m := sourceError.FindStringSubmatch(log); m != nil {
		e.File, e.Message = m[1], m[3]
		e.Line, _ = strconv.Atoi(m[2])
	} else if m := otherError.FindStringSubmatch(log); m != nil {
		e.Message = m[1]
	}
	switch header, outline := missingHeader(log), &b.unit.Outline; {
	case e.File == instancesFile:
		e.File, e.Line = b.job.Name, 0
		e.Hint = "Check the names of the instances: " + strings.Join(b.job.Instances, "; ")
	case header != "":
		e.Hint = b.headerHint(header)
	case outline.Main || outline.Launch || strings.Contains(log, "__host__ function"):
		e.Hint = hostCodeHint
	case strings.Contains(e.Message, "--extended-lambda"):
		e.Hint = "NVRTC has no such flag. Leave the annotation out: every lambda is device code."
	case strings.Contains(e.Message, "Unresolved extern"):
		e.Hint = "Every function must be defined, since " + noLinking + "."
	}
	return e
}

func (b *build) headerHint(header string) string {
	if conda, pip, ok := strings.Cut(lookUp(packages, header), " "); ok {
		if b.library.version < 1300 {
			pip = strings.Replace(pip, "crt", "nvcc", 1) + "-cu12"
		}
		return fmt.Sprintf("%s is part of the CUDA toolkit. Install conda's %s or pip's %s for CUDA %v, beside %s.",
			header, conda, pip, b.library.version, b.toolkit.path)
	}
	hint := "Includes are sought beside the file that has them, in the include folders, and in the CUDA toolkit. " +
		"Of the standard headers, Kiln has those that device code can use."
	if b.unit.Outline.Main || b.unit.Outline.Launch {
		hint += "\n" + hostCodeHint
	}
	return hint
}
