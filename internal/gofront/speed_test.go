package gofront_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/gofront"
)

const saxpy = `func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}`

const twoFunctions = `func Decay(t gpu.Thread, x, y []float32) {
	for i := range t.Stride(len(y)) {
		y[i] = gmath.Exp(-x[i]) * gmath.Log(y[i])
	}
}`

func longKernel(statements int) string {
	var text strings.Builder
	text.WriteString("func Long(t gpu.Thread, x []float32) {\n\tv0 := x[t.Index()]\n")
	for i := range statements / 2 {
		fmt.Fprintf(&text, "\tv%d := v%d*0.5 + x[%d]\n\tif v%d > 1 { x[0] = v%d }\n", i+1, i, i, i+1, i)
	}
	return text.String() + "}\n"
}

func benchmark(b *testing.B, name, text string, before func()) {
	b.Run(name, func(b *testing.B) {
		job := textJob(text)
		b.ReportAllocs()
		for b.Loop() {
			before()
			if _, err := gofront.Compile(b.Context(), job, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkCompile is a job that reaches the same library code as an earlier one.
func BenchmarkCompile(b *testing.B) {
	benchmark(b, "saxpy", saxpy, func() {})
	benchmark(b, "gmath", twoFunctions, func() {})
	for _, n := range []int{100, 1000, 10_000} {
		benchmark(b, fmt.Sprint(n), longKernel(n), func() {})
	}
}

// BenchmarkFirstUse is a job that reaches library code that has been parsed, but not checked.
func BenchmarkFirstUse(b *testing.B) {
	benchmark(b, "saxpy", saxpy, gofront.ForgetLibraries)
	benchmark(b, "gmath", twoFunctions, gofront.ForgetLibraries)
}
