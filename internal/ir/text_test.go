package ir_test

import (
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/difftest"
	"github.com/kiln/kiln/internal/ir"
)

const everyForm = `kernel Scale 16 2 1
	var $0 i64
	memory @0 table 4 0000803f
	memory @1 shared 64
	at "a \"b\" ü.go" 7
	%0 = address ptr @0
	%1 = load f32 %0
	%2 = const f32 ~-0
	%3 = lt bool %1 %2
	%4 = param i64 #0
	set $0 %4
	check %3 %4 "index %d\n"
	at "other.go" 1
	%7 = loop #1
		if %3
			break %7
		else
			%10 = get i64 $0
			print %10 %1 "%v = \"%v\""
		end
	end
	%12 = block
	end
	return
end
`

func parse(t *testing.T, text string) *ir.Kernel {
	t.Helper()
	kernels, err := ir.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return kernels[len(kernels)-1]
}

func TestTextSurvivesARoundTrip(t *testing.T) {
	if got := parse(t, "kernel First 0 0 0\nend\n\n"+everyForm).String(); got != everyForm {
		t.Errorf("got\n%swant\n%s", got, everyForm)
	}
}

func TestConstantsKeepTheirBits(t *testing.T) {
	k := new(ir.Kernel)
	k.Symbol = "k"
	b := ir.NewBuilder(k)
	for typ := ir.Bool; typ < ir.Ptr; typ++ {
		for _, n := range append(difftest.Edges(typ), -1, 0x7ff0_0000_7f80_0001) {
			b.Const(typ, n)
		}
	}
	for i, in := range parse(t, k.String()).Body {
		if want := k.Body[i]; in.Type != want.Type || in.N != want.N {
			t.Errorf("%v %#x comes back as %v %#x", want.Type, want.N, in.Type, in.N)
		}
	}
}

func TestRefusals(t *testing.T) {
	const start = "kernel k 0 0 0;var $0 i64;%i = param i32;%f = param f64;%c = param bool;%p = param ptr;"
	for lines, want := range map[string]string{
		"jump":                                      "line 7: jump: unknown",
		"%x = i32 %i":                               "no operation",
		"%x = neg i32 %y":                           "%y: unknown",
		"%x = get i64 $1":                           "$1: unknown",
		"%x = const i32 #one":                       "invalid syntax",
		"memory @0 table 4 00":                      "bad declaration",
		"memory @0 global 4":                        "bad declaration",
		"loop":                                      "an end is missing",
		"%x = add i32 %i":                           "it has 1 operands",
		`check %c %i %i %i "three"`:                 "it has 4 operands",
		`print %p "%v"`:                             "operand 0 is ptr",
		"%x = add i32 %i %f":                        "operand 1 is f64",
		"%x = lt bool %i %f":                        "operand 1 is f64",
		"%x = shl i32 %i %i":                        "operand 1 is i32",
		"%x = rem f64 %f %f":                        "no such result",
		"%x = const u8 #256":                        "does not fit",
		"%x = bitcast f64 %i":                       "the sizes differ",
		"%x = thread u32 #3":                        "no such axis",
		"%x = get i64":                              "its variable is not the kernel's",
		"%x = get i32 $0":                           "its variable is i64",
		"set $0 %i":                                 "its variable is i64",
		"%x = address ptr":                          "its memory is not the kernel's",
		"%x = neg i32 %x":                           "operand 0 is not visible",
		"%b = block;end;break %b":                   "its target does not enclose it",
		"%b = if %c;break %b;end":                   "its target does not enclose it",
		"return;fence":                              "not the last of its list",
		"loop;else;fence;end":                       "it encloses instructions",
		"if %c;%x = not bool %c;end;if %x;end":      "operand 0 is not visible",
		"if %c;%x = not bool %c;else;if %x;end;end": "operand 0 is not visible",
	} {
		_, err := ir.Parse(strings.ReplaceAll(start+lines+";end", ";", "\n"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", lines, err, want)
		}
	}
}

func TestVerifyRefusesAnInstructionThatIsListedTwice(t *testing.T) {
	k := parse(t, "kernel k 0 0 0\nfence\nend")
	k.Body = append(k.Body, k.Body[0])
	if err := ir.Verify(k); err == nil || !strings.Contains(err.Error(), "its ID is not its own") {
		t.Errorf("got %v", err)
	}
}

func TestBuilderFoldsAndDropsWhatCannotRun(t *testing.T) {
	k := new(ir.Kernel)
	b := ir.NewBuilder(k)
	wraps := b.Op(ir.Lt, ir.Bool, b.Op(ir.Add, ir.I8, b.Const(ir.I8, 127), b.Const(ir.I8, 1)), b.Const(ir.I8, 0))
	b.Check(wraps, "never")
	b.If(wraps, func() { b.Op(ir.Return, ir.Void) }, func() { b.Print("never") })
	b.Print("never")
	ir.Walk(k.Body, func(in *ir.Instr) {
		if in.Op != ir.Const && in.Op != ir.Return {
			t.Errorf("there is a %v in\n%v", in.Op, k)
		}
	})
	if !ir.Leaves(k.Body) {
		t.Errorf("there is no return in\n%v", k)
	}
}
