package main

// The tests of ../fortran are here, since a folder with Fortran in it cannot be a Go package without cgo.

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/capi/internal/captest"
	"github.com/kiln/kiln/internal/testenv"
)

const module = "../fortran/kiln.f90"

func TestFortranModule(t *testing.T) {
	gfortran, cache := testenv.Tool(t, "gfortran"), "KILN_CACHE="+filepath.Join(t.TempDir(), "cache")
	for name, flags := range map[string]struct{ module, program string }{
		"checked": {"-fcheck=bounds,pointer,mem", "-fcheck=bounds,pointer,mem"},
		// As under CMake, the module is built without OpenMP.
		"optimised, with traps and threads": {"-O2", "-O1 -fopenmp -ffpe-trap=invalid,zero,overflow"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			object := filepath.Join(dir, "kiln.o")
			captest.Run(t, exec.Command(gfortran, "-std=f2018", "-Wall", "-Wextra", "-Werror", flags.module, "-J", dir, "-c", module, "-o", object))
			program := captest.Build(t, "gfortran", append(strings.Fields(flags.program), "-ffree-line-length-none", "-I", dir, "testdata/fortran/api.F90", object)...)
			finishes(t, captest.Command(t, []string{cache, "OMPI_COMM_WORLD_LOCAL_RANK=3", "OMP_WAIT_POLICY=passive"}, program))
			out, err := captest.Command(t, []string{"GFORTRAN_ERROR_BACKTRACE=0"}, program, "without stat").CombinedOutput()
			if err == nil || !strings.Contains(string(out), "kiln: the handle is not that of a device") {
				t.Errorf("a failure without stat gave %v, and printed\n%s", err, out)
			}
		})
	}
}

// The ranks do not divide the example's 50 planes evenly. The figure is that of the serial solution.
func TestFortranExampleUnderMPI(t *testing.T) {
	testenv.Tool(t, "gfortran")
	prefix, dir, cmake, mpirun := captest.Prefix(t), t.TempDir(), testenv.Tool(t, "cmake"), testenv.Tool(t, "mpirun")
	const example = "../../examples/heat"
	captest.Run(t, exec.Command(cmake, "-S", example, "-B", dir, "-DCMAKE_PREFIX_PATH="+prefix, "-DCMAKE_Fortran_FLAGS=-ffpe-trap=invalid,zero,overflow"))
	captest.Run(t, exec.Command(cmake, "--build", dir))
	// Without its plug-ins, hwloc does not start every OpenCL and display that it finds.
	cmd := captest.Command(t, []string{"KILN_LOG=debug", "HWLOC_PLUGINS_PATH=" + dir}, mpirun, "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo",
		"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1", "-n", "4", filepath.Join(dir, "heat"))
	cmd.Dir = example
	out := captest.Run(t, cmd)
	if !regexp.MustCompile(`4 ranks on \S+ the hottest point has 47\.947,`).MatchString(out) || strings.Count(out, "kiln: compiled") != 1 {
		t.Errorf("the ranks printed\n%s", out)
	}
}

// declarations maps each function and struct of some C to its parts, in the types that gfortran prints.
func declarations(source string) map[string]string {
	for _, rewrite := range [][2]string{
		{`(?s)/\*.*?\*/`, ""},
		{`\b(kiln_status|kiln_type|kiln_mode|unsigned|int32_t)\b`, "int"},
		{`\b(u?int64_t|size_t)\b`, "long"},
		{`(const void|const char \*|void \*?) ?\*`, "void *"}, // A c_ptr is printed alike, by value or not.
		{`const char \*kiln_message`, "void *kiln_message"},
		{`(\w+)\[3\]([,)] ?(const|long shared))`, "*$1$2"},
		{`\bc_device_info\b`, "kiln_device_info"},
		{`\(void\)`, "()"},
	} {
		source = regexp.MustCompile(rewrite[0]).ReplaceAllString(source, rewrite[1])
	}
	found := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^(\w+ \*?)(kiln_\w+) ?(\(.*\));`).FindAllStringSubmatch(source, -1) {
		found[m[2]+"()"] = m[1] + m[3]
	}
	for _, m := range regexp.MustCompile(`typedef struct[^{]*\{([^}]*)\} (\w+);`).FindAllStringSubmatch(source, -1) {
		for _, line := range regexp.MustCompile(`(\w+) ([^;]*);`).FindAllStringSubmatch(m[1], -1) {
			for field := range strings.SplitSeq(line[2], ", ") {
				found[m[2]] += line[1] + " " + field + "; "
			}
		}
	}
	return found
}

func TestFortranAgreesWithTheHeader(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	header, source := read("../kiln.h"), read(module)
	want := declarations(header)
	got := declarations(captest.Run(t, exec.Command(testenv.Tool(t, "gfortran"), "-fc-prototypes", "-fsyntax-only", "-J", t.TempDir(), module)))
	for _, m := range regexp.MustCompile(`\bKILN_(\w+) (?:= |\(|)(-?\d+)`).FindAllStringSubmatch(header, -1) {
		want[m[1]] = m[2]
	}
	for _, m := range regexp.MustCompile(`(?:::|,) (?:(?:KILN|FLAG|MODE)_(\w+)|(LOCAL_RANK)) = (-?\d+)`).FindAllStringSubmatch(source, -1) {
		got[m[1]+m[2]] = m[3]
	}
	if len(want) < 80 {
		t.Errorf("only these were found in the header: %v", want)
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
		if got[name] != want[name] {
			t.Errorf("%s is %q in Fortran, and %q in the header", name, got[name], want[name])
		}
	}
	// What gfortran does not print: a pointer to a pointer is a c_ptr that is not passed by value.
	for _, m := range regexp.MustCompile(`(kiln_\w+)\(.*(?:void|char) (\*+)(\w+)`).FindAllStringSubmatch(header, -1) {
		_, body, _ := strings.Cut(source, "name='"+m[1]+"'")
		body, _, _ = strings.Cut(body, "end function")
		if strings.Contains(body, "type(c_ptr), intent(out) :: "+m[3]) != (m[2] == "**") {
			t.Errorf("%s of %s is declared wrongly in\n%s", m[3], m[1], body)
		}
	}
}
