// Command bench times Kiln beside its peers on an NVIDIA GPU, and prints one table.
//
// The peers are the bare driver from C++ (which needs g++ and CUDA_HOME), and CuPy
// and Triton (which need python3). One that cannot run is left out, with the reason.
// All take turns at each piece of work, so that a machine's moods fall on them alike.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/kiln/kiln"
)

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "time only the work whose name matches this `pattern`")
	alone := flag.Bool("alone", false, "leave out the peers")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	if err := run(pattern, *alone); err != nil {
		log.Fatal(err)
	}
}

// work is one row of the table. The peers know it by its name.
type work struct {
	name string
	// count is how often it is done in one timed round.
	count   int
	prepare func(b *bench) (action, error)
	targets []target
}

// action does some work count times. The round ends when the device is idle.
type action func(count int) error

// set is work that is timed in the same rounds, so that its rows can be compared.
type set struct {
	rounds int
	works  []work
}

// bench is the state of one run.
type bench struct {
	ctx context.Context
	dev *kiln.Device
	// dir holds every cache, so that each run starts cold.
	dir     string
	peers   []*peer
	results results
}

func run(pattern *regexp.Regexp, alone bool) error {
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, variable := range []string{"KILN_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR"} {
		if err := os.Setenv(variable, filepath.Join(dir, variable)); err != nil {
			return err
		}
	}
	dev, err := kiln.Open(kiln.Named("cuda"))
	if err != nil {
		return err
	}
	defer dev.Close()
	b := &bench{ctx: context.Background(), dev: dev, dir: dir, results: results{}}
	if !alone {
		defer b.startPeers()()
	}
	var done []work
	for _, s := range slices.Concat(runtimeSets(), compileSets()) {
		s.works = slices.DeleteFunc(s.works, func(w work) bool { return !pattern.MatchString(w.name) })
		if err := b.measure(s); err != nil {
			return err
		}
		done = append(done, s.works...)
	}
	return b.results.print(os.Stdout, dev.Info(), done)
}

// measure runs a set's rounds, after one that is not counted.
func (b *bench) measure(s set) error {
	actions := make([]action, len(s.works))
	for round := range 1 + s.rounds {
		for i, w := range s.works {
			var err error
			if round == 0 {
				actions[i], err = w.prepare(b)
			}
			if err == nil {
				err = b.round(w, actions[i], round > 0)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

func (b *bench) round(w work, do action, counted bool) error {
	start := time.Now()
	if err := do(w.count); err != nil {
		return err
	}
	if err := b.dev.Stream().Wait(b.ctx); err != nil {
		return err
	}
	times := map[string]float64{us: time.Since(start).Seconds()}
	for _, p := range b.peers {
		p.ask(w, times)
	}
	for who, seconds := range times {
		if c := (cell{w.name, who}); counted {
			b.results[c] = append(b.results[c], seconds/float64(w.count))
		}
	}
	return nil
}

// repeated makes an action of one step.
func repeated(step func() error) action {
	return func(count int) error {
		for range count {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
}
