package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// peer is a program that reads lines of a count and a work's name. It answers each with a line of JSON: the seconds that
// each of its columns took, if it has any. To a count of 0 it may answer with its results too, in the file "results".
type peer struct {
	columns []string
	// build, if there is one, makes the program.
	build, cmd *exec.Cmd
	// running is nil before the start, and after a failure.
	running *child
	failed  bool
}

// beside ends the suite's peers, and names new ones. They start with the next row, and one that cannot is left out, with the reason.
func (b *bench) beside(peers ...*peer) {
	for _, p := range b.peers {
		if p.running != nil {
			_ = p.running.dismiss() // All its rows are done.
		}
	}
	b.peers = slices.DeleteFunc(peers, func(p *peer) bool { return p.columns[0] != us && !slices.ContainsFunc(p.columns, invited.MatchString) })
}

func (b *bench) startPeers() {
	for _, p := range b.peers {
		if p.running != nil || p.failed {
			continue
		}
		var err error
		if p.build != nil {
			err = p.build.Run()
		}
		if err == nil {
			p.running, err = spawn(p.cmd)
		}
		if err != nil {
			log.Printf("%v is left out: %v", p.columns, err)
			p.running, p.failed = nil, true
		}
	}
}

// ask has the peer do one round.
func (p *peer) ask(work string, count int) (times map[string]float64) {
	if p.failed {
		return nil
	}
	_, err := fmt.Fprintln(p.running.orders, count, work)
	if err := cmp.Or(err, p.running.hear(&times)); err != nil {
		log.Printf("%v is left out from %q on: %v", p.columns, work, cmp.Or(p.running.dismiss(), err))
		p.running, p.failed = nil, true
	}
	return times
}

// compareWithPeers also waits until each has started.
func (b *bench) compareWithPeers(work string, ours []float32, tolerance float64) (faults error) {
	path := filepath.Join(b.Dir, "results")
	for _, p := range b.peers {
		p.ask(work, 0)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		theirs := make([]float32, len(data)/4)
		_, errDecode := binary.Decode(data, binary.NativeEndian, theirs)
		faults = errors.Join(faults, cmp.Or(err, errDecode, os.Remove(path), agree(ours, theirs, p.columns[0], tolerance)))
	}
	return faults
}

// agree bounds the norm of the difference, as a share of the peer's.
func agree(ours, theirs []float32, who string, tolerance float64) error {
	if len(ours) != len(theirs) {
		return fmt.Errorf("there are %d results, and %s has %d", len(ours), who, len(theirs))
	}
	var difference, size float64
	for i := range ours {
		difference, size = difference+square(ours[i]-theirs[i]), size+square(theirs[i])
	}
	if relative := math.Sqrt(difference / size); !(relative < tolerance) {
		return fmt.Errorf("the results differ from %s's by %.2g", who, relative)
	}
	return nil
}

func square(x float32) float64 { return float64(x) * float64(x) }

// besideCUDA names the bare driver, CuPy and Triton, if the device is theirs.
func (b *bench) besideCUDA() {
	if b.kind() == "cuda" {
		build := b.command("g++", slices.Concat([]string{"-O2", "-std=c++17", "-pthread", "-o", "floor", "peers/floor.cc"}, cudaFlags())...)
		b.beside(&peer{columns: []string{bare}, build: build, cmd: b.command("./floor")},
			&peer{columns: []string{cupy, triton}, cmd: b.command(*python, "peers/peers.py")})
	}
}
