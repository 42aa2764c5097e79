package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/tune"
)

// job is a search over macros, in a form that every contender takes.
type job struct {
	// File is relative to the job's own.
	File   string `json:"file"`
	Kernel string `json:"kernel"`
	// Vary may have single values, for macros that are fixed.
	Vary []struct {
		Name   string `json:"name"`
		Values []int  `json:"values"`
	} `json:"vary"`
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

func readJob(path string) (*job, error) {
	j := new(job)
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, j)
	}
	j.File = filepath.Join(filepath.Dir(path), j.File)
	return j, err
}

func (j *job) commandLine() []string {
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
func (j *job) on(dev *kiln.Device) (tune.Job, error) {
	x, y := j.Axes[0], j.Axes[1]
	search := tune.Job{Source: kiln.File(j.File), Kernel: j.Kernel, Shape: func(c tune.Config) kiln.Shape {
		return kiln.For((x.Size-1)/c.Int(x.Tile)+1, (y.Size-1)/c.Int(y.Tile)+1).Block(c.Int(x.Block), c.Int(y.Block))
	}}
	for _, p := range j.Vary {
		search.Params = append(search.Params, tune.Define(p.Name, p.Values...))
	}
	for _, a := range j.Arrays {
		values := make([]float32, a.Length)
		for i := 0; i < len(values) && a.Random; i++ {
			values[i] = rand.Float32()
		}
		buffer, err := kiln.Upload(dev, values)
		if err != nil {
			return search, err
		}
		if a.Variable {
			search.Arrays = append(search.Arrays, tune.Array{Buffer: buffer, Variable: a.Name})
		} else {
			search.Args = append(search.Args, buffer)
		}
	}
	return search, nil
}
