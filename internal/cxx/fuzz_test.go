package cxx

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
)

// directives lists those of a text, each from its name on.
func directives(text string) (list []lexer) {
	l := lexer{text: text}
	for t, lineStart := l.next(), true; t.kind != endOfText; t = l.next() {
		if lineStart && t.text == "#" {
			list = append(list, l)
		}
		lineStart = t.kind == endOfLine
	}
	return list
}

// FuzzGather holds that a compiler is left no include that leads anywhere but to a header that it is given.
func FuzzGather(f *testing.F) {
	f.Add("k.cu", "#include \"a.h\"\n#include <cuda_fp16.h>\n#include <vector>\n__global__ void k() { asm volatile(\"\"); }", "#pragma once\n#include_next <a.h>\n", uint8(0))
	f.Add("a\"\n??/k.cu", "#define H \"a.h\"\n#if __has_include(H) || __has_include(<../b.h>)\n%:include H\n#endif", "#inc\\\nlude \"../a.h\"\nR\"x(\n)x\"", uint8(1))
	f.Add("/src/k.cu", "#include \"/abs/a.h\" // c\\\n\n#include <kiln/math.cuh>\n__shared__ alignas(8) int x;", "extern \"C\" { __global__ void k() {} }", uint8(2))
	f.Fuzz(func(t *testing.T, name, text, header string, mode uint8) {
		if strings.ContainsAny(text+header, "\r\x00") { // Files are cleaned of these.
			return
		}
		u, err := Gather(t.Context(), Input{
			Name: name, Text: text, IncludeDirs: []string{"inc", "/inc"}, OnDisk: mode&1 != 0, Host: mode&2 != 0,
			Vendor: func(name string) bool { return name == "cuda_fp16.h" },
			Files: readFunc(func(path string) (string, error) {
				if strings.HasSuffix(path, "a.h") && len(path) < 24 {
					return header, nil
				}
				return "", fs.ErrNotExist
			}),
		})
		if errors.As(err, new(*driver.CompileError)) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		added := 0
		if u.input.OnDisk {
			added = 1
		}
		if strings.Count(u.Text, "\n") != strings.Count(text, "\n")+added {
			t.Errorf("lines have moved in %q", u.Text)
		}
		if head := u.Text[:u.Preamble.Size]; added == 0 && head != "" && !strings.HasSuffix(head, "\n") {
			t.Errorf("the preamble %q ends inside a line", head)
		}
		checkIncludes(t, u)
	})
}

func checkIncludes(t *testing.T, u *Unit) {
	given := map[string]bool{"cuda_fp16.h": true}
	for _, h := range u.Headers(false) {
		if given[h.Name] {
			t.Errorf("%q is given twice", h.Name)
		}
		given[h.Name] = true
	}
	for _, h := range append(u.headers, Header{u.Name, u.Text}) {
		if strings.HasPrefix(h.Name, sitePrefix) {
			continue
		}
		if strings.ContainsAny(h.Name, "\"\\\n") || strings.Contains(h.Name, "??") || u.input.OnDisk && h.Name != u.Name && !filepath.IsLocal(h.Name) {
			t.Errorf("a file is named %q", h.Name)
		}
		for _, l := range directives(h.Text) {
			if word := l.next().text; word != "include" && word != "include_next" {
				continue
			}
			if spelt, ok := l.headerName(); ok && !given[spelt.text[1:len(spelt.text)-1]] && !strings.HasPrefix(spelt.text[1:], missingPrefix) {
				t.Errorf("%s is left for the compiler to find in %q", spelt.text, h.Text)
			}
		}
	}
}

type anyTarget struct{}

func (anyTarget) Architecture(string) error { return nil }
func (anyTarget) Code(string)               {}

var plainOption = regexp.MustCompile(`^--[\w-]+(=[\w,=-]+)?$`)

// FuzzSettle takes one flag, define or instance from each line.
func FuzzSettle(f *testing.F) {
	f.Add("-DA=1\n-U\nB\n-Xptxas\n-v,-O2\n--maxrregcount=32\n-std=c++20\n-I/inc\n-arch=sm_90\n-include\na.h\n-lm\n-diag-suppress=1,2", "F(x, ...)=x /* y */", "ns::k<float,(1>2)>")
	f.Fuzz(func(t *testing.T, flags, define, instance string) {
		lines := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) }
		s, err := Settle(&driver.Job{Flags: lines(flags), Defines: lines(define), Instances: lines(instance)}, anyTarget{})
		if err != nil {
			return
		}
		// No option names a file, and each means the same when it is given again.
		if i := slices.IndexFunc(s.Options, func(option string) bool { return !plainOption.MatchString(option) }); i >= 0 {
			t.Errorf("the compiler gets %q", s.Options[i])
		}
		if again, err := Settle(&driver.Job{Flags: s.Options}, anyTarget{}); err != nil || !slices.Equal(again.Options, s.Options) {
			t.Errorf("%q settle to %q: %v", s.Options, again.Options, err)
		}
		early, text := s.Macros()
		for _, each := range lines(instance) {
			text += "auto* p = " + AddressOf(each) + ";\n"
		}
		if got := directives(text + "#end"); len(got) != len(s.Defines)-len(early)+1 {
			t.Errorf("there are %d directives in %q", len(got)-1, text)
		}
	})
}
