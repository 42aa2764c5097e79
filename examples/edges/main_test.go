package main

import (
	"bytes"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/examples/internal/check"
)

// plane is a picture in float64, whose edges repeat.
type plane struct {
	width, height int
	values        []float64
}

func newPlane(width, height int, f func(x, y int) float64) plane {
	p := plane{width, height, nil}
	for i := range width * height {
		p.values = append(p.values, f(i%width, i/width))
	}
	return p
}

func (p plane) at(x, y int) float64 {
	return p.values[min(max(y, 0), p.height-1)*p.width+min(max(x, 0), p.width-1)]
}

// average takes weighted means over a rectangle, whatever its weights.
func (p plane) average(r image.Rectangle, weight func(x, y int) float64) float64 {
	var sum, weights float64
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			sum, weights = sum+weight(x, y)*p.at(x, y), weights+weight(x, y)
		}
	}
	return sum / weights
}

func reference(picture *image.Gray, width, height int, sigma float64) plane {
	from := newPlane(picture.Rect.Dx(), picture.Rect.Dy(), func(x, y int) float64 { return float64(picture.GrayAt(x, y).Y) })
	tent := func(i, n, j, m int) float64 { // The distance is a share of the side, and the radius the larger pixel.
		return max(0, 1-math.Abs((float64(i)+0.5)/float64(n)-(float64(j)+0.5)/float64(m))*float64(min(n, m)))
	}
	resized := newPlane(width, height, func(x, y int) float64 {
		return from.average(picture.Rect, func(i, j int) float64 { return tent(i, from.width, x, width) * tent(j, from.height, y, height) })
	})
	blurred := newPlane(width, height, func(x, y int) float64 {
		return resized.average(image.Rect(x, y, x+1, y+1).Inset(-int(math.Ceil(3*sigma))), func(i, j int) float64 {
			return math.Exp(-float64((i-x)*(i-x)+(j-y)*(j-y)) / (2 * sigma * sigma))
		})
	})
	return newPlane(width, height, func(x, y int) float64 {
		var across, down float64
		for i, weight := range []float64{1, 2, 1} {
			across += weight * (blurred.at(x+1, y+i-1) - blurred.at(x-1, y+i-1))
			down += weight * (blurred.at(x+i-1, y+1) - blurred.at(x+i-1, y-1))
		}
		return min(math.Hypot(across, down), 255)
	})
}

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "in")
	check.OK(t, os.WriteFile(path, content, 0o600))
	return path
}

func asPNG(t *testing.T, picture image.Image) []byte {
	var file bytes.Buffer
	check.OK(t, png.Encode(&file, picture))
	return file.Bytes()
}

func TestFilesGiveTheEdgesOfPlainGo(t *testing.T) {
	check.Device(t)
	random, out := rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "out.png")
	for _, c := range []struct {
		from, to image.Point
		sigma    float64
	}{
		{image.Pt(53, 31), image.Pt(20, 12), 0.6}, {image.Pt(9, 14), image.Pt(31, 48), 1.5}, {image.Pt(17, 5), image.Pt(17, 5), 0.3},
		{image.Pt(1, 1), image.Pt(3, 3), 1}, {image.Pt(200, 1), image.Pt(7, 1), 0.5},
	} {
		picture := image.NewGray(image.Rectangle{Max: c.from})
		for i := range picture.Pix {
			picture.Pix[i] = uint8(random.Uint32())
		}
		check.OK(t, run(t.Context(), write(t, asPNG(t, picture)), out, c.to.X, c.sigma, 1))
		file, err := os.ReadFile(out)
		check.OK(t, err)
		result, err := png.Decode(bytes.NewReader(file))
		check.OK(t, err)
		check.Near(t, "the edges at "+c.to.String(), result.(*image.Gray).Pix, reference(picture, c.to.X, c.to.Y, c.sigma).values, 0.51)
	}
}

func TestEveryKindOfFileLoadsAsItLooks(t *testing.T) {
	// A red bar lies on the left of a transparent picture.
	bounds, bar := image.Rect(0, 0, 37, 16), image.Rect(0, 0, 16, 16)
	paint := func(picture draw.Image, ground color.Color) image.Image {
		draw.Draw(picture, bounds, image.NewUniform(ground), image.Point{}, draw.Src)
		draw.Draw(picture, bar, image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
		return picture
	}
	shade := func(x int) float64 { return map[bool]float64{true: 0.299 * 255, false: 255}[x < 16] }
	asJPEG := func(picture image.Image) []byte {
		var file bytes.Buffer
		check.OK(t, jpeg.Encode(&file, picture, &jpeg.Options{Quality: 100}))
		return file.Bytes()
	}
	photo := asJPEG(paint(image.NewRGBA(bounds), color.White))
	for name, file := range map[string][]byte{
		"alpha":     asPNG(t, paint(image.NewNRGBA(bounds), color.Transparent)),
		"16 bits":   asPNG(t, paint(image.NewNRGBA64(bounds), color.Transparent)),
		"deep grey": asPNG(t, paint(image.NewGray16(bounds), color.White)),
		"palette":   asPNG(t, paint(image.NewPaletted(bounds, append(slices.Clone(palette.WebSafe), color.Transparent)), color.Transparent)),
		"grey JPEG": asJPEG(paint(image.NewGray(bounds), color.White)),
		"JPEG":      photo,
	} {
		got, err := load(write(t, file))
		check.OK(t, err)
		check.Near(t, name, got.Pix, newPlane(37, 16, func(x, _ int) float64 { return shade(x) }).values, 1.5)
	}

	// A camera that is held upright says in its Exif data that the picture is to be turned clockwise.
	// The second tag points past the end, as an editor may leave it.
	const turn = "\xff\xe1\x00\x2eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x02" +
		"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00" + "\x87\x69\x00\x04\x00\x00\x00\x01\x00\x00\x70\x00" + "\x00\x00\x00\x00"
	got, err := load(write(t, slices.Concat(photo[:2], []byte(turn), photo[2:])))
	check.OK(t, err)
	check.Near(t, "turned", got.Pix, newPlane(16, 37, func(_, y int) float64 { return shade(y) }).values, 1.5)
}

func TestBadInputIsRefused(t *testing.T) {
	check.Device(t)
	good, out := asPNG(t, discs(60, 60)), filepath.Join(t.TempDir(), "out.png")
	huge := []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")
	for cause, err := range map[string]error{
		"unknown format": run(t.Context(), write(t, []byte("no picture")), out, 0, 1, 1),
		"png":            run(t.Context(), write(t, good[:len(good)/2]), out, 0, 1, 1),
		"65535 × 65535":  run(t.Context(), write(t, huge), out, 0, 1, 1),
		"a result of":    run(t.Context(), write(t, good), out, 1<<20, 1, 1),
		"sigma":          run(t.Context(), write(t, good), out, 0, math.NaN(), 1),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error for %q is %v", cause, err)
		}
	}
}
