package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// The peers of C and Fortran are the bare driver with NVRTC, or on the CPU the C library.
const (
	bareDriver = "driver"
	plainC     = "C"
)

// cSuite has one process do Kiln's part and the peer's, in turns.
func cSuite(b *bench) error {
	prefix, errLibrary := b.tool(libraryTool)
	fortran, errFortran := b.tool(fortranTool)
	if err := cmp.Or(errLibrary, errFortran, setenv("KILN_DEVICE="+b.kind(), "CUDA_INCLUDE="+cudaPath("include"))); err != nil {
		return err
	}
	lib := filepath.Join(prefix, "lib")
	withKiln := []string{"-I" + filepath.Join(prefix, "include"), "-L" + lib, "-Wl,-rpath," + lib, "-lkiln"}
	who, flags := plainC, withKiln
	if b.Info.GPU {
		who, flags = bareDriver, slices.Concat([]string{"-DCUDA"}, withKiln, cudaFlags())
	}
	build := b.gcc("calls", slices.Concat([]string{"peers/c/calls.c", fortran, "-lm"}, flags))
	b.beside(&peer{columns: []string{us, who}, build: build, cmd: with(b.command("./calls"), noDriverCache)})
	both := func(usual int, name string, count int, targets ...target) {
		none := func(*bench) ([]entrant, error) { return nil, nil }
		b.measure(usual, work{"C: " + name, count, none, targets}, work{"Fortran: " + name, count, none, targets})
	}
	both(101, "launch", 2000, faster(1/1.4))
	for _, kib := range []int{4, 4 << 10} {
		both(31, fmt.Sprintf("allocate and free %d KiB", b.size(kib, 1)), 10_000, under(3e-6))
	}
	for _, size := range b.copySizes()[:4] {
		both(7, fmt.Sprintf("upload %d KiB", size.kib), size.count)
		both(7, fmt.Sprintf("download %d KiB", size.kib), size.count)
	}
	both(7, "build a new kernel", 1)
	both(21, "build a known kernel", 100)
	b.beside()
	return b.measureRanks(withKiln)
}

func (b *bench) gcc(program string, args []string) *exec.Cmd {
	return b.command("gcc", append([]string{"-O2", "-o", program}, args...)...)
}
