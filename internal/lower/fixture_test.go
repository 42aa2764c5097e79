package lower_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

var (
	forInterp = lower.Config{}
	forGPU    = lower.Config{WarpSize: 32, Registers: true, Fuse: true}
)

// prologue is that of func(a, b []int32, n int), with i as the thread's index in its block.
const prologue = `kernel k 0 0 0
	var $0 i64
	var $1 i32
	memory @0 local 16
	memory @1 table 16 01000000020000000300000004000000
	at "k.go" 1
	%a = param ptr #0
	%a.len = length i64 #8
	%b = param ptr #16
	%b.len = length i64 #24
	%n = param i64 #32
	%local = address ptr @0
	%table = address ptr @1
	%thread = thread u32
	%i = convert i64 %thread
	%x = convert i32 %n
	%0 = const i64 #0
	%1 = const i64 #1
	%2 = const i64 #2
	%3 = const i64 #3
	%4 = const i64 #4
`

// Two shorthands add to the text form:
//
//	%p = &%a[%i]              the checked address of an element
//	for %j < %n ... next %j   a loop from 0, in variable $0
var shorthands = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{regexp.MustCompile(`(%\w+) = &(%\w+)\[(%\w+)\]`), `%index = convert u64 $3
		%bound = convert u64 $2.len
		%ok = lt bool %index %bound
		check %ok $3 $2.len "index %d of %d"
		$1 = offset ptr $2 $3 #4`},
	{regexp.MustCompile(`for (%\w+) < (%[\w.]+)`), `set $$0 %0
		%loop = loop
		$1 = get i64 $$0
		%done = le bool $2 $1
		if %done
		break %loop
		end`},
	{regexp.MustCompile(`next (%\w+)`), "%next = add i64 $1 %1\nset $$0 %next\nend"},
}

// parse reads instructions that follow the prologue. A semicolon ends a line too.
func parse(t testing.TB, text string) *ir.Kernel {
	t.Helper()
	for _, s := range shorthands {
		text = s.pattern.ReplaceAllString(text, s.text)
	}
	kernels, err := ir.Parse(prologue + strings.ReplaceAll(text, ";", "\n") + "\nend")
	if err != nil {
		t.Fatal(err)
	}
	slice := func() driver.Param {
		return driver.Param{Type: &driver.Type{Kind: driver.Slice, Size: 16, Align: 8, Elem: &driver.Type{Kind: driver.Int, Size: 4, Align: 4}}}
	}
	kernels[0].Params = []driver.Param{slice(), slice(), {Type: &driver.Type{Kind: driver.Int, Size: 8, Align: 8}}}
	return kernels[0]
}

// run returns the lowered kernel, and a copy from just before its checks became branches.
func run(t *testing.T, config lower.Config, text string) (lowered, checked *ir.Kernel) {
	t.Helper()
	config.Trace = func(pass string, k *ir.Kernel) {
		copies, err := ir.Parse(k.String())
		if err != nil {
			t.Fatalf("after %s: %v\n%v", pass, err, k)
		}
		if pass != "report" {
			checked = copies[0]
		}
	}
	lowered, err := lower.Run(t.Context(), parse(t, text), config)
	if err != nil {
		t.Fatal(err)
	}
	return lowered, checked
}

// counts maps an operation, such as "check" or "add i64", to how often it occurs.
type counts map[string]int

func (want counts) check(t *testing.T, k *ir.Kernel, body []*ir.Instr) {
	t.Helper()
	got := counts{}
	ir.Walk(body, func(in *ir.Instr) {
		got[in.Op.String()]++
		got[fmt.Sprint(in.Op, " ", in.Type)]++
	})
	for op, n := range want {
		if got[op] != n {
			t.Errorf("%s occurs %d times, want %d, in\n%v", op, got[op], n, k)
		}
	}
}

type countCase struct {
	name, text string
	want       counts
}

func testCounts(t *testing.T, config lower.Config, cases []countCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			_, k := run(t, config, c.text)
			c.want.check(t, k, k.Body)
		})
	}
}
