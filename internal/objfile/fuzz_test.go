package objfile_test

import (
	"bytes"
	"debug/elf"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/objfile"
	"github.com/kiln/kiln/internal/testenv"
)

const typedSource = `struct B { short s; }; union U { int i; char c[3]; };
struct S : B { S* next; float v[2][3]; enum E { A, Z } e; U u; unsigned bits : 3; };
__constant__ int c; __global__ void k(S s, const B* b, int (*f)(const int&)) { s.next->v[0][0] = c + b->s; }`

// fuzzSections puts other bytes in the place of a section's, so that the file stays whole around them.
func fuzzSections(f *testing.F, code []byte, names []string, check func(*testing.T, []byte)) {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		f.Fatal(err)
	}
	for i, name := range names {
		s := file.Section(name)
		if s == nil {
			f.Fatalf("the seed has no %s", name)
		}
		f.Add(uint8(i), code[s.Offset:][:s.FileSize])
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		s, changed := file.Section(names[int(which)%len(names)]), slices.Clone(code)
		copy(changed[s.Offset:][:s.FileSize], content)
		check(t, changed)
	})
}

func FuzzDWARF(f *testing.F) {
	fuzzSections(f, nvcc(f, []byte(typedSource), "-cubin -G -arch=sm_90"), []string{".debug_info", ".debug_abbrev"}, func(t *testing.T, code []byte) {
		describe(t, code)
		// Debug information adds names and layouts, but moves no argument.
		image, err := objfile.Read(code)
		if err != nil {
			return
		}
		if offsets, _ := image.Kernels[0].Layout(); !slices.Equal(offsets[:3], []int{0, 56, 64}) {
			t.Errorf("the arguments are at %v", offsets)
		}
		_, _ = objfile.DebugParams(code)
	})
}

func FuzzCodeObject(f *testing.F) {
	testenv.Dir(f, "ROCM_PATH")
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		f.Fatal(err)
	}
	defer compiler.Close()
	code, err := testenv.Recall(f.Context(), func() ([]byte, error) {
		program, err := compiler.Compile(f.Context(), "hip:gfx90a", kiln.Text("k.cu", typedSource), kiln.Debug())
		if err != nil {
			return nil, err
		}
		return program.Code(), nil
	}, "hip:gfx90a", typedSource)
	if err != nil {
		f.Fatal(err)
	}
	fuzzSections(f, code, []string{".note", ".symtab", ".strtab", ".debug_info", ".debug_abbrev"}, describe)
}
