package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/tune"
)

// search is one over macros, in a form that every contender takes.
type search struct {
	// File is relative to the job's own.
	File   string `json:"file"`
	Kernel string `json:"kernel"`
	// Vary may have single values, for macros that are fixed.
	Vary []parameter `json:"vary"`
	// Axes name the parameters that are a block's threads, and a thread's elements.
	Axes [2]struct {
		Size  int    `json:"size"`
		Block string `json:"block"`
		Tile  string `json:"tile"`
	} `json:"axes"`
	Arrays []struct {
		Name   string `json:"name"`
		Length int    `json:"length"`
		Random bool   `json:"random"`
		// Variable makes it a __constant__ variable, in place of an argument.
		Variable bool `json:"variable"`
	} `json:"arrays"`
}

type parameter struct {
	Name   string `json:"name"`
	Values []int  `json:"values"`
}

// readSearch keeps two values of each parameter on the CPU, where a candidate takes far longer.
func (b *bench) readSearch() (j search, err error) {
	path, err := filepath.Abs(cmp.Or(*jobFile, filepath.Join(b.Dir, "tune", "smooth.json")))
	text, errRead := os.ReadFile(path)
	err = cmp.Or(err, errRead, json.Unmarshal(text, &j))
	j.File = filepath.Join(filepath.Dir(path), j.File)
	for i, p := range j.Vary {
		if !b.Info.GPU {
			j.Vary[i].Values = p.Values[:min(2, len(p.Values))]
		}
	}
	return j, err
}

// resized is for smooth.cu, and another side of its image.
func (j search) resized(side int) search {
	j.Vary, j.Arrays = append(slices.Clone(j.Vary), parameter{"SIZE", []int{side}}), slices.Clone(j.Arrays)
	j.Axes[0].Size, j.Axes[1].Size = side, side
	for i := range j.Arrays {
		j.Arrays[i].Length = side * side
	}
	return j
}

func (j search) candidates() int {
	n := 1
	for _, p := range j.Vary {
		n *= len(p.Values)
	}
	return n
}

func (j search) commandLine() []string {
	x, y := j.Axes[0], j.Axes[1]
	args := []string{
		"tune", j.File, j.Kernel, "--json", "--block", x.Block + "," + y.Block,
		"--n", fmt.Sprintf("(%d-1)/%s+1,(%d-1)/%s+1", x.Size, x.Tile, y.Size, y.Tile),
	}
	for _, p := range j.Vary {
		args = append(args, "--vary", p.Name+"="+strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Values), "[]"), " ", ","))
	}
	for _, a := range j.Arrays {
		if a.Variable {
			args = append(args, "--set")
		}
		args = append(args, fmt.Sprintf("%s=%s(%d)", a.Name, map[bool]string{false: "zeros", true: "rand"}[a.Random], a.Length))
	}
	return args
}

// on puts the arrays on a device.
func (j search) on(dev *kiln.Device) (tune.Job, error) {
	x, y := j.Axes[0], j.Axes[1]
	job := tune.Job{Source: kiln.File(j.File), Kernel: j.Kernel, Shape: func(c tune.Config) kiln.Shape {
		return kiln.For((x.Size-1)/c.Int(x.Tile)+1, (y.Size-1)/c.Int(y.Tile)+1).Block(c.Int(x.Block), c.Int(y.Block))
	}}
	for _, p := range j.Vary {
		job.Params = append(job.Params, tune.Define(p.Name, p.Values...))
	}
	for _, a := range j.Arrays {
		values := make([]float32, a.Length)
		for i := 0; i < len(values) && a.Random; i++ {
			values[i] = rand.Float32()
		}
		buffer, err := kiln.Upload(dev, values)
		if err != nil {
			return job, err
		}
		if a.Variable {
			job.Arrays = append(job.Arrays, tune.Array{Buffer: buffer, Variable: a.Name})
		} else {
			job.Args = append(job.Args, buffer)
		}
	}
	return job, nil
}
