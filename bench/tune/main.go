// Command tune times a search, through package tune and through kiln tune, beside a loop in CuPy.
//
//	go build -o kiln ./cmd/kiln
//	go run ./bench/tune -kiln ./kiln [-job FILE.json]
//
// Each starts with empty caches, and with the driver's own off. CuPy then times all the winners again, in turns.
// smooth.json, the default, shows the form of a job. The kernel takes arrays of float32, in their order there.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/tune"
)

var (
	command = flag.String("kiln", "kiln", "the kiln `command`")
	jobFile = flag.String("job", "bench/tune/smooth.json", "the `file` that names a kernel and its parameters")
	peer    = flag.String("peer", "bench/peers/tune.py", "the `script` for CuPy, or nothing")
	python  = flag.String("python", "python3", "the `command` that runs it")
	alone   = flag.Bool("in-process", true, "also time the package without workers")
)

// outcome is one contender's search.
type outcome struct {
	name    string
	Seconds float64
	Best    tune.Config
	Right   int
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	j, err := readJob(*jobFile)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := cmp.Or(os.Setenv("CUDA_CACHE_DISABLE", "1"), os.Setenv("CUPY_CACHE_DIR", filepath.Join(dir, "cupy"))); err != nil {
		return err
	}
	type contender struct {
		name   string
		search func(cache string) (outcome, error)
	}
	contenders := []contender{
		// This one only brings the tools into memory.
		{"", func(cache string) (outcome, error) { return j.withCommand(cache, "--sample=1") }},
		{"kiln tune, the whole process", func(cache string) (outcome, error) { return j.withCommand(cache) }},
		{"tune.Run, with workers", func(cache string) (outcome, error) { return j.withPackage(cache, *command) }},
	}
	if *alone {
		contenders = append(contenders, contender{"tune.Run, in one process", func(cache string) (outcome, error) { return j.withPackage(cache, "") }})
	}
	var outcomes []outcome
	for i, c := range contenders {
		o, err := c.search(filepath.Join(dir, fmt.Sprint(i)))
		if err != nil {
			return err
		}
		if o.name = c.name; o.name != "" {
			log.Printf("%s: %.2f s; %d right; %v", o.name, o.Seconds, o.Right, o.Best)
			outcomes = append(outcomes, o)
		}
	}
	if *peer == "" {
		return nil
	}
	return j.compare(outcomes)
}

func output(cmd *exec.Cmd, into any) error {
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", cmd.Path, err)
	}
	return json.Unmarshal(text, into)
}

func countRight(candidates []tune.Candidate) (n int) {
	for _, c := range candidates {
		if c.Seconds > 0 {
			n++
		}
	}
	return n
}

func (j *job) withCommand(cache string, more ...string) (outcome, error) {
	cmd := exec.Command(*command, append(j.commandLine(), more...)...)
	cmd.Env = append(os.Environ(), "KILN_CACHE="+cache)
	var report struct {
		Best       tune.Config
		Candidates []tune.Candidate
	}
	start := time.Now()
	err := output(cmd, &report)
	return outcome{Seconds: time.Since(start).Seconds(), Best: report.Best, Right: countRight(report.Candidates)}, err
}

func (j *job) withPackage(cache, worker string) (o outcome, err error) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: cache, Worker: worker})
	if err != nil {
		return o, err
	}
	defer compiler.Close()
	dev, err := kiln.Open(kiln.WithCompiler(compiler))
	if err != nil {
		return o, err
	}
	defer dev.Close()
	search, err := j.on(dev)
	if err != nil {
		return o, err
	}
	start := time.Now()
	report, err := tune.Run(context.Background(), dev, search)
	best, _ := report.Best()
	return outcome{Seconds: time.Since(start).Seconds(), Best: best.Config, Right: countRight(report.Candidates)}, err
}

// compare runs the peer, and prints the table.
func (j *job) compare(outcomes []outcome) error {
	var winners []tune.Config
	for _, o := range outcomes {
		winners = append(winners, o.Best)
	}
	input, err := json.Marshal(map[string]any{"job": j, "winners": winners})
	if err != nil {
		return err
	}
	cmd := exec.Command(*python, *peer)
	cmd.Stdin = bytes.NewReader(input)
	var reply struct {
		outcome
		// Again has the time of each winner, and last of the peer's.
		Again []float64
	}
	if err := output(cmd, &reply); err != nil {
		return err
	}
	reply.name = "CuPy, one by one"
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s on %d cores\n\nsearch\tcandidates\ttime\tspeed\twinner\tits time\tof CuPy's\n", j.Kernel, runtime.GOMAXPROCS(0))
	for i, o := range append(outcomes, reply.outcome) {
		fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.1fx\t%v\t%.1f µs\t%.3f\n", o.name, o.Right, o.Seconds, reply.Seconds/o.Seconds,
			o.Best, 1e6*reply.Again[i], reply.Again[i]/reply.Again[len(outcomes)])
	}
	return table.Flush()
}
