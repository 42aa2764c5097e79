package librarytest

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln/internal/entry"
	"github.com/kiln/kiln/internal/testenv"
)

// nativeMain answers records of a function's number and its arguments.
const nativeMain = `
extern "C" long get(int, void*, unsigned long) __asm__("read"), put(int, void*, unsigned long) __asm__("write");
static word in[4096][4], out[4096];
int main() {
  for (long size = 0, n; (n = get(0, (char*)in + size, sizeof in - size)) > 0;) {
    if ((size += n) % sizeof *in) continue;
    word cell;
    for (int i = 0; i < size / sizeof *in; i++) out[i] = call(in[i][0], in[i] + 1, &cell);
    put(1, out, size / 4), size = 0;
  }
}`

// checkNatively runs a group as a program of its own, with no device.
func checkNatively(t *testing.T, g *group, emulator, compiler []string) {
	program := filepath.Join(t.TempDir(), "program")
	compile := exec.CommandContext(t.Context(), compiler[0], slices.Concat(compiler[1:], []string{"-w", "-xc++", "-", "-o", program})...)
	compile.Stdin = strings.NewReader(g.source() + nativeMain)
	if log, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	var in []byte
	for i, f := range g.functions {
		for _, r := range f.sample().rows {
			for _, w := range [...]uint64{uint64(i), r[0], r[1], r[2]} {
				in = binary.LittleEndian.AppendUint64(in, w)
			}
		}
	}
	words := append(emulator, program)
	run := exec.CommandContext(t.Context(), words[0], words[1:]...)
	run.Stdin = bytes.NewReader(in)
	out, err := run.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range g.functions {
		s := f.sample()
		got := make([]uint64, len(s.rows))
		n, err := binary.Decode(out, binary.LittleEndian, got)
		if err != nil {
			t.Fatal(err)
		}
		out = out[n:]
		if text := f.differences(s.rows, got, s.want, 1); text != "" {
			t.Error(text)
		}
	}
}

func toolkitHeaders(t *testing.T) string {
	home := testenv.Dir(t, "CUDA_HOME")
	found, _ := filepath.Glob(filepath.Join(home, "targets", "*", "include"))
	return append(found, filepath.Join(home, "include"))[0]
}

// ownHeaders returns a compiler's flags for Kiln's headers. It skips a test that is run away from the repository.
func ownHeaders(t *testing.T) []string {
	if _, err := os.Stat("../include/kiln/cuda.h"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"kiln/entry.h": {Data: []byte(entry.Header)}}); err != nil {
		t.Fatal(err)
	}
	return []string{"-nostdinc", "-I../include", "-I" + dir, "-include", "kiln/cuda.h"}
}

// TestToolkitAgrees shows that the references for narrow floats are what the toolkit computes on a host.
func TestToolkitAgrees(t *testing.T) {
	t.Parallel()
	g := *groups()[2]
	g.prelude = "#include <cstring>\n" + g.prelude
	g.functions = slices.DeleteFunc(slices.Clone(g.functions), func(f *function) bool { return !f.onHost })
	checkNatively(t, &g, nil, []string{testenv.Tool(t, "g++"), "-I" + toolkitHeaders(t)})
}

// TestArm64 runs what one thread does alone. Rounding modes, char and long double are otherwise there.
func TestArm64(t *testing.T) {
	t.Parallel()
	compiler := append([]string{testenv.Tool(t, "aarch64-linux-gnu-g++"), "-O1", "-static"}, ownHeaders(t)...)
	for _, g := range groups()[:3] {
		t.Run(g.name, func(t *testing.T) { checkNatively(t, g, []string{testenv.Tool(t, "qemu-aarch64")}, compiler) })
	}
}
