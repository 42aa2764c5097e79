package clike

import (
	_ "embed" // For the prelude.

	"github.com/kiln/kiln/internal/ir"
)

//go:embed cuda.h
var cudaPrelude string

// CUDA is CUDA C++11, for NVRTC and for the cpu device. It has the operations of package gmath, and no atomics.
// Its prelude may stand in a namespace, and defines __KILN_DEVICE to start a function.
var CUDA = &Dialect{
	Prelude: cudaPrelude,
	ops: map[ir.Op]string{
		ir.MulHigh: "kiln_mulhigh($0, $1)", ir.LeadingZeros: "kiln_clz($0)",

		// The parentheses keep a user's macro of the same name from being expanded.
		ir.Abs: "(::fabs$F)($0)", ir.FMA: "(::fma$F)($0, $1, $2)", ir.Sqrt: "kiln_sqrt($0)", ir.Rounded: "kiln_rounded($0)",
		ir.Floor: "(::floor$F)($0)", ir.Ceil: "(::ceil$F)($0)", ir.Trunc: "(::trunc$F)($0)", ir.Rint: "(::rint$F)($0)",
		ir.Exp2: "kiln_exp2($0)", ir.Log2: "kiln_log2($0)", ir.Rcp: "kiln_rcp($0)", ir.Rsqrt: "kiln_rsqrt($0)",
	},
	floats: map[ir.Op]string{ir.Add: "kiln_add($0, $1)", ir.Sub: "kiln_sub($0, $1)", ir.Mul: "kiln_mul($0, $1)", ir.Div: "kiln_div($0, $1)"},
}
