// Command bench times Kiln beside its peers on an NVIDIA GPU, and prints one table.
//
// The peers are the bare driver from C++ (which needs g++ and CUDA_HOME), and CuPy
// and Triton (which need python3). One that cannot run is left out, with the reason.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"regexp"

	"github.com/kiln/kiln"
)

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "time only the groups that match this `pattern`: launch, copy, alloc, compile")
	alone := flag.Bool("alone", false, "leave out the peers")
	passes := flag.Int("passes", 3, "take turns this many `times`, and keep the best of each one's medians")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	if err := run(pattern, *passes, *alone); err != nil {
		log.Fatal(err)
	}
}

// group is work that Kiln and the peers all time under one name.
type group struct {
	name string
	time func(b *bench) error
}

var groups = []group{{"launch", timeLaunches}, {"copy", timeCopies}, {"alloc", timeAllocs}, {"compile", timeCompiles}}

// bench is the state of one run.
type bench struct {
	ctx context.Context
	dev *kiln.Device
	// dir holds every cache, so that each run starts cold.
	dir     string
	results results
}

func run(pattern *regexp.Regexp, passes int, alone bool) error {
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, variable := range []string{"KILN_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR"} {
		if err := os.Setenv(variable, dir+"/"+variable); err != nil {
			return err
		}
	}
	dev, err := kiln.Open(kiln.Named("cuda"))
	if err != nil {
		return err
	}
	defer dev.Close()
	b := &bench{context.Background(), dev, dir, results{}}
	if err := os.CopyFS(dir, peerFiles); err != nil {
		return err
	}
	for range passes {
		if err := b.pass(pattern, alone); err != nil {
			return err
		}
	}
	return b.results.print(os.Stdout, dev.Info())
}

func (b *bench) pass(pattern *regexp.Regexp, alone bool) error {
	var names []string
	for _, g := range groups {
		if !pattern.MatchString(g.name) {
			continue
		}
		if err := g.time(b); err != nil {
			return err
		}
		names = append(names, g.name)
	}
	if !alone {
		b.timePeers(names)
	}
	return nil
}
