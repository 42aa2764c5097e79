package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln/internal/hostmem"
)

// Read reads one array, and nothing past its end. At the end of r, the error wraps [io.EOF].
func Read(r io.Reader) (*Array, error) {
	a, err := read(r, 0)
	if err != nil {
		return nil, fmt.Errorf("npy: %w", err)
	}
	return a, nil
}

// ReadFile reads a file that holds one array and no more.
func ReadFile(path string) (*Array, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	a, err := read(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if n, _ := file.Read(make([]byte, 1)); n > 0 {
		return nil, fmt.Errorf("%s: it goes on past the %d bytes of %s of shape %v, so it is damaged or holds several arrays",
			path, len(a.Data), a.Type, a.Shape)
	}
	return a, nil
}

// read takes the size of r's file, or 0 if that is not known.
func read(r io.Reader, fileSize int64) (*Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	size, err := dataSize(h.typ, h.shape)
	if err != nil {
		return nil, err
	}
	data, err := readData(r, size, fileSize)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("it is truncated: %s of shape %v takes %d bytes", h.typ, h.shape, size)
	}
	if err != nil {
		return nil, err
	}
	if h.typ == Bool {
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	if h.bigEndian {
		swapBytes(data, codes[h.typ])
	}
	if h.fortran && len(h.shape) > 1 {
		data = toRowMajor(data, h.shape, h.typ.Size())
	}
	return &Array{h.typ, h.shape, data}, nil
}

// readData sets memory aside only for bytes that exist, whatever the header claims.
func readData(r io.Reader, size int, fileSize int64) ([]byte, error) {
	if fileSize == 0 {
		data, err := io.ReadAll(io.LimitReader(r, int64(size)))
		if err == nil && len(data) < size {
			err = io.ErrUnexpectedEOF
		}
		return data, err
	}
	if int64(size) > fileSize {
		return nil, io.ErrUnexpectedEOF
	}
	if err := hostmem.Check(int64(size)); err != nil {
		return nil, fmt.Errorf("out of memory: %w", err)
	}
	data := hostmem.Make[byte](size)
	if file, ok := r.(*os.File); ok && size > piece {
		return data, readInPieces(file, data)
	}
	_, err := io.ReadFull(r, data)
	return data, err
}

const piece = 8 << 20

// readInPieces is io.ReadFull on several cores. Most of a large read's time is that of touching new memory.
func readInPieces(file *os.File, data []byte) error {
	end, err := file.Seek(int64(len(data)), io.SeekCurrent)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for start := 0; start < len(data); start += piece {
		group.Go(func() error {
			_, err := file.ReadAt(data[start:min(start+piece, len(data))], end-int64(len(data)-start))
			return err
		})
	}
	return group.Wait()
}

func swapBytes(data []byte, c code) {
	width := c.size
	if c.kind == 'c' {
		width /= 2
	}
	for number := range slices.Chunk(data, width) {
		slices.Reverse(number)
	}
}

// toRowMajor reorders elements whose first axis varies fastest.
func toRowMajor(data []byte, shape []int, width int) []byte {
	strides, stride := make([]int, len(shape)), width
	for axis, n := range shape {
		strides[axis], stride = stride, stride*n
	}
	result, index, from := make([]byte, len(data)), make([]int, len(shape)), 0
	for element := range slices.Chunk(result, width) {
		copy(element, data[from:])
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index[axis]++
			if from += strides[axis]; index[axis] < shape[axis] {
				break
			}
			index[axis], from = 0, from-shape[axis]*strides[axis]
		}
	}
	return result
}
