// Command edges resizes and blurs a picture, and writes its edges as a PNG file.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"image"
	"io"
	"log"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/examples/edges/kernels"
)

func main() {
	in := flag.String("in", "", "a PNG or JPEG file (default: a picture of discs)")
	out := flag.String("out", "edges.png", "the file to write")
	width := flag.Int("width", 0, "the result's width (default: the picture's, up to 1920)")
	sigma := flag.Float64("sigma", 1.5, "the blur's standard deviation, in pixels of the result")
	repeat := flag.Int("repeat", 1, "how often to do the device's work, to time it")
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; -h lists them", flag.Arg(0))
	}
	if err := run(context.Background(), *in, *out, *width, *sigma, *repeat); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in, out string, width int, sigma float64, repeat int) error {
	// A GPU takes about as long to start as a photograph to decode.
	var picture *image.Gray
	var decoding errgroup.Group
	decoding.Go(func() (err error) {
		picture, err = load(in)
		return err
	})
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	_, err = kernels.KernelsModule.On(ctx, dev)
	if err := cmp.Or(err, decoding.Wait()); err != nil {
		return err
	}

	from := picture.Rect.Size()
	width = cmp.Or(width, min(from.X, 1920))
	height := max(1, math.Round(float64(width)*float64(from.Y)/float64(from.X)))
	if width < 1 || float64(width)*height > maxPixels {
		return fmt.Errorf("a result of %d × %.0f does not have 1 to %d pixels", width, height, maxPixels)
	}
	result, err := kiln.AllocPinned[uint8](dev, width*int(height))
	if err != nil {
		return err
	}
	for range max(repeat, 1) {
		start := time.Now()
		if err := findEdges(ctx, dev, picture, result, width, sigma); err != nil {
			return err
		}
		fmt.Printf("%s, %d × %d, on %v took %v\n", out, width, int(height), dev, time.Since(start))
	}
	edges := &image.Gray{Pix: result.Values(), Stride: width, Rect: image.Rect(0, 0, width, int(height))}
	go dev.Close() // That takes a while too, and pinned values outlive it.
	return save(out, edges)
}

// findEdges fills a result whose rows have some width. The picture has no gaps between its rows.
func findEdges(ctx context.Context, dev *kiln.Device, picture *image.Gray, result *kiln.Pinned[uint8], width int, sigma float64) error {
	if !(sigma > 0 && sigma <= 100) {
		return fmt.Errorf("sigma is %v, and must be above 0 and at most 100", sigma)
	}
	from := kernels.Size{Width: int32(picture.Rect.Dx()), Height: int32(picture.Rect.Dy())}
	to := kernels.Size{Width: int32(width), Height: int32(result.Len() / width)}
	in, inErr := kiln.Upload(dev, picture.Pix)
	weights, weightsErr := kiln.Upload(dev, bell(sigma))
	a, aErr := kiln.AllocUninitialized[float32](dev, result.Len())
	b, bErr := kiln.AllocUninitialized[float32](dev, result.Len())
	out, outErr := kiln.AllocUninitialized[uint8](dev, result.Len())
	for _, buffer := range []io.Closer{in, weights, a, b, out} {
		defer buffer.Close() // Closing nil does nothing.
	}
	if err := cmp.Or(inErr, weightsErr, aErr, bErr, outErr); err != nil {
		return err
	}
	pixels := kiln.For(width, result.Len()/width)
	return cmp.Or(
		kernels.LaunchResize(dev, pixels, in, from, a, to),
		kernels.LaunchBlur(dev, pixels, a, b, to, weights, 1, 0),
		kernels.LaunchBlur(dev, pixels, b, a, to, weights, 0, 1),
		kernels.LaunchSobel(dev, pixels, a, out, to),
		kiln.Copy(result, out),
		result.Wait(ctx))
}

// bell samples a Gaussian out to three standard deviations, with a sum of 1.
func bell(sigma float64) []float32 {
	radius := int(math.Ceil(3 * sigma))
	weights, sum := make([]float32, 2*radius+1), float32(0)
	for i := range weights {
		weights[i] = float32(math.Exp(-math.Pow(float64(i-radius)/sigma, 2) / 2))
		sum += weights[i]
	}
	for i := range weights {
		weights[i] /= sum
	}
	return weights
}
