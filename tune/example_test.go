package tune_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/tune"
)

var source = kiln.Text("double.go", `package kernels

import "github.com/kiln/kiln/gpu"

const Items = 1

// Double forgets the last values, unless Items divides their number.
func Double(t gpu.Thread, y []float32) {
	if first := t.Index() * Items; first+Items <= len(y) {
		for i := range Items {
			y[first+i] *= 2
		}
	}
}`)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	const n = 1000
	ctx := context.Background()
	dev, err := kiln.Open(kiln.Named("interp"))
	check(err)
	defer dev.Close()
	y, err := kiln.Upload(dev, slices.Repeat([]float32{21}, n))
	check(err)
	shape := func(c tune.Config) kiln.Shape { return kiln.For(n / c.Int("Items")).Block(c.Int("block")) }

	report, err := tune.Run(ctx, dev, tune.Job{
		Source: source,
		Params: []tune.Param{tune.Define("Items", 1, 4, 16), tune.Vary("block", 64, 128)},
		Where:  func(c tune.Config) bool { return c.Int("Items")*c.Int("block") <= 1024 },
		Shape:  shape,
		Args:   []any{y},
	})
	check(err)
	for _, c := range report.Candidates {
		if c.Error != "" {
			fmt.Printf("%v is %s: %s\n", c.Config, c.Status, c.Error)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	_, err = tune.Save(filepath.Join(dir, "tuning.json"), report)
	check(err)

	// Later, in a program that would embed the file:
	results, err := tune.Read(os.DirFS(dir), "tuning.json")
	check(err)
	best, err := results.Lookup(dev, "Double", n)
	check(err)
	module, err := best.Compile(ctx, dev, source)
	check(err)
	double, err := module.Kernel(best.Kernel)
	check(err)
	check(double.Launch(shape(best.Config), y))
	values, err := y.Download()
	check(err)
	fmt.Println(values[n-1])
	// Output:
	// Items=16 block=64 is wrong: y[992] is still 21, not 42
	// 42
}
