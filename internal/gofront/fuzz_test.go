package gofront_test

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/gofront/corpus"
	"github.com/kiln/kiln/internal/gokernel"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
	"github.com/kiln/kiln/internal/objfile"
)

// FuzzSource changes a file's bytes, a define and an instance.
func FuzzSource(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add(text, "", "")
	}
	f.Add(header+"const N = 2\n//line a*/b??/\":7\nfunc K[T ~int32](t gpu.Thread, x []T) { gpu.Printf(\"*/\\\"%d\\n\", x[N]) }", "N=1+2", "K[int32]")
	f.Fuzz(func(t *testing.T, text, define, instance string) {
		given := func(word string) []string {
			return slices.DeleteFunc([]string{word}, func(s string) bool { return s == "" })
		}
		checkJob(t, driver.Job{Name: "k.go", Text: text, Defines: given(define), Instances: given(instance)})
	})
}

// FuzzGrafts changes a file's syntax tree, so that far more of its inputs get past the parser and the types.
func FuzzGrafts(f *testing.F) {
	texts := seeds(f)
	for i := range texts {
		f.Add(uint(i), []byte("seed"))
	}
	f.Fuzz(func(t *testing.T, file uint, seed []byte) {
		for text := range grafts(texts, file, seed) {
			checkJob(t, driver.Job{Name: "k.go", Text: text})
		}
	})
}

// checkJob holds that source is either refused for a reason, or becomes sound code for every target.
func checkJob(t *testing.T, job driver.Job) {
	defer func() {
		if t.Failed() {
			t.Logf("the source:\n%s", job.Text)
		}
	}()
	kernels, err := gofront.Compile(t.Context(), &job, nil)
	if err != nil {
		// The front end reports its own panics as errors.
		if e, ok := errors.AsType[*driver.CompileError](err); !ok || e.Message == "" || strings.Contains(e.Log, "this is a fault in Kiln") {
			t.Fatal(err)
		}
		return
	}
	for i, k := range compile(t, &job, nil) {
		if text := k.String(); text != kernels[i].String() {
			t.Fatalf("two compiles of %s differ", k.Name)
		} else if parsed, err := ir.Parse(text); err != nil || ir.Verify(parsed[0]) != nil {
			t.Fatalf("the text of %s does not read back: %v", k.Name, err)
		}
		if k.Instrs > 20_000 {
			return // The fuzzer would take the time for a hang.
		}
	}
	for i, k := range compile(t, &job, nil) {
		checkMeaning(t, kernels[i], k)
	}
	for _, c := range []struct {
		target gokernel.Target
		arch   string
	}{{gokernel.PTX, "sm_90"}, {gokernel.HIP, "gfx90a"}, {gokernel.PlainC, ""}, {gokernel.OpenCL, ""}, {gokernel.Interp, ""}} {
		job.Arch, job.LineInfo = c.arch, true
		checkTarget(t, &job, c.target)
	}
}

// checkMeaning runs a kernel of the corpus's form before and after the passes, which consume its twin.
func checkMeaning(t *testing.T, k, twin *ir.Kernel) {
	if len(k.Params) != 2 || slices.ContainsFunc(k.Params, func(p driver.Param) bool { return p.Type.Kind != driver.Slice || p.Type.Elem.Size != 8 }) {
		return
	}
	// The machine lacks what threads do together, and what a report needs.
	twin, err := lower.Run(t.Context(), twin, lower.Config{WarpSize: 32, Lanes: true})
	if err != nil || ir.Contains(k.Body, beyondMachine) {
		return
	}
	for _, in := range corpus.Inputs(4) {
		want, before := runOn(k, in, make([]uint64, corpus.Outputs))
		after := newMachine()
		for _, v := range twin.Vars {
			after.vars[v] = 1 // The passes may read a variable early, and then drop its value.
		}
		after.pass(in)
		result := after.pass(make([]uint64, corpus.Outputs))
		after.run(twin)
		got := result()
		if before.turns > maxTurns || after.turns > maxTurns {
			continue
		}
		if (before.failure == "") != (after.failure == "") || before.failure == "" && !slices.Equal(got, want) {
			t.Fatalf("input %#x: the passes turn %#x (%q) into %#x (%q)", in, want, before.failure, got, after.failure)
		}
	}
}

func beyondMachine(in *ir.Instr) bool {
	effect := in.Op.Info().Effect
	return effect != ir.Pure && effect != ir.Control &&
		!slices.Contains([]ir.Op{ir.Const, ir.Param, ir.Length, ir.Address, ir.Get, ir.Set, ir.Load, ir.Store, ir.Check}, in.Op)
}

func checkTarget(t *testing.T, job *driver.Job, target gokernel.Target) {
	config, emit, err := target(job)
	if err != nil {
		t.Fatal(err)
	}
	config.Trace = func(pass string, k *ir.Kernel) {
		if err := ir.Verify(k); err != nil {
			t.Fatalf("after %s for %q: %v", pass, job.Arch, err)
		}
	}
	kernels := compile(t, job, nil)
	for i := range kernels {
		if kernels[i], err = lower.Run(t.Context(), kernels[i], config); errors.As(err, new(*driver.CompileError)) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
	switch format, code := emit(kernels); format {
	case driver.IR:
		if _, err := ir.Parse(string(code)); err != nil {
			t.Fatal(err)
		}
	case driver.PTX:
		image, err := objfile.Read(code)
		if err != nil || !slices.EqualFunc(image.Kernels, kernels, func(a driver.Kernel, b *ir.Kernel) bool { return a.Symbol == b.Symbol }) {
			t.Fatalf("the PTX has other kernels (%v):\n%s", err, code)
		}
		checkPrinted(t, bytes.ReplaceAll(code, []byte("?"), nil)) // PTX has no trigraphs.
	default:
		checkPrinted(t, code)
	}
}

var (
	inert    = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"`)
	notPlain = regexp.MustCompile(`[^\t\n -~]|\?\?[=/'()!<>-]|//.*\\\n`)
)

// checkPrinted holds that no text of the source's gets out of a comment or a string.
func checkPrinted(t *testing.T, code []byte) {
	if bad := notPlain.Find(code); bad != nil {
		t.Fatalf("the code has %q:\n%s", bad, code)
	}
	rest := string(inert.ReplaceAll(code, nil))
	if strings.Contains(rest, `"`) || strings.Contains(rest, "*/") || strings.Count(rest, "{") != strings.Count(rest, "}") || strings.Count(rest, "(") != strings.Count(rest, ")") {
		t.Fatalf("the code's quotes, comments or brackets do not match:\n%s", code)
	}
}
