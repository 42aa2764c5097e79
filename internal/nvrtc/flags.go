package nvrtc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cxx"
)

// settings is a job's options, with its flags sorted out.
type settings struct {
	target      arch
	includeDirs []string
	preIncludes []string
	// defines are "NAME" or "NAME=VALUE", one to a name.
	defines  []string
	standard string
	// options go to NVRTC as they are.
	options []string
}

// flag is an option of nvcc.
type flag struct {
	// names lists its spellings, without dashes. Where one is a single letter, a value may follow directly.
	names string
	// valued says that it takes a value, after "=" or as the next word.
	valued bool
	apply  func(s *settings, value string) error
}

func ignore(*settings, string) error { return nil }

func refuse(reason string) func(*settings, string) error {
	return func(*settings, string) error { return errors.New(reason) }
}

// on is a switch that NVRTC has too, under the first of its names.
func on(names string) flag {
	return flag{names, false, func(s *settings, _ string) error {
		s.add("--" + strings.Fields(names)[0])
		return nil
	}}
}

// with is an option that NVRTC has too, and whose value must match a pattern.
func with(names, values string) flag {
	return flag{names, true, func(s *settings, value string) error {
		if ok, _ := regexp.MatchString("^(?:"+values+")$", value); !ok {
			return fmt.Errorf("its value %q does not match %s", value, values)
		}
		s.add("--" + strings.Fields(names)[0] + "=" + value)
		return nil
	}}
}

const (
	boolean   = `true|false`
	numbers   = `\d+(,\d+)*`
	noLinking = "programs are compiled whole, and Kiln links none: include the other files instead"
	// ptxasOption leaves out those that read or write files.
	ptxasOption = `-v|--verbose|-w|-Werror|-O[0-4]|--opt-level=[0-4]|(-dlcm|-dscm|-flcm|-fscm|--def-load-cache|--def-store-cache)=\w+|` +
		`--?warn-[a-z-]+|(--?maxrregcount|--register-usage-level|--?maxntid|--?minnctapersm)=\d+|--allow-expensive-optimizations=(true|false)`
)

var flags = []flag{
	on("use_fast_math"),
	on("device-debug G"),
	on("generate-line-info lineinfo"),
	on("disable-warnings w"),
	on("restrict"),
	on("extra-device-vectorization"),
	on("device-float128"),
	with("ftz", boolean),
	with("prec-div", boolean),
	with("prec-sqrt", boolean),
	with("fmad", boolean),
	with("device-stack-protector", boolean),
	with("dopt", "on"),
	with("maxrregcount", `\d+`),
	with("split-compile", `\d+`),
	with("jump-table-density jtd", `\d+`),
	with("Ofast-compile Ofc", "0|min|mid|max"),
	with("optimization-info opt-info", "inline"),
	with("diag-suppress", numbers),
	with("diag-warn", numbers),
	with("diag-error", numbers),
	{"ptxas-options Xptxas", true, (*settings).ptxas},
	{"define-macro D", true, (*settings).define},
	{"undefine-macro U", true, (*settings).undefine},
	{"std", true, (*settings).setStandard},
	{"include-path system-include isystem I", true, (*settings).includeDir},
	{"pre-include include", true, func(s *settings, name string) error {
		s.preIncludes = append(s.preIncludes, name)
		return nil
	}},
	{"gpu-architecture arch", true, (*settings).architecture},
	{"generate-code gencode gpu-code code", true, (*settings).adoptSuffix},

	// These are always on.
	{"device-as-default-execution-space default-device device-int128 device-w dw", false, ignore},
	{"expt-relaxed-constexpr expt-extended-lambda extended-lambda", false, ignore},
	// These are for the host's code, or for the steps of nvcc.
	{"O0 O1 O2 O3 debug g compile c cubin m64 shared Wall Wextra Wno-deprecated-gpu-targets", false, ignore},
	{"allow-unsupported-compiler forward-unknown-to-host-compiler", false, ignore},
	{"compiler-options Xcompiler linker-options Xlinker compiler-bindir ccbin cudart default-stream", true, ignore},
	{"optimize machine threads x library l library-path L", true, ignore},

	{"relocatable-device-code rdc", true, func(_ *settings, value string) error {
		if value != "false" {
			return errors.New(noLinking)
		}
		return nil
	}},
	{"device-c dc device-link dlink dlink-time-opt dlto extensible-whole-program ewp", false, refuse(noLinking)},
	{"Xcudafe", true, refuse("to silence a warning, use -diag-suppress with its number")},
	{"Werror", true, refuse("to make a warning an error, use -diag-error with its number")},
}

// findFlag splits a word into a flag and the value that it holds, if any.
func findFlag(word string) (f flag, value string, hasValue, ok bool) {
	if !strings.HasPrefix(word, "-") {
		return f, "", false, false
	}
	name, value, hasValue := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	for _, f := range flags {
		if slices.Contains(strings.Fields(f.names), name) && (f.valued || !hasValue) {
			return f, value, hasValue, true
		}
	}
	// As in -DN=1, -I/usr/include or -lm. No name of nvcc's that starts with l may pass for a library.
	if len(word) > 2 && strings.Contains("DUILl", word[1:2]) && !slices.Contains([]string{"-link", "-lib", "-lto", "-ltoir"}, word) {
		f, _, _, ok = findFlag(word[:2])
		return f, strings.TrimSpace(word[2:]), true, ok
	}
	return f, "", false, false
}

// settle checks a job's options and translates its flags. Later ones override earlier ones.
func settle(job *driver.Job) (*settings, error) {
	target, err := parseArch(job.Arch)
	if err != nil {
		return nil, err
	}
	s := &settings{target: target, includeDirs: slices.Clone(job.IncludeDirs)}
	if job.Standard != "" {
		err = s.setStandard(job.Standard)
	}
	for _, define := range job.Defines {
		err = errors.Join(err, s.define(define))
	}
	for _, instance := range job.Instances {
		if strings.TrimSpace(instance) == "" || !oneLine(instance) {
			err = errors.Join(err, fmt.Errorf("%q is not the name of a template instance, such as k<float,4>", instance))
		}
	}
	if job.Debug {
		s.add("--device-debug")
	}
	if job.LineInfo {
		s.add("--generate-line-info")
	}
	if job.FastMath {
		s.add("--use_fast_math")
	}
	return s, errors.Join(err, s.translate(job.Flags))
}

func (s *settings) translate(words []string) error {
	for i := 0; i < len(words); i++ {
		word := words[i]
		f, value, hasValue, ok := findFlag(word)
		switch {
		case !ok && strings.Contains(word, " "):
			return fmt.Errorf("unknown flag %q: each word must be a string of its own", word)
		case !ok:
			return fmt.Errorf("the flag %q is not supported", word)
		case f.valued && !hasValue:
			if i++; i == len(words) {
				return fmt.Errorf("the flag %s needs a value", word)
			}
			value = words[i]
		}
		if err := f.apply(s, value); err != nil {
			return fmt.Errorf("the flag %s is refused: %w", word, err)
		}
	}
	return nil
}

// add replaces an earlier setting of the same option, unless the option is a list.
func (s *settings) add(option string) {
	name, _, _ := strings.Cut(option, "=")
	isList := strings.HasPrefix(name, "--diag-") || name == "--ptxas-options"
	s.options = append(slices.DeleteFunc(s.options, func(old string) bool {
		return old == option || !isList && strings.HasPrefix(old, name+"=")
	}), option)
}

func (s *settings) has(option string) bool { return slices.Contains(s.options, option) }

func (s *settings) ptxas(list string) error {
	for option := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' || r == '"' }) {
		if ok, _ := regexp.MatchString("^(?:"+ptxasOption+")$", option); !ok {
			return fmt.Errorf("%q is not among the options that Kiln passes to ptxas", option)
		}
		s.add("--ptxas-options=" + option)
	}
	return nil
}

// oneLine reports whether text stays within the directive that NVRTC writes it into.
func oneLine(text string) bool {
	return !strings.HasSuffix(text, `\`) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
}

var macroName = regexp.MustCompile(`^[A-Za-z_]\w*(\([\w\s,.]*\))?$`)

func (s *settings) define(definition string) error {
	name, _, _ := strings.Cut(definition, "=")
	if !macroName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a macro", name)
	}
	if !oneLine(definition) {
		return fmt.Errorf("the text of the macro %s must be one line", name)
	}
	s.forget(nameOf(definition))
	s.defines = append(s.defines, definition)
	return nil
}

func (s *settings) undefine(name string) error {
	if !macroName.MatchString(name) || name != nameOf(name) {
		return fmt.Errorf("%q is not the name of a macro", name)
	}
	s.forget(name)
	s.options = append(s.options, "--undefine-macro="+name)
	return nil
}

func (s *settings) forget(name string) {
	s.defines = slices.DeleteFunc(s.defines, func(old string) bool { return nameOf(old) == name })
	s.options = slices.DeleteFunc(s.options, func(old string) bool { return old == "--undefine-macro="+name })
}

func nameOf(definition string) string { return definition[:strings.IndexAny(definition+"=", "(=")] }

// macros splits the defines into options and a header. NVRTC reads a
// header of its own before all others, which a macro such as T would break.
// So only the names that it may look for are options.
func (s *settings) macros() (options []string, header cxx.Header) {
	for _, definition := range s.defines {
		name, value, valued := strings.Cut(definition, "=")
		if !valued {
			value = "1"
		}
		if name == "NDEBUG" || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "CUDA") {
			options = append(options, "--define-macro="+definition)
		} else {
			header.Text += "#define " + name + " " + value + "\n"
		}
	}
	// It is named for its text, so that the options tell precompiled headers apart.
	header.Name = fmt.Sprintf("defines-%.8x", sha256.Sum256([]byte(header.Text)))
	return options, header
}

func (s *settings) setStandard(name string) error {
	s.standard = "c++" + strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "c++"), "gnu++")
	if known := []string{"c++11", "c++14", "c++17", "c++20"}; !slices.Contains(known, s.standard) {
		return fmt.Errorf("the standard %q is none of %s", name, strings.Join(known, ", "))
	}
	return nil
}

func (s *settings) includeDir(dir string) error {
	if !cxx.IsAbs(dir) {
		return fmt.Errorf("the folder %q must be absolute, or be given with -I", dir)
	}
	s.includeDirs = append(s.includeDirs, cxx.Join("", dir))
	return nil
}

// architecture takes the oldest GPU that the code is for. The code is still compiled for the target.
func (s *settings) architecture(name string) error {
	if name == "native" || name == "all" || name == "all-major" {
		return nil
	}
	asked, err := parseArch(name)
	if err != nil {
		return err
	}
	if asked.capability > s.target.capability || asked.suffix == "a" && asked.capability != s.target.capability {
		return fmt.Errorf("code for %v does not run on the target, %v", asked, s.target)
	}
	if asked.suffix != "" && asked.capability/10 == s.target.capability/10 {
		s.target.suffix = asked.suffix
	}
	return nil
}

// adoptSuffix takes a list of architectures, of which only the target's own matters.
func (s *settings) adoptSuffix(list string) error {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(`=,[]"\`, r) }) {
		if asked, err := parseArch(name); err == nil && asked.capability == s.target.capability && asked.suffix != "" {
			s.target.suffix = asked.suffix
		}
	}
	return nil
}
