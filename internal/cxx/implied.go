package cxx

import (
	"regexp"
	"slices"
)

// HostCodeHint is for the errors of a source whose Outline has Main or Launch.
const HostCodeHint = "This file has host code, such as main or a launch with <<< >>>. Kiln compiles device code only: " +
	"put the rest inside #ifndef __CUDACC_RTC__, or in another file."

// Rules are patterns, each with what follows from a match.
type Rules [][2]string

// LookUp returns what follows from the first pattern that matches all of a name, or "".
func (rules Rules) LookUp(name string) string {
	for _, r := range rules {
		if ok, _ := regexp.MatchString("^(?:"+r[0]+")$", name); ok {
			return r[1]
		}
	}
	return ""
}

// impliedHeaders has names that nvcc gives to every file, or that codes take for granted.
var impliedHeaders = Rules{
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

// Imply takes a name that the compiler calls undefined. If a standard header defines it and is not
// among Implied, it is added and the result is true. Such headers are not there from the start,
// since code for NVRTC often defines those names in its own way.
func (u *Unit) Imply(name string) bool {
	header := impliedHeaders.LookUp(name)
	if header == "" || slices.Contains(u.Implied, header) {
		return false
	}
	u.Implied = append(u.Implied, header)
	return true
}
