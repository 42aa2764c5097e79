package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kiln/kiln/npy"
)

// saxpyGo is peers/c/saxpy.cu in Go.
const saxpyGo = `package kernels

import "github.com/kiln/kiln/gpu"

func Saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.Index(); i < len(y) {
		y[i] += a * x[i]
	}
}
`

// commandSuite goes from .npy files to another, beside a script in CuPy or NumPy.
func commandSuite(b *bench) error {
	if err := os.WriteFile(filepath.Join(b.Dir, "saxpy.go"), []byte(saxpyGo), 0o600); err != nil {
		return err
	}
	for i, shape := range [][]int{{30, 100}, {4000, 4000}} {
		rows, columns := b.size(shape[0], 1), b.size(shape[1], 1)
		n := rows * columns
		for operand, name := range []string{"x.npy", "y.npy"} {
			if err := npy.WriteFile(filepath.Join(b.Dir, name), npy.Of(pattern(n, uint32(operand)), rows, columns)); err != nil {
				return err
			}
		}
		saxpy := []string{"--n", fmt.Sprint(n), "a=2", "x=x.npy", "y=y.npy", "--out", "y=Kiln.npy"}
		b.measureCommand("kiln run, Go saxpy of "+commas(n), "saxpy", slices.Concat([]string{"run", "saxpy.go"}, saxpy))
		if i == 0 { // Only the compile differs.
			b.measureCommand("kiln run, CUDA C++ saxpy of "+commas(n), "saxpy", slices.Concat([]string{"run", "peers/c/saxpy.cu", fmt.Sprint("n=", n)}, saxpy))
		}
		b.measureCommand(fmt.Sprintf("kiln eval, softmax of %d×%d", rows, columns), "softmax", []string{"eval", "softmax(x, 1)", "x=x.npy", "--out", "Kiln.npy"})
	}
	return nil
}

func (b *bench) measureCommand(name, script string, args []string) {
	who := map[bool]string{true: cupy, false: numPy}[b.Info.GPU]
	b.measure(3, coldAndWarm(name, func(cold bool) ([]entrant, error) {
		kiln, err := b.tool(kilnTool)
		entrants := []entrant{b.whole(us, us, cold, func() *exec.Cmd { return b.command(kiln, args...) })}
		if invited.MatchString(who) {
			theirs := b.whole(who, who, cold, func() *exec.Cmd { return b.command(*python, "peers/command.py", who, script) })
			entrants = append(entrants, theirs.then(func() error { return b.sameFiles(who) }))
		}
		return entrants, err
	}, faster(2))...)
}

// sameFiles compares the two results. It removes them, since to replace a large file takes a while. A difference is a fault.
func (b *bench) sameFiles(who string) error {
	var results [2][]float32
	for i, owner := range []string{us, who} {
		path := filepath.Join(b.Dir, owner+".npy")
		file, err := npy.ReadFile(path)
		if err == nil {
			results[i], err = npy.Values[float32](file)
		}
		if err := cmp.Or(err, os.Remove(path)); err != nil {
			return err
		}
	}
	b.fault(agree(results[0], results[1], who, 1e-5))
	return nil
}
