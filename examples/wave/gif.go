package main

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// palette has black, and then goes from blue through white to red.
func palette() color.Palette {
	colours := color.Palette{color.RGBA{A: 255}}
	for level := -127; level <= 127; level++ {
		down, up := uint8(2*max(-level, 0)), uint8(2*max(level, 0))
		colours = append(colours, color.RGBA{255 - down, 255 - down - up, 255 - up, 255})
	}
	return colours
}

// save writes square frames as a GIF that loops. Package gif would use one core, so
// it makes a file of each frame. They all have the same head and last byte, and their middles are joined.
func save(path string, film []uint8, size int) error {
	const (
		head = 13 + 3*256
		loop = "\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
	)
	config := image.Config{ColorModel: palette(), Width: size, Height: size}
	files := make([]bytes.Buffer, len(film)/(size*size))
	var encoding errgroup.Group
	for i := range files {
		frame := &image.Paletted{Pix: film[i*size*size:][:size*size], Stride: size, Rect: image.Rect(0, 0, size, size), Palette: palette()}
		encoding.Go(func() error {
			return gif.EncodeAll(&files[i], &gif.GIF{Image: []*image.Paletted{frame}, Delay: []int{4}, Config: config})
		})
	}
	if err := encoding.Wait(); err != nil {
		return err
	}
	parts := [][]byte{files[0].Bytes()[:head], []byte(loop)}
	for i := range files {
		parts = append(parts, files[i].Bytes()[head:files[i].Len()-1])
	}
	return os.WriteFile(path, slices.Concat(append(parts, []byte(";"))...), 0o666)
}
