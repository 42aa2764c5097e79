// Command bench times Kiln beside its peers on an NVIDIA GPU, a SYCL device or the CPU, and prints one table.
//
// On a GPU the peers are the bare driver from C++ (which needs g++ and CUDA_HOME), and CuPy
// and Triton (which need python3). On the CPU they are plain Go, OpenMP (which needs g++)
// and OpenCL on PoCL. With -arrays they are PyTorch, JAX and CuPy, or NumPy and numexpr.
// On a SYCL device the peer is SYCL as people write it. One that cannot run is left out, with the reason.
// All take turns at each piece of work, so that a machine's moods fall on them alike.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kiln/kiln"
)

func main() {
	log.SetFlags(0)
	device := flag.String("device", "", "cuda, sycl or cpu (default KILN_DEVICE, or the best)")
	arrays := flag.Bool("arrays", false, "time array expressions")
	odd := flag.Bool("odd", false, "with -arrays or on the CPU, use shapes that nothing was tuned to")
	filter := flag.String("only", "", "time only the work whose name matches this `pattern`")
	alone := flag.Bool("alone", false, "leave out the peers that are programs of their own")
	flag.Parse()
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		log.Fatal(err)
	}
	if err := run(*device, wanted, *alone, *arrays, *odd); err != nil {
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

// plan is what is timed on one kind of device.
type plan struct {
	// title says what the figures were measured on, and columns who takes part.
	title   string
	columns []string
	sets    []set
	// method says how the rounds become a figure, if that is not their median.
	method string
	// peers builds the peers that are programs.
	peers func(b *bench) []*exec.Cmd
	// rest is the pause after each turn, in which threads that look for more work go to sleep.
	rest time.Duration
	// finish, if there is one, turns the work that was done into the table's rows.
	finish func(b *bench, done []work) ([]work, error)
}

func gpuPlan(info kiln.Info) plan {
	return plan{
		title: info.Model + ", CUDA " + info.DriverVersion, columns: []string{us, floor, cupy, triton}, peers: (*bench).gpuPeers,
		sets: slices.Concat(runtimeSets(), graphSets(), typedSets(), compileSets(), bundleSets(), goCompileSets(), kernelSets()),
	}
}

// bench is the state of one run.
type bench struct {
	ctx  context.Context
	dev  *kiln.Device
	plan plan
	// dir holds every cache, so that each run starts cold.
	dir     string
	peers   []*peer
	results results
	// faults are reported after the table.
	faults []error
}

func run(device string, wanted *regexp.Regexp, alone, arrays, odd bool) error {
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, variable := range []string{"KILN_CACHE", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "POCL_CACHE_DIR"} {
		if err := os.Setenv(variable, filepath.Join(dir, variable)); err != nil {
			return err
		}
	}
	// No kernel is compiled twice, so the driver's cache could only add the time of writing to it.
	if err := os.Setenv("CUDA_CACHE_DISABLE", "1"); err != nil {
		return err
	}
	if arrays { // The peers' caches on disk are off too.
		if err := os.Setenv("KILN_CACHE", kiln.CacheOff); err != nil {
			return err
		}
	}
	dev, err := kiln.Open(kiln.Named(device))
	if err != nil {
		return err
	}
	defer dev.Close()
	b := &bench{ctx: context.Background(), dev: dev, dir: dir, results: results{}}
	switch info := dev.Info(); {
	case arrays && (info.GPU || strings.HasPrefix(info.Name, "cpu:")):
		b.plan = arrayPlan(info, wanted, odd)
	case strings.HasPrefix(info.Name, "cpu:"):
		b.plan = cpuPlan(info, odd)
	case odd:
		return errors.New("-odd is for -arrays or -device cpu")
	case strings.HasPrefix(info.Name, "sycl:"):
		b.plan = syclPlan(info)
	case info.GPU:
		b.plan = gpuPlan(info)
	default:
		return fmt.Errorf("there is no table for %s; 'kiln devices' says why there is no better device", info.Name)
	}
	if err := os.CopyFS(dir, peerFiles); err != nil {
		return err
	}
	if !alone {
		defer b.startPeers()()
	}
	var done []work
	for _, s := range b.plan.sets {
		s.works = slices.DeleteFunc(s.works, func(w work) bool { return !wanted.MatchString(w.name) })
		if err := b.measure(s); err != nil {
			b.faults = append(b.faults, err)
			continue
		}
		done = append(done, s.works...)
	}
	if b.plan.finish != nil {
		done, err = b.plan.finish(b, done)
	}
	return errors.Join(append(b.faults, err, b.results.print(os.Stdout, b.plan, done))...)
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
		time.Sleep(b.plan.rest)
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
