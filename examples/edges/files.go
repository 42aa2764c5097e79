package main

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"io"
	"math/rand/v2"
	"os"

	"github.com/klauspost/compress/zlib"
	"github.com/kovidgoyal/imaging"
	"github.com/kovidgoyal/imaging/apng"
	"github.com/kovidgoyal/imaging/prism/meta/autometa"
	"github.com/kovidgoyal/imaging/types"
)

const maxPixels = 1 << 28

// load returns a file's picture as a viewer shows it on white, in grey. With no path it draws one.
func load(path string) (*image.Gray, error) {
	if path == "" {
		return discs(1600, 1200), nil
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	header, _, err := image.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if pixels := header.Width * header.Height; pixels < 1 || pixels > maxPixels {
		return nil, fmt.Errorf("%s: a picture of %d × %d does not have 1 to %d pixels", path, header.Width, header.Height, maxPixels)
	}
	picture, err := imaging.Decode(bytes.NewReader(file), imaging.Backends(imaging.GO_IMAGE), imaging.ColorSpace(imaging.NO_CHANGE_OF_COLORSPACE),
		imaging.AutoOrientation(false), imaging.Transform(upright(file)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	grey := image.NewGray(picture.Bounds())
	if photo, ok := picture.(*image.YCbCr); ok { // Its plane Y is grey already.
		for y := range grey.Rect.Dy() {
			copy(grey.Pix[y*grey.Stride:][:grey.Stride], photo.Y[y*photo.YStride:])
		}
		return grey, nil
	}
	for i := range grey.Pix {
		grey.Pix[i] = 255
	}
	draw.Draw(grey, grey.Rect, picture, grey.Rect.Min, draw.Over)
	return grey, nil
}

// upright returns the turn that a file's Exif data asks for. Package imaging would refuse a file for a flaw anywhere in that data.
func upright(file []byte) types.TransformType {
	if meta, _, _ := autometa.Load(bytes.NewReader(file)); meta != nil {
		if exif, _ := meta.Exif(); exif != nil {
			if tag, err := exif.Get("Orientation"); err == nil {
				return turns[tag.String()]
			}
		}
	}
	return types.NoTransform
}

var turns = map[string]types.TransformType{
	"2": types.FlipHTransform, "3": types.Rotate180Transform, "4": types.FlipVTransform, "5": types.TransposeTransform,
	"6": types.Rotate270Transform, "7": types.TransverseTransform, "8": types.Rotate90Transform,
}

func discs(width, height int) *image.Gray {
	picture, random := image.NewGray(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(1, 1))
	for range 100 {
		x0, y0, radius, shade := random.IntN(width), random.IntN(height), random.IntN(height/6), uint8(random.Uint32())
		for y := max(y0-radius, 0); y < min(y0+radius, height); y++ {
			for x := max(x0-radius, 0); x < min(x0+radius, width); x++ {
				if (x-x0)*(x-x0)+(y-y0)*(y-y0) < radius*radius {
					picture.Pix[y*width+x] = shade
				}
			}
		}
	}
	return picture
}

// save is faster than package png: the level turns off the trying of filters, and this zlib is quicker.
func save(path string, picture image.Image) error {
	var file bytes.Buffer
	encoder := apng.Encoder{CompressionLevel: apng.NoCompression, CompressionWriter: func(w io.Writer) (apng.CompressionWriter, error) {
		return zlib.NewWriterLevel(w, zlib.BestSpeed)
	}}
	if err := encoder.Encode(&file, apng.APNG{Frames: []apng.Frame{{Image: picture}}}); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}
