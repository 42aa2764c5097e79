package hostcuda

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cxx"
	"github.com/kiln/kiln/internal/objfile"
)

// kernelAlign is the alignment that kiln/core.h gives to kernels in the survey, and to no other function.
const kernelAlign = 512

// mode is how a kernel's threads take turns. The names are those of kiln/core_calls.h.
type mode string

const (
	straight mode = "__straight"
	fibers   mode = "__fibers"
	lockstep mode = "__lockstep"
)

// kernel is what the second pass must know of one.
type kernel struct {
	*driver.Kernel
	// path names it in C++. If that is not enough, its parameters' types are needed too.
	path       string
	overloaded bool
	mode       mode
	// shared is the size of its static shared memory, and bound its __launch_bounds__ or 0.
	shared, bound int
	dynamic       bool
	// stateful says that it may reach a variable.
	stateful bool
	// size is that of its code, if every call were inlined and nothing optimised.
	size int
}

// variable is a driver.Variable under the compiler's symbol.
type variable struct {
	symbol   string
	size     int
	readOnly bool
}

// survey is what a source holds.
type survey struct {
	image     *driver.Image
	kernels   []kernel
	variables []variable
	// dynamic has the symbols of the extern __shared__ arrays.
	dynamic []string
	// statics says that some function has a static variable. Clang cannot export those, so one byte stands
	// for them all among the variables, and gives each user of the program a library of its own.
	statics bool
}

func (s *survey) has(m mode) bool {
	return slices.ContainsFunc(s.kernels, func(k kernel) bool { return k.mode == m })
}

const instancePrefix = "__kiln_instance_"

// instances returns the lines that make Job.Instances.
func (b *build) instances() string {
	var text strings.Builder
	for i, instance := range b.job.Instances {
		fmt.Fprintf(&text, "#line 1 %q\n__attribute__((__used__)) auto* %s%d = %s;\n", instancesFile, instancePrefix, i, cxx.AddressOf(instance))
	}
	return text.String()
}

// surveyObject compiles the survey, again and again while errors tell of headers to add.
func (b *build) surveyObject(ctx context.Context) (code []byte, log string, err error) {
	flags := []string{"-D__KILN_SURVEY__", "-O0", "-gdwarf-4", "-ffunction-sections", "-fdata-sections", "-femit-class-debug-always"}
	if b.tool.Clang() {
		flags[len(flags)-1] = "-fstandalone-debug"
	}
	if b.unit.Outline.Words["volatile"] || b.unit.Outline.Words["__volatile__"] {
		flags = append(flags, b.watchVolatile()...)
	}
	for {
		code, log, err = b.compile(ctx, b.source(b.instances()), flags...)
		if !errors.As(err, new(*driver.CompileError)) {
			return code, log, err
		}
		again, failed := b.unit.Supply(cxx.MissingHeader(log))
		if failed != nil {
			return nil, "", failed
		}
		if !again && !b.unit.ImplyAll(log) {
			return nil, "", err
		}
	}
}

func (b *build) survey(ctx context.Context) (*survey, error) {
	code, log, err := b.surveyObject(ctx)
	if err != nil {
		return nil, err
	}
	object, err := objfile.ReadHost(code)
	if err != nil {
		return nil, fmt.Errorf("reading the output of %s: %w", b.tool.Description, err)
	}
	slices.SortFunc(object.Symbols, func(a, b *objfile.HostSymbol) int { return strings.Compare(a.Symbol, b.Symbol) })
	bounds, err := b.bounds(ctx, object)
	if err != nil {
		return nil, err
	}
	s := &survey{image: &driver.Image{Format: cmp.Or(b.job.Format, driver.Shared), Log: strings.TrimSpace(b.restore(log))}}
	aliases, paths := b.aliases(object), map[string]int{}
	graph := newGraph(object, func(s *objfile.HostSymbol) bool { return b.isVariable(s, len(aliases[s]) > 0) })
	for _, symbol := range object.Symbols {
		switch {
		case symbol.Function && symbol.Align == kernelAlign:
			described, path, err := object.Kernel(symbol)
			if err != nil {
				return nil, err
			}
			// A site gets the kernel its report argument.
			described.Aliases, described.Sites = aliases[symbol], []driver.Site{{File: b.job.Name, Format: "the kernel failed"}}
			k := graph.measure(symbol)
			k.path, k.bound = path, bounds[symbol.Symbol]
			paths[path]++
			s.image.Kernels, s.kernels = append(s.image.Kernels, described), append(s.kernels, k)
		case isDynamicShared(symbol):
			s.dynamic = append(s.dynamic, symbol.Symbol)
		case !graph.isVariable(symbol):
		case strings.HasPrefix(symbol.Symbol, "_ZZ"):
			s.statics = s.statics || symbol.Writes
		default:
			s.image.Variables = append(s.image.Variables, driver.Variable{
				Symbol: variablePrefix + symbol.Symbol, Name: symbol.Name, Aliases: aliases[symbol], Constant: symbol.Retained,
			})
			s.variables = append(s.variables, variable{symbol.Symbol, symbol.Size, !symbol.Writes})
		}
	}
	if s.statics {
		s.image.Variables = append(s.image.Variables, driver.Variable{Symbol: staticsSymbol, Name: "(static variables of functions)"})
	}
	for i := range s.kernels {
		k := &s.kernels[i]
		k.Kernel, k.overloaded = &s.image.Kernels[i], paths[k.path] > 1
	}
	if len(s.kernels) == 0 && b.unit.Outline.Main {
		return nil, &driver.CompileError{File: b.job.Name, Message: "no kernel", Hint: cxx.HostCodeHint}
	}
	return s, nil
}

func (b *build) aliases(object *objfile.HostObject) map[*objfile.HostSymbol][]string {
	aliases := map[*objfile.HostSymbol][]string{}
	for i, instance := range b.job.Instances {
		for _, symbol := range object.Symbols {
			if symbol.Name == instancePrefix+strconv.Itoa(i) && len(symbol.Uses) > 0 {
				aliases[symbol.Uses[0]] = append(aliases[symbol.Uses[0]], instance)
			}
		}
	}
	return aliases
}

// isVariable leaves out the constants that have no memory space, since a program with variables is loaded anew for each of its users.
func (b *build) isVariable(s *objfile.HostSymbol, asked bool) bool {
	if !s.Defined || s.Function || s.ThreadLocal || s.Size == 0 || s.MadeByCompiler() || strings.HasPrefix(s.Name, "__kiln") {
		return false
	}
	return s.Writes || s.Retained || asked || b.unit.Outline.Placed[s.Name[strings.LastIndexByte(s.Name, ':')+1:]]
}

var (
	annotation = regexp.MustCompile(`@"?([\w.$]+)"?[^@\n]*@\.str[^@\n]*@\.str[^@\n]*@(\.args[.\d]*)`)
	argument   = regexp.MustCompile(`(?m)^@(\.args[.\d]*) = .* i32 (\d+) }`)
)

// bounds returns the first argument of each kernel's __launch_bounds__, by symbol. An attribute must carry
// it, since it may depend on a template's arguments. GCC's puts as many instructions before the function.
// Clang's is in its intermediate code alone.
func (b *build) bounds(ctx context.Context, object *objfile.HostObject) (map[string]int, error) {
	bounds := map[string]int{}
	if !b.unit.Outline.Words["__launch_bounds__"] {
		return bounds, nil
	}
	if !b.tool.Clang() {
		instruction := map[elf.Machine]int{elf.EM_X86_64: 1, elf.EM_AARCH64: 4}[object.Machine]
		for _, s := range object.Symbols {
			bounds[s.Symbol] = s.Offset / instruction
		}
		return bounds, nil
	}
	code, _, err := b.compile(ctx, b.source(b.instances()), "-D__KILN_SURVEY__", "-O0", "-S", "-emit-llvm", "-w")
	values := map[string]int{}
	for _, m := range argument.FindAllSubmatch(code, -1) {
		values[string(m[1])], _ = strconv.Atoi(string(m[2]))
	}
	for _, m := range annotation.FindAllSubmatch(code, -1) {
		bounds[string(m[1])] = values[string(m[2])]
	}
	return bounds, err
}
