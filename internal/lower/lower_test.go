package lower_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

func TestChecksGoOnlyWhereTheyMustPass(t *testing.T) {
	testCounts(t, forInterp, []countCase{
		{"unguarded", "%p = &%a[%i]", counts{"check": 1}},
		{"repeated", "%p = &%a[%n]; %q = &%a[%n]", counts{"check": 1}},
		{"of two slices", "%p = &%a[%n]; %q = &%b[%n]", counts{"check": 2}},
		{"below a checked constant", "%p = &%a[%3]; %q = &%a[%1]", counts{"check": 1}},
		{"above a checked constant", "%p = &%a[%1]; %q = &%a[%2]", counts{"check": 2}},
		{"guarded", "%c = lt bool %i %a.len; if %c; %p = &%a[%i]; end", counts{"check": 0}},
		{"guarded by a return", "%c = le bool %a.len %i; if %c; return; end; %p = &%a[%i]", counts{"check": 0}},
		{"guarded, but maybe negative", "%c = lt bool %n %a.len; if %c; %p = &%a[%n]; end", counts{"check": 1}},
		{"after the guard", "%c = lt bool %i %a.len; if %c; fence; end; %p = &%a[%i]", counts{"check": 1}},
		{"in a loop over the slice", "for %j < %a.len; %p = &%a[%j]; store %p %x; next %j", counts{"check": 0, "loop": 1}},
		{"of a sum that may wrap", `%m = add i64 %n %1; %c = lt bool %n %m; check %c "wrapped"`, counts{"check": 1}},
		{"of a sum that cannot", `%m = add i64 %i %1; %c = lt bool %i %m; check %c "wrapped"`, counts{"check": 0}},
	})
}

func TestSimplify(t *testing.T) {
	testCounts(t, forInterp, []countCase{
		{"a repeated load", "%u = load i32 %a; %v = load i32 %a; %s = mul i32 %u %v; store %b %s", counts{"load": 1}},
		{"a load after a store that may alias", "%u = load i32 %a; store %b %x; %v = load i32 %a; %s = mul i32 %u %v; store %b %s", counts{"load": 2}},
		{"a table", "%p = offset ptr %table %2 #4; %v = load i32 %p; store %a %v", counts{"load": 0}},
		{"a cheap branch", "%c = lt bool %n %i; set $0 %n; if %c; set $0 %i; end; %v = get i64 $0; store %a %v", counts{"if": 0, "select": 1, "get": 0}},
		{"a short loop", "for %j < %4; %p = offset ptr %a %j #4; store %p %x; next %j", counts{"loop": 0, "store": 4}},
		{"a natural quotient", "%v = div i64 %i %4; store %a %v", counts{"div": 0, "shr": 1}},
		{"a signed quotient", "%v = div i64 %n %4; store %a %v", counts{"div": 1}},
	})
}

func TestLoopsAreVersioned(t *testing.T) {
	for index, versioned := range map[string]bool{
		"add i64 %j %1": true, "mul i64 %j %i": true, "sub i64 %n %j": true, "xor i64 %j %i": false, "rem i64 %j %3": false,
	} {
		_, k := run(t, forInterp, "for %j < %n; %at = "+index+"; %p = &%a[%at]; store %p %x; next %j")
		if choice := k.Body[len(k.Body)-1]; versioned {
			counts{"loop": 1, "check": 0, "store": 1}.check(t, k, choice.Body)
			counts{"loop": 1, "check": 1, "store": 1}.check(t, k, choice.Else)
		} else {
			counts{"loop": 1, "check": 1}.check(t, k, k.Body)
		}
	}
	// Threads that took different copies would wait at different barriers.
	testCounts(t, forInterp, []countCase{{"with a barrier", "for %j < %n; %p = &%a[%j]; barrier; next %j", counts{"loop": 1, "check": 1}}})
}

func TestInvariantsLeaveLoops(t *testing.T) {
	_, k := run(t, forInterp, "for %j < %n; %u = mul i64 %n %i; %v = div i64 %n %i; store %a %u; store %b %v; next %j")
	counts{"mul": 0, "div": 1}.check(t, k, k.Body[len(k.Body)-1].Body)
}

func TestArraysArePromoted(t *testing.T) {
	const fill = "for %j < %4; %p = offset ptr %local %j #4; %v = convert i32 %j; store %p %v; next %j;"
	testCounts(t, forInterp, []countCase{
		{"at constant offsets", "store %local %x #4; %v = load i32 %local #4; store %a %v", counts{"address": 0, "load": 0, "store": 1}},
		{"once a loop is unrolled", fill + "%w = load i32 %local #8; store %a %w", counts{"address": 0, "load": 0, "store": 1}},
		{"read as another type", "store %local %x; %v = load f32 %local; store %a %v", counts{"address": 0, "bitcast": 1}},
		{"cleared by a wider store", "store %local %0; %v = load i32 %local #4; store %a %v", counts{"address": 0}},
		{"not at a varying offset", fill + "%m = and i64 %n %3; %q = offset ptr %local %m #4; %w = load i32 %q; store %a %w", counts{"address": 1, "load": 1}},
		{"not if scalars overlap", "store %local %n; %v = load i32 %local #4; store %a %v", counts{"address": 1, "load": 1}},
		{"not if cleared in part", "store %local %n; %z = const u8 #0; store %local %z #3; %v = load i64 %local; store %a %v", counts{"address": 1}},
	})
}

func TestIndicesAreNarrowed(t *testing.T) {
	const sum = "%m = add i64 %n %i; store %a %m"
	testCounts(t, forGPU, []countCase{
		{"where they fit", "%m = mul i64 %i %i; store %a %m", counts{"mul u32": 1, "mul i64": 0}},
		{"not where they may not", sum, counts{"add i64": 1}},
		{"under a guard", "%u = convert u64 %n; %k = const u64 #1000; %c = lt bool %u %k; if %c;" + sum + "; end", counts{"add u32": 1, "add i64": 0}},
		{"not where a sum may not", "%u = convert u64 %n; %k = const u64 #0x100000000; %c = lt bool %u %k; if %c;" + sum + "; end", counts{"add i64": 1}},
		{"as a counter", "for %j < %i; store %a %j; barrier; next %j", counts{"get u32": 1, "get i64": 0}},
	})
}

func TestProductsAreFused(t *testing.T) {
	const product = "%f = convert f32 %n; %m = mul f32 %f %f;"
	testCounts(t, forGPU, []countCase{
		{"in a sum", product + "%s = add f32 %m %f; store %a %s", counts{"fma": 1, "mul": 0}},
		{"in a difference", product + "%s = sub f32 %f %m; store %a %s", counts{"fma": 1, "neg": 1}},
		{"not once rounded", product + "%r = rounded f32 %m; %s = add f32 %r %f; store %a %s", counts{"fma": 0}},
		{"not once rounded, and negated twice", product + "%w = convert f64 %m; %u = neg f64 %w; %r = convert f32 %u; %v = neg f32 %r; %s = add f32 %v %f; store %a %s", counts{"fma": 0}},
		{"not after a round trip through float64", product + "%w = convert f64 %m; %r = convert f32 %w; %s = add f32 %r %f; store %a %s", counts{"fma": 0}},
	})
	testCounts(t, lower.Config{Registers: true}, []countCase{{"not unasked", product + "%s = add f32 %m %f; store %a %s", counts{"fma": 0}}})
}

func TestChecksOfARunShareABranch(t *testing.T) {
	_, k := run(t, forGPU, "%p = &%a[%n]; store %p %x; %q = &%b[%n]; store %q %x")
	counts{"if": 1}.check(t, k, k.Body)
	// A thread that fails the second check still does the first store.
	rare := slices.IndexFunc(k.Body, func(in *ir.Instr) bool { return in.Op == ir.If })
	counts{"check": 2, "store": 1}.check(t, k, k.Body[rare].Body)
	counts{"check": 0, "store": 2}.check(t, k, k.Body[rare+1:])
}

func TestWideAccesses(t *testing.T) {
	const aligned = "%p = aligned ptr %a #16; %f = convert f32 %n;"
	for _, c := range []struct {
		name, text string
		// want has the size of the group of each access, in order.
		want []int
	}{
		{"four loads", "%u = load i32 %p #4; %v = load i32 %p; %w = load i32 %p #12; %y = load i32 %p #8", []int{4, 4, 4, 4}},
		{"from the middle", "store %p %x #4; store %p %x #8; store %p %x #12", []int{0, 2, 2}},
		{"at most 16 bytes", "store %p %n; store %p %n #8; store %p %n #16; store %p %n #24", []int{2, 2, 2, 2}},
		{"at an even index", "%m = mul i64 %n %2; %q = offset ptr %p %m #4; store %q %x; store %q %x #4; store %q %x #8; store %q %x #12", []int{2, 2, 2, 2}},
		{"not at any index", "%q = offset ptr %p %n #4; store %q %x; store %q %x #4", []int{0, 0}},
		{"not in any view", "store %b %x; store %b %x #4", []int{0, 0}},
		{"not around a store", "%u = load i32 %p; store %b %x; %v = load i32 %p #4", []int{0, 0, 0}},
		{"not around a load", "store %p %x; %v = load i32 %b; store %p %x #4", []int{0, 0, 0}},
		{"not around a store that may alias", "store %p %x; store %b %x; store %p %x #4", []int{0, 0, 0}},
		{"not around a store of another type", "store %p %x; store %p %f; store %p %x #4", []int{0, 0, 0}},
	} {
		k := parse(t, aligned+c.text)
		var got []int
		for _, in := range k.Body {
			if in.Op == ir.Load || in.Op == ir.Store {
				got = append(got, len(lower.FindVectors(k)[in]))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the groups have %v members, want %v", c.name, got, c.want)
		}
	}
}

func TestAlignedBuffersGetABodyOfTheirOwn(t *testing.T) {
	k, _ := run(t, forGPU, "store %a %x; store %a %x #4; store %a %x #8; store %a %x #12")
	counts{"if": 1, "aligned": 1, "store": 8}.check(t, k, k.Body)
	if wide := len(lower.FindVectors(k)); wide != 4 {
		t.Errorf("%d stores are wide, want 4, in\n%v", wide, k)
	}
}

func TestBuffersThatAreNeverWrittenAreConst(t *testing.T) {
	for text, want := range map[string][2]bool{
		"%v = load i32 %a; store %b %v":                             {true, false},
		"%v = atomicload i32 %a":                                    {true, true},
		"%v = atomicadd i32 %a %x":                                  {false, true},
		"%c = lt bool %n %0; %p = select ptr %c %a %b; store %p %x": {false, false},
		"%m = and i64 %n %1; %p = offset ptr %local %m #8; store %p %b; %q = load ptr %local; store %q %x": {true, false},
	} {
		for _, config := range []lower.Config{forGPU, {Plain: true}} {
			k, _ := run(t, config, text)
			if got := [2]bool{k.Params[0].Type.Elem.Const, k.Params[1].Type.Elem.Const}; got != want {
				t.Errorf("%s: Const is %v, want %v", text, got, want)
			}
		}
	}
}

func TestRefusedAccesses(t *testing.T) {
	for text, want := range map[string]string{
		"%p = select ptr %c %a %table; store %p %x":              "may write to a package-level variable",
		"%p = select ptr %c %a %local; %v = atomicadd i32 %p %x": "may work on a local variable",
	} {
		_, err := lower.Run(t.Context(), parse(t, `%c = lt bool %n %0; at "k.go" 9;`+text), forGPU)
		if refused, ok := errors.AsType[*driver.CompileError](err); !ok || refused.Line != 9 || !strings.Contains(refused.Message, want) {
			t.Errorf("%s: got %v, want %q at line 9", text, err, want)
		}
	}
}

func TestChecksAndPrintsBecomeSites(t *testing.T) {
	k, _ := run(t, forGPU, `at "k.go" 5; %p = &%a[%n]; at "k.go" 6; print %x "x is %d"`)
	counts{"check": 0, "print": 0}.check(t, k, k.Body)
	if len(k.Sites) != 2 {
		t.Fatalf("the sites are %v", k.Sites)
	}
	if s := k.Sites[0]; s.Line != 5 || s.Print || s.Format != "index %d of %d" || !slices.Equal(s.Values, []string{"int64", "int64"}) {
		t.Errorf("the check's site is %+v", s)
	}
	if s := k.Sites[1]; s.Line != 6 || !s.Print || !slices.Equal(s.Values, []string{"int32"}) {
		t.Errorf("the print's site is %+v", s)
	}
}

func TestOnlyLoopsThatMayWaitLookAtTheFault(t *testing.T) {
	// One atomicload is that of the failing thread.
	for loop, want := range map[string]int{
		"%loop = loop; %v = atomicadd i32 %p %x; %c = eq bool %v %x; if %c; break %loop; end; end": 2,
		"for %j < %n; %v = atomicadd i32 %p %x; next %j":                                           1,
	} {
		k, _ := run(t, forInterp, "%p = &%a[%n];"+loop)
		counts{"atomicload": want}.check(t, k, k.Body)
	}
}

func TestPlainKeepsTheCode(t *testing.T) {
	k, _ := run(t, lower.Config{Plain: true}, "for %j < %4; store %local %x; next %j")
	counts{"loop": 1, "store": 1}.check(t, k, k.Body)
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lower.Run(ctx, parse(t, "fence"), forGPU); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
