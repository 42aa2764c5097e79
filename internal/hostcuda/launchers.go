package hostcuda

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/entry"
)

const (
	// variablePrefix, and then the compiler's symbol, names a variable in a library.
	variablePrefix = "kiln_variable_"
	staticsSymbol  = "kiln_statics"
	// launchersFile is where errors in the code of this file are placed.
	launchersFile = "<launchers>"

	bestBlock = 256

	// A kernel of up to smallKernel bytes is compiled more than once, and one of up to flatKernel has every call inlined.
	smallKernel = 8 << 10
	flatKernel  = 128 << 10
	maxLimits   = 3
)

// launchers returns the code that follows the source in the second pass, and exports some of its kernels.
// The source's macros are in force there, so every name is a reserved one.
func (b *build) launchers(s *survey, kernels []kernel) string {
	var text strings.Builder
	if len(s.variables) > 0 || s.statics {
		text.WriteString(b.instances())
	}
	fmt.Fprintf(&text, "#line 1 %q\n", launchersFile)
	if len(s.dynamic) > 0 {
		text.WriteString(dynamicShared(s.dynamic))
	}
	weak := ""
	if b.job.Format != "" {
		weak = "__attribute__((__weak__)) "
	}
	for i, k := range kernels {
		text.WriteString(k.launcher(i, weak))
	}
	if s.statics {
		fmt.Fprintf(&text, "extern \"C\" { %s__KILN_EXPORTED char %s = 0; }\n", weak, staticsSymbol)
	}
	for _, v := range s.variables {
		fmt.Fprintf(&text, "extern \"C\" %s__KILN_EXPORTED char %s%s[%d] __attribute__((__alias__(%[3]q)));\n", weak, variablePrefix, v.symbol, v.size)
	}
	return text.String()
}

// dynamicShared defines the extern __shared__ arrays, which all start at one address.
func dynamicShared(symbols []string) string {
	lines := `.pushsection .tbss.kiln_dynamic,\"awT\",@nobits\n.balign 128\n`
	for _, symbol := range append([]string{"__kiln_dynamic"}, symbols...) {
		lines += fmt.Sprintf(`.type %s,@tls_object\n%[1]s:\n`, symbol)
	}
	return fmt.Sprintf("extern __thread char __kiln_dynamic[];\n__asm__(\"%s.zero %d\\n.popsection\");\n", lines, entry.MaxShared+4096)
}

// address returns a C++ expression for a pointer to the kernel.
func (k *kernel) address() string {
	if !k.overloaded {
		return "&::" + k.path
	}
	types := make([]string, len(k.Params))
	for i, p := range k.Params {
		types[i] = p.Type.Name
	}
	return "static_cast<void (*)(" + strings.Join(types, ", ") + ")>(&::" + k.path + ")"
}

// limits lists the parameters that may bound a thread's index. Each costs a copy of the kernel.
func (k *kernel) limits() string {
	var numbers []string
	for i, p := range k.Params {
		isIndex := slices.Contains([]string{"int", "long", "long long"}, strings.TrimPrefix(p.Type.Name, "unsigned "))
		if isIndex && len(numbers) < maxLimits && k.size*(len(numbers)+1) <= smallKernel {
			numbers = append(numbers, strconv.Itoa(i))
		}
	}
	return strings.Join(numbers, ", ")
}

const launcherText = `static %[2]svoid __kiln_threads_%[1]d(__kiln::__task* __t, unsigned __place) {
  __kiln::__kernel<decltype(__kiln::__pointer_type(%[3]s)), %[3]s, %[4]t, __kiln::__limits<%[17]s>%[5]s>::%[6]s(__t, __place);
}
static __attribute__((__noinline__)) __kiln::__program __kiln_program_%[1]d() { return {__kiln_threads_%[1]d, __kiln::%[7]s, %[8]d, %[9]s, %[10]s}; }
static void __kiln_run_%[1]d(const kiln_launch* __l, unsigned long long __first, unsigned long long __end, char* __scratch) {
  __kiln::__allocate_shared();
  __kiln::__run(__kiln_program_%[1]d(), __l, __first, __end, __scratch);
}
extern "C" { %[11]s__KILN_EXPORTED kiln_kernel %[12]s = {__kiln_run_%[1]d, __kiln::__fixed_scratch, %[13]s, %[14]d, %[15]d, %[16]d, 0}; }
`

func (k *kernel) launcher(number int, weak string) string {
	offsets, _ := k.Layout()
	var at strings.Builder
	for _, offset := range offsets[:len(k.Params)] {
		fmt.Fprint(&at, ", ", offset)
	}
	flatten, loop, index, dynamic, each := "", "__in_turns", "nullptr", "nullptr", "__kiln::__fiber_scratch"
	switch k.mode {
	case straight:
		loop, each = "__in_loops", "0"
	case lockstep:
		index, each = "(unsigned*)&threadIdx", "__kiln::__lockstep_scratch"
	case fibers:
	}
	if k.size <= flatKernel {
		flatten = "__attribute__((__flatten__)) "
	}
	if k.dynamic {
		dynamic = "__kiln_dynamic"
	}
	most := min(cmp.Or(k.bound, entry.MaxThreads), entry.MaxThreads)
	return fmt.Sprintf(launcherText, number, flatten, k.address(), k.size <= smallKernel && k.shared == 0 && !k.dynamic, &at, loop,
		k.mode, offsets[len(k.Params)], index, dynamic, weak, entry.Prefix+k.Symbol, each, k.shared, most, min(most, bestBlock), k.limits())
}
