// Command bench times Kiln beside its peers on an NVIDIA GPU, and prints one table.
//
// The peers are the bare driver from C++ (which needs g++ and CUDA_HOME), and CuPy
// and Triton (which need python3). One that cannot run is left out, with the reason.
// All take turns at each piece of work, so that a machine's moods fall on them alike.
package main

import (
	"cmp"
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
	filter := flag.String("only", "", "time only the work whose name matches this `pattern`")
	alone := flag.Bool("alone", false, "leave out the peers that are programs of their own")
	flag.Parse()
	pattern, err := regexp.Compile(*filter)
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
	prepare func(b *bench) (contest, error)
	targets []target
}

// action does some work count times. The round ends when the device is idle.
type action func(count int) error

// contest holds the actions that run in this process, by their columns.
type contest map[string]action

// only is for work of which this process does only Kiln's part.
func only(prepare func(b *bench) (action, error)) func(b *bench) (contest, error) {
	return func(b *bench) (contest, error) {
		do, err := prepare(b)
		return contest{us: do}, err
	}
}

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
	for _, variable := range []string{"KILN_CACHE", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR"} {
		if err := os.Setenv(variable, filepath.Join(dir, variable)); err != nil {
			return err
		}
	}
	// No kernel is compiled twice, so the driver's cache could only add the time of writing to it.
	if err := os.Setenv("CUDA_CACHE_DISABLE", "1"); err != nil {
		return err
	}
	dev, err := kiln.Open(kiln.Named("cuda"))
	if err != nil {
		return err
	}
	defer dev.Close()
	b := &bench{ctx: context.Background(), dev: dev, dir: dir, results: results{}}
	if err := os.CopyFS(dir, peerFiles); err != nil {
		return err
	}
	if !alone {
		defer b.startPeers()()
	}
	var done []work
	for _, s := range slices.Concat(runtimeSets(), compileSets(), goCompileSets(), kernelSets()) {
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
	actions := make([]contest, len(s.works))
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

func (b *bench) round(w work, actions contest, counted bool) error {
	times := map[string]float64{}
	for who, do := range actions {
		start := time.Now()
		if err := cmp.Or(do(w.count), b.dev.Stream().Wait(b.ctx)); err != nil {
			return err
		}
		times[who] = time.Since(start).Seconds()
	}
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
