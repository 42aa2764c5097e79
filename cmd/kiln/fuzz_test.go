package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/tune"
)

// namesFile reports whether a VALUE may read one.
func namesFile(text string) bool {
	return strings.Contains(text, "/") || strings.Contains(strings.ToLower(text), ".np")
}

// FuzzValue holds that a VALUE fills its array exactly, and that what is printed of it reads back as the same.
func FuzzValue(f *testing.F) {
	types := []*driver.Type{short2, complexOf(4), plainChar, void, scalar("__int128", driver.Int, 16)}
	for name := range strings.FieldsSeq("bool int8 uint64 float16 bfloat16 float8e4m3 float32 float64") {
		types = append(types, namedScalar(name))
	}
	for i, text := range []string{"[[1,2],[3,-1]]", "rand(2,3)", "[255,-128,]", "int16([0x10, 1e2])", "zeros(2,0)", "[true]", "[1]", "[1]", "[65504,inf]", "[nan]", "[-0]", "[1e-45]", "[[.1]]"} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, which uint8) {
		v, err := parseValue(text, 0)
		if err != nil || namesFile(text) {
			return
		}
		c := converter{random: rand.New(rand.NewPCG(1, 2)), limit: 1 << 12}
		a, err := c.array(types[int(which)%len(types)], &v, "")
		if err != nil {
			return
		}
		size := a.elem.Size
		for _, n := range a.shape {
			size *= n
		}
		if size != len(a.data) {
			t.Fatalf("%s of shape %v has %d bytes", a.elem.Name, a.shape, len(a.data))
		}
		var p printer
		if p.print(a, jsonLimit); strings.Contains(p.String(), "NaN") || len(a.shape) == 0 {
			return
		}
		if again, err := convert(a.elem, p.String()); err != nil || !bytes.Equal(again.data, a.data) {
			t.Errorf("%x is printed as %s, which gives %v: %v", a.data, &p, again, err)
		}
	})
}

// FuzzExpression holds that an EXPRESSION is refused, or compiles and has the shape that it promises.
func FuzzExpression(f *testing.F) {
	for _, text := range []string{"sum(x*x, 1)[1:] - -2", "where(x < 2 && !b, i &^ 1, 7/2)", "var(transpose(x))", "x[i%2] + keep(max(x, 0))"} {
		f.Add(text, []byte(nil))
	}
	f.Add("", []byte("\x01\x02\x03\x04\x05\x06\x07\x08"))
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		f.Fatal(err)
	}
	defer compiler.Close()
	dev, err := kiln.Open(kiln.Named("interp"), kiln.WithCompiler(compiler), kiln.WithMemoryLimit(1<<20))
	if err != nil {
		f.Fatal(err)
	}
	defer dev.Close()
	e := new(evalCommand)
	e.given, _ = parseAssignments([]string{"x=[[1,2,3],[4,5,-6]]", "i=int32([1,0,2])", "b=bool([1,0,1])", "e=zeros(0,3)", "n=2"})
	inputs, err := e.upload(f.Context(), dev)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string, choices []byte) {
		if len(choices) > 0 {
			text = grow(&choices, 3)
		}
		if e.expression, err = parseExpression(text, e.given); err != nil {
			return
		}
		scope := array.NewScope(dev)
		defer scope.Close()
		a, err := e.build(scope, inputs)
		if err != nil || a.Size() > 1000 {
			return
		}
		shape := a.Shape()
		file, err := a.NPY(t.Context())
		if errors.As(err, new(*kiln.CompileError)) {
			t.Fatalf("%s: %v", text, err)
		}
		if err == nil && !slices.Equal(file.Shape, shape) {
			t.Errorf("%s has the shape %v, and then %v", text, shape, file.Shape)
		}
	})
}

// grow spells an expression from choices, so that the fuzzer reaches every function.
func grow(choices *[]byte, depth int) string {
	next := func(n int) (choice int) {
		if len(*choices) > 0 {
			choice, *choices = int((*choices)[0])%n, (*choices)[1:]
		}
		return choice
	}
	leaves := strings.Fields("x i b e n 0 1 -1 3 2.5 true nan 9223372036854775807 -9223372036854775808 x[1] x[:1]")
	if depth == 0 || depth < 3 && next(3) < 2 {
		return leaves[next(len(leaves))]
	}
	names := array.Names()
	name, args := names[next(len(names))], make([]string, 1+next(4))
	for i := range args {
		args[i] = grow(choices, depth-1)
	}
	return name + "(" + strings.Join(args, ",") + ")"
}

// FuzzSpace holds that the flags of a search are refused, or keep just the candidates that meet the condition.
func FuzzSpace(f *testing.F) {
	f.Add("N=1,2,0x4,f(a,b),2.5", "N != 2 && block != \"8x8\"", "(1<<10)/N")
	f.Add("N=1,2,3", "N < 3", "64*N,2")
	f.Fuzz(func(t *testing.T, vary, where, threads string) {
		s := &space{varyFlags: []string{vary, "block=8x8,4x4"}, launches: map[string]*string{"n": &threads, "block": new(string)}}
		if s.parse() != nil {
			return
		}
		all, err := (&tune.Job{Params: s.params}).Candidates()
		if err != nil {
			return
		}
		for _, c := range all {
			_, _ = s.shapeOf(c.Config)
			s.wheres = []string{where}
			kept, err := s.accepts(c.Config)
			if s.wheres = []string{fmt.Sprintf("!(%s)", where)}; err == nil {
				if dropped, err := s.accepts(c.Config); err == nil && dropped == kept {
					t.Errorf("%v meets both %s and its opposite, or neither", c.Config, where)
				}
			}
		}
	})
}
