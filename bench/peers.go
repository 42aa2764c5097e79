package main

import (
	"bufio"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed peers
var peerFiles embed.FS

// peer is a program that reads lines of a count and a work's name. It answers each
// with a line of JSON: the seconds that each of its contestants took, if it has any.
type peer struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Scanner
	failed   bool
}

func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, name, args...)
	cmd.Dir, cmd.Stderr = b.dir, os.Stderr
	return cmd
}

func (b *bench) gpuPeers() []*exec.Cmd {
	cuda := os.Getenv("CUDA_HOME")
	program, lib := filepath.Join(b.dir, "floor"), filepath.Join(cuda, "lib64")
	err := b.command("g++", "-O2", "-std=c++17", "-pthread", "-o", program, "peers/floor.cc", "-I"+filepath.Join(cuda, "include"),
		"-L"+lib, "-L"+filepath.Join(lib, "stubs"), "-Wl,-rpath,"+lib, "-lcuda", "-lnvrtc").Run()
	if err != nil {
		log.Print("building the C++ peer: ", err)
	}
	return []*exec.Cmd{b.command(program), b.command("python3", "peers/peers.py")}
}

// startPeers returns a function that ends them.
func (b *bench) startPeers() (stop func()) {
	for _, cmd := range b.plan.peers(b) {
		requests, inErr := cmd.StdinPipe()
		answers, outErr := cmd.StdoutPipe()
		if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
			log.Print("a peer is left out: ", err)
			continue
		}
		b.peers = append(b.peers, &peer{cmd: cmd, requests: requests, answers: bufio.NewScanner(answers)})
	}
	return func() {
		for _, p := range b.peers {
			p.requests.Close()
			_ = p.cmd.Wait() // A failure has shown on standard error.
		}
	}
}

// ask has the peer do one round, and adds its times.
func (p *peer) ask(w work, times map[string]float64) {
	if p.failed {
		return
	}
	_, err := fmt.Fprintln(p.requests, w.count, w.name)
	p.answers.Scan()
	if err := cmp.Or(err, json.Unmarshal(p.answers.Bytes(), &times)); err != nil {
		log.Printf("%v is left out from %q on: %v", p.cmd, w.name, err)
		p.failed = true
	}
}
