package kiln_test

import (
	"bytes"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

// inspect fails if describing a file takes memory out of proportion, or gives kernels that cannot be laid out.
func inspect(t *testing.T, file []byte) (*kiln.Contents, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	contents, err := kiln.Inspect(t.Context(), kiln.Binary("file", file))
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20+1000*uint64(len(file)) {
		t.Errorf("%d bytes take %d MiB", len(file), (after.TotalAlloc-before.TotalAlloc)>>20)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range contents.Pieces {
		for _, k := range p.Kernels {
			if _, size := k.Layout(); size < 0 {
				t.Errorf("the arguments of %v take %d bytes", k.String(), size)
			}
		}
	}
	return contents, nil
}

// patched has other bytes at an offset. Small inputs keep the fuzzer quick.
func patched(file []byte, at uint32, patch []byte) []byte {
	file = slices.Clone(file)
	copy(file[int(at)%len(file):], patch)
	return file
}

// FuzzBundle holds that a bundle which was changed or cut is refused, or has all that it had.
func FuzzBundle(f *testing.F) {
	whole, err := os.ReadFile("testdata/bundle/v1.kiln")
	if err != nil {
		f.Fatal(err)
	}
	want, err := kiln.Inspect(f.Context(), kiln.Binary("file", whole))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint32(8), []byte{0xff}, uint32(0))
	f.Add(uint32(len(whole)/2), []byte{}, uint32(1))
	f.Fuzz(func(t *testing.T, at uint32, patch []byte, cut uint32) {
		file := patched(whole, at, patch)
		if got, err := inspect(t, file[:len(file)-int(cut)%len(file)]); err == nil && got.Format == "bundle" && !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}

// FuzzLibrary changes a library that was exported for the CPU. Nothing of it is run.
func FuzzLibrary(f *testing.F) {
	if runtime.GOOS != "linux" {
		f.Skip("exports are for Linux")
	}
	testenv.Tool(f, "gcc")
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	if err != nil {
		f.Fatal(err)
	}
	defer compiler.Close()
	program, err := compiler.Compile(f.Context(), "cpu", kiln.Text("k.go", goStore+"const V = 1\n"), kiln.EmitShared(), kiln.Debug())
	if err != nil {
		f.Fatal(err)
	}
	whole := program.Code()
	for _, at := range []int{16, 40, len(whole) - 300, bytes.Index(whole, []byte(`"params"`))} {
		f.Add(uint32(at), whole[at:][:250])
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) { _, _ = inspect(t, patched(whole, at, patch)) })
}
