package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"

	"github.com/kiln/kiln/npy"
)

// program is the work that every contestant does.
type program struct {
	// title has its name and its size.
	name, title string
	flags       []string
	// writeInput, if there is one, does so once.
	writeInput func() error
	// output names the file that it writes, if any.
	output string
	// queries holds a round of requests, if it is a server.
	queries [][]byte

	// The steady state is the median of all but the first of some rounds, each of some units of work.
	repeatFlag string
	repeats    int
	unit       string
	units      float64
	// launches says that they dominate the steady state.
	launches bool

	// read returns numbers that may differ from Kiln's latest, the reference, by the tolerance.
	read      func(*session) ([]float64, error)
	reference []float64
	tolerance float64
}

const (
	requests             = 1024
	frames, stepsInFrame = 100, 20
	stepsInEpoch         = 256
)

// scale has the sizes of the five: the search's, the photo's and its result's, and so on.
type scale struct{ vectors, dimensions, photo, width, paths, side, hidden int }

// The first has the examples' defaults on a GPU.
var (
	gpuScale   = scale{1_000_000, 128, 4000, 1920, 1 << 24, 512, 128}
	cpuScale   = scale{100_000, 128, 4000, 1920, 1 << 16, 256, 128}
	smallScale = scale{5000, 40, 600, 300, 10_000, 64, 64}
)

// programs keeps their inputs in the suite's folder.
func (s scale) programs(b *bench) []*program {
	for _, n := range []*int{&s.vectors, &s.dimensions, &s.paths, &s.side, &s.hidden} {
		*n = b.size(*n, 1)
	}
	s.photo, s.width = b.size(s.photo, 4), b.size(s.width, 4) // So both heights are whole.
	vectorFile, photo := filepath.Join(b.Dir, fmt.Sprint(s.vectors, ".npy")), filepath.Join(b.Dir, fmt.Sprint(s.photo, ".jpg"))
	search := &program{
		name: "search", title: fmt.Sprintf("search in %s × %d", commas(s.vectors), s.dimensions), flags: []string{"-vectors", vectorFile, "-listen", "127.0.0.1:0"},
		repeats: 8, unit: "request", units: requests,
		read: func(s *session) ([]float64, error) { return s.client.neighbours() }, tolerance: 1e-3,
	}
	search.writeInput = sync.OnceValue(func() (err error) {
		search.queries, err = writeVectors(vectorFile, s.vectors, s.dimensions)
		return err
	})
	return []*program{search, {
		name: "edges", title: fmt.Sprintf("edges of %d × %d", s.photo, s.photo/4*3), output: "edges.png",
		flags:      []string{"-in", photo, "-width", strconv.Itoa(s.width), "-sigma", "1.5"},
		writeInput: sync.OnceValue(func() error { return writePhoto(photo, s.photo) }),
		repeatFlag: "-repeat", repeats: 50, unit: "picture", units: 1,
		read: readPNG, tolerance: 2, // JPEG's decoders round differently.
	}, {
		name: "montecarlo", title: "montecarlo of " + commas(s.paths), flags: []string{"-paths", strconv.Itoa(s.paths)},
		repeatFlag: "-repeat", repeats: 10, unit: "pricing", units: 1,
		// That is over four standard errors of a difference.
		read: printed("arithmetic", "geometric"), tolerance: 0.012 * math.Sqrt(1<<24/float64(s.paths)),
	}, {
		name: "wave", title: "wave of " + squared(s.side), output: "wave.gif",
		flags:      []string{"-size", strconv.Itoa(s.side), "-frames", strconv.Itoa(frames), "-steps", strconv.Itoa(stepsInFrame)},
		repeatFlag: "-repeat", repeats: 10, unit: "step", units: frames * stepsInFrame, launches: true,
		read: readGIF, tolerance: 2, // That is one colour.
	}, {
		name: "train", title: fmt.Sprint("train of width ", s.hidden), flags: []string{"-epochs", "8", "-hidden", strconv.Itoa(s.hidden)},
		repeats: 8, unit: "step", units: stepsInEpoch, launches: true,
		read: printed("loss", "accuracy"), tolerance: 0.02, // Each draws its own data and weights.
	}}
}

// writeVectors also returns queries, each near one of the vectors.
func writeVectors(path string, vectors, dimensions int) (queries [][]byte, err error) {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float32, vectors*dimensions)
	for i := range values {
		values[i] = 2*random.Float32() - 1
	}
	for range requests {
		vector := make([]float32, dimensions)
		for i, x := range values[random.IntN(vectors)*dimensions:][:dimensions] {
			vector[i] = x + random.Float32() - 0.5
		}
		query, err := json.Marshal(map[string]any{"vector": vector, "k": 10})
		if err != nil {
			return nil, err
		}
		queries = append(queries, query)
	}
	return queries, npy.WriteFile(path, npy.Of(values, vectors, dimensions))
}

// writePhoto makes shaded patches and grain, which take about as many bytes as a camera's.
func writePhoto(path string, width int) error {
	random, photo := rand.New(rand.NewPCG(2, 2)), image.NewRGBA(image.Rect(0, 0, width, width/4*3))
	for y := range photo.Rect.Dy() {
		for x := range photo.Rect.Dx() {
			u, v := float64(x)/150, float64(y)/150
			patch := math.Floor(2*math.Sin(u+math.Sin(v)) + 2*math.Cos(v+math.Sin(0.7*u)))
			shade := 128 + 20*patch + 16*random.Float64()
			photo.SetRGBA(x, y, color.RGBA{uint8(shade + u), uint8(shade), uint8(shade - v), 255})
		}
	}
	var file bytes.Buffer
	return cmp.Or(jpeg.Encode(&file, photo, &jpeg.Options{Quality: 90}), os.WriteFile(path, file.Bytes(), 0o600))
}

// printed reads the number after the last time that each word was printed.
func printed(words ...string) func(*session) ([]float64, error) {
	return func(s *session) (numbers []float64, err error) {
		for _, word := range words {
			match := regexp.MustCompile(`(?s).*` + word + ` ([\d.]+)`).FindStringSubmatch(s.printed)
			if match == nil {
				return nil, fmt.Errorf("it printed no %s", word)
			}
			number, err := strconv.ParseFloat(match[1], 64)
			if err != nil {
				return nil, err
			}
			numbers = append(numbers, number)
		}
		return numbers, nil
	}
}

func readPNG(s *session) ([]float64, error) {
	file, err := os.ReadFile(s.written)
	if err != nil {
		return nil, err
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return channels(picture), nil
}

// readGIF returns the last picture shown. A frame may hold only the part that has changed.
func readGIF(s *session) ([]float64, error) {
	file, err := os.ReadFile(s.written)
	if err != nil {
		return nil, err
	}
	film, err := gif.DecodeAll(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if len(film.Image) != frames {
		return nil, fmt.Errorf("it wrote %d frames", len(film.Image))
	}
	shown := image.NewRGBA(film.Image[0].Rect)
	for _, frame := range film.Image {
		draw.Draw(shown, frame.Rect, frame, frame.Rect.Min, draw.Over)
	}
	return channels(shown), nil
}

func channels(picture image.Image) []float64 {
	colours := image.NewRGBA(picture.Bounds())
	draw.Draw(colours, colours.Rect, picture, colours.Rect.Min, draw.Src)
	numbers := make([]float64, len(colours.Pix))
	for i, level := range colours.Pix {
		numbers[i] = float64(level)
	}
	return numbers
}
