package main

import (
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed peers
var peerFiles embed.FS

// timePeers runs each peer, which takes the groups' names and prints lines of work, name and seconds between tabs.
func (b *bench) timePeers(groups []string) {
	cuda := os.Getenv("CUDA_HOME")
	floor, lib := filepath.Join(b.dir, "floor"), filepath.Join(cuda, "lib64")
	for _, commands := range [][][]string{
		{
			{
				"g++", "-O2", "-std=c++17", "-pthread", "-o", floor, "peers/floor.cc", "-I" + filepath.Join(cuda, "include"),
				"-L" + lib, "-L" + filepath.Join(lib, "stubs"), "-Wl,-rpath," + lib, "-lcuda", "-lnvrtc",
			},
			append([]string{floor}, groups...),
		},
		{append([]string{"python3", "peers/peers.py"}, groups...)},
	} {
		for _, command := range commands {
			if err := b.runPeer(command); err != nil {
				log.Printf("a peer is left out: %s: %v", command[0], err)
				break
			}
		}
	}
}

func (b *bench) runPeer(command []string) error {
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = b.dir, os.Stderr
	output, err := cmd.Output()
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		seconds, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		if err != nil || len(fields) != 3 {
			return fmt.Errorf("unexpected output %q", line)
		}
		b.results.add(cell{fields[0], fields[1]}, seconds)
	}
	return err
}
