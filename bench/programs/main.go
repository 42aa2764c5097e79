// Command programs times the five programs of examples/ beside the same in CuPy, PyTorch and JAX.
// Run it from the module's root. docs/examples.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kiln/kiln/bench/internal/process"
)

const us = "Kiln"

// scripts has each peer's file.
var scripts = map[string]string{"CuPy": "with_cupy.py", "PyTorch": "with_torch.py", "JAX": "with_jax.py"}

var (
	only     = flag.String("only", "", "a pattern for the programs to time")
	peers    = flag.String("peers", "CuPy,PyTorch,JAX", "the peers to run")
	binaries = flag.String("bin", "", "a folder with the examples, built (default: build them)")
	sources  = flag.String("scripts", "bench/peers/programs", "the folder of the peers")
	rounds   = flag.Int("rounds", 1, "how often to time a start; 0 leaves the starts out")
	steady   = flag.Bool("steady", true, "time the steady state")
	patience = flag.Duration("patience", 2*time.Minute, "the longest that a process may live")
)

// The measures.
const (
	cold    = "start to finish, cold"
	warm    = "start to finish, warm"
	settled = "steady state"
)

// entry is one contestant's version of a program.
type entry struct {
	*program
	who string
	// dir holds its caches and outputs.
	dir     string
	seconds map[string][]float64
	// reference is Kiln's entry, whose result the others must agree with.
	reference *entry
	result    []float64
	failed    bool
}

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	// After an interrupt the table has what was measured until then.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	contestants := append([]string{us}, strings.FieldsFunc(*peers, func(r rune) bool { return r == ',' })...)
	if i := slices.IndexFunc(contestants[1:], func(who string) bool { return scripts[who] == "" }); i >= 0 {
		return fmt.Errorf("%s is none of the peers CuPy, PyTorch and JAX", contestants[1+i])
	}
	dir, err := os.MkdirTemp("", "programs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	var rows [][]*entry
	for _, p := range programs(dir) {
		if !pattern.MatchString(p.name) {
			continue
		}
		if err := p.setUp(ctx, dir); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		var row []*entry
		for _, who := range contestants {
			row = append(row, &entry{program: p, who: who, dir: filepath.Join(dir, p.name+"-"+who), seconds: map[string][]float64{}})
			row[len(row)-1].reference = row[0]
		}
		rows = append(rows, row)
	}
	// This comes first, since it also brings the peers' files into memory.
	if *steady {
		timeSteadyStates(ctx, slices.Concat(rows...))
	}
	for round := range *rounds {
		for _, row := range rows {
			timeStarts(ctx, row, round == 0)
		}
	}
	return printTable(os.Stdout, contestants, rows)
}

// setUp builds the example, and writes its input.
func (p *program) setUp(ctx context.Context, dir string) error {
	p.binary = filepath.Join(*binaries, p.name)
	if *binaries == "" {
		p.binary = filepath.Join(dir, p.name)
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", p.binary, "./examples/"+p.name).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	if p.writeInput == nil {
		return nil
	}
	return p.writeInput()
}

// attempt leaves an entry out from its first failure on.
func (e *entry) attempt(f func() error) {
	if e.failed {
		return
	}
	if err := f(); err != nil {
		log.Printf("%s in %s is left out from here on: %v", e.name, e.who, err)
		e.failed = true
	}
}

// timeSteadyStates has the peers compile at the same time. Then all wait, and take turns.
func timeSteadyStates(ctx context.Context, entries []*entry) {
	sessions := make([]*session, len(entries))
	warmUp := func(i int) {
		entries[i].attempt(func() (err error) {
			if sessions[i], err = entries[i].start(ctx, true, true); err == nil {
				_, err = sessions[i].round()
			}
			return err
		})
	}
	var compiling sync.WaitGroup
	for i, e := range entries {
		if e.who != us {
			compiling.Go(func() { warmUp(i) })
		}
	}
	compiling.Wait()
	for i, e := range entries {
		if e.who == us {
			warmUp(i)
		}
		e.attempt(func() error {
			sessions[i].gate.Close()
			for range e.repeats - 1 {
				seconds, err := sessions[i].round()
				if err != nil {
					return err
				}
				e.seconds[settled] = append(e.seconds[settled], seconds/e.units)
			}
			if err := sessions[i].finish(); err != nil {
				return err
			}
			return sessions[i].check()
		})
		log.Printf("%s in %s: %s a %s", e.name, e.who, e.format(settled), e.unit)
	}
}

// timeStarts does one round. Later ones have only Kiln and the peers that may be the best.
func timeStarts(ctx context.Context, row []*entry, first bool) {
	for _, e := range row {
		near := func(measure string) bool { return e.median(measure) < 1.3*best(row, measure).median(measure) }
		if ctx.Err() != nil || !first && e.who != us && !near(cold) && !near(warm) {
			continue
		}
		e.failed = e.failed && !first // A peer may fail only when it is tuned.
		for _, measure := range []string{cold, warm} {
			e.attempt(func() error { return e.timeStart(ctx, measure) })
		}
		log.Printf("%s in %s: %.3f s cold, %.3f s warm", e.name, e.who, e.seconds[cold], e.seconds[warm])
	}
}

func (e *entry) timeStart(ctx context.Context, measure string) error {
	s, err := e.start(ctx, measure == cold, false)
	if err != nil {
		return err
	}
	if _, err := s.round(); err != nil {
		return err
	}
	if err := s.finish(); err != nil {
		return err
	}
	e.seconds[measure] = append(e.seconds[measure], time.Since(s.began).Seconds())
	return s.check()
}

// median is 0 where nothing was measured, or the result was wrong.
func (e *entry) median(measure string) float64 {
	if len(e.seconds[measure]) == 0 {
		return 0
	}
	return process.Median(e.seconds[measure])
}
