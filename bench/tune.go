package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/tune"
)

// tuneSuite times one search through the command and the package, and on a GPU by a loop in CuPy. Each starts with empty caches.
func tuneSuite(b *bench) error {
	j, err := b.readSearch()
	if err := cmp.Or(err, setenv(noDriverCache)); err != nil {
		return err
	}
	if *jobFile == "" && b.seeded() {
		for _, side := range []int{300, j.Axes[0].Size} {
			b.measureSearch(j.resized(b.size(side, 1)))
		}
		return nil
	}
	b.measureSearch(j)
	return nil
}

func (b *bench) measureSearch(j search) {
	title := fmt.Sprintf("%s, %d×%d, %d candidates: ", j.Kernel, j.Axes[0].Size, j.Axes[1].Size, j.candidates())
	var names []string
	var winners []tune.Config
	add := func(way string, run func(command string) (float64, tune.Config, error)) {
		b.measurePrimed(1, work{title + way, 1, func(b *bench) ([]entrant, error) {
			command, err := b.tool(kilnTool)
			if err == nil && names == nil { // This only brings the tools into memory.
				_, _, err = j.withCommand(b, command, "--sample=1")
			}
			names, winners = append(names, title+way), append(winners, nil)
			return []entrant{{us, func(int) (seconds float64, err error) {
				if err = b.empty(us); err == nil {
					seconds, winners[len(winners)-1], err = run(command)
				}
				return seconds, err
			}}}, err
		}, nil})
	}
	add("kiln tune", func(command string) (float64, tune.Config, error) { return j.withCommand(b, command) })
	add("tune.Run with workers", func(command string) (float64, tune.Config, error) { return j.withPackage(b, command) })
	add("tune.Run in one process", func(string) (float64, tune.Config, error) { return j.withPackage(b, "") })
	if names != nil && b.Info.GPU && invited.MatchString(cupy) {
		if err := j.withCuPy(b, names, winners); err != nil {
			log.Print("CuPy is left out: ", err)
		}
	}
}

func decodeOutput(cmd *exec.Cmd, into any) error {
	text, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", cmd.Path, err)
	}
	return json.Unmarshal(text, into)
}

// noteUntimed tells of a search that got ahead by dropping candidates.
func (b *bench) noteUntimed(candidates []tune.Candidate) {
	if timed := slices.DeleteFunc(slices.Clone(candidates), func(c tune.Candidate) bool { return c.Seconds == 0 }); len(timed) < len(candidates) {
		b.note("A search timed only %d of %d candidates.", len(timed), len(candidates))
	}
}

func (j search) withCommand(b *bench, command string, more ...string) (float64, tune.Config, error) {
	var report struct {
		Best       tune.Config
		Candidates []tune.Candidate
	}
	start := time.Now()
	err := decodeOutput(with(b.command(command, append(j.commandLine(), more...)...), b.caches(us)...), &report)
	b.noteUntimed(report.Candidates)
	return time.Since(start).Seconds(), report.Best, err
}

// withPackage starts its clock once the data is on the device.
func (j search) withPackage(b *bench, worker string) (float64, tune.Config, error) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: filepath.Join(b.home(us), "cache"), Worker: worker})
	if err != nil {
		return 0, nil, err
	}
	defer compiler.Close()
	dev, err := kiln.Open(kiln.Named(b.Info.Name), kiln.WithCompiler(compiler))
	if err != nil {
		return 0, nil, err
	}
	defer dev.Close()
	job, err := j.on(dev)
	if err != nil {
		return 0, nil, err
	}
	start := time.Now()
	report, err := tune.Run(b.ctx, dev, job)
	best, _ := report.Best()
	b.noteUntimed(report.Candidates)
	return time.Since(start).Seconds(), best.Config, err
}

// withCuPy adds its one search to each row. It then times all the winners again, in turns.
func (j search) withCuPy(b *bench, rows []string, winners []tune.Config) error {
	input, errInput := json.Marshal(map[string]any{"job": j, "winners": winners})
	cmd := b.command(*python, "peers/tune.py")
	cmd.Stdin = bytes.NewReader(input)
	var reply struct {
		Seconds float64
		// Again has the time of each winner, and last of CuPy's.
		Again []float64
	}
	if err := cmp.Or(errInput, decodeOutput(cmd, &reply)); err != nil {
		return err
	}
	for _, row := range rows {
		b.record(row, cupy, reply.Seconds)
	}
	ours, theirs := reply.Again[:len(rows)], reply.Again[len(rows)]
	b.note("At %d×%d, Kiln's winners take %.3f to %.3f of the time of CuPy's.",
		j.Axes[0].Size, j.Axes[1].Size, slices.Min(ours)/theirs, slices.Max(ours)/theirs)
	return nil
}
