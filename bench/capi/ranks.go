package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/kiln/kiln/bench/internal/process"
	"github.com/kiln/kiln/bench/internal/sources"
)

// job is a start of all the ranks, and has its seconds in each round.
type job struct {
	name, program string
	cold          bool
	// wall and busy run from when all ranks have opened the device until all have built everything.
	wall, busy []float64
	// opening is the time before that.
	opening []float64
}

func (b *bench) builds(table io.Writer) error {
	names, err := sources.Write(b.dir, b.sources)
	if err != nil {
		return err
	}
	var args []string
	for i, name := range names {
		args = append(args, name, sources.Kernel(i))
	}
	bareCold, bareWarm := &job{name: "NVRTC, cold", program: "rank-bare", cold: true}, &job{name: "NVRTC, its own cache warm", program: "rank-bare"}
	cold, warm := &job{name: "Kiln, cold", program: "rank-kiln", cold: true}, &job{name: "Kiln, warm", program: "rank-kiln"}
	jobs := []*job{bareCold, bareWarm, cold, warm}
	for range b.rounds {
		for _, j := range jobs {
			if err := b.start(j, args); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
	}
	fmt.Fprintf(table, "%d ranks building %d programs on %d cores; medians of %d\n\n\ttime\tprocessor time\tto start and open the device\n", b.ranks, b.sources, runtime.NumCPU(), b.rounds)
	for _, j := range jobs {
		fmt.Fprintf(table, "%s\t%.3f s\t%.3f s\t%.2f s\n", j.name, process.Median(j.wall), process.Median(j.busy), process.Median(j.opening))
	}
	fmt.Fprintln(table)
	for _, target := range []struct {
		text         string
		times, bound float64
	}{
		{"cold, speed", ratio(bareCold.wall, cold.wall), 1},
		{"cold, saving of processor time", ratio(bareCold.busy, cold.busy), 8},
		{"warm, speed over cold NVRTC", ratio(bareCold.wall, warm.wall), 20},
		{"warm, speed over warm NVRTC", ratio(bareWarm.wall, warm.wall), 20},
	} {
		fmt.Fprintf(table, "%s\t%.2fx, for %gx: %s\n", target.text, target.times, target.bound, verdicts[target.times >= target.bound])
	}
	return nil
}

type rank struct {
	*exec.Cmd
	orders  io.WriteCloser
	reports io.Reader
}

func (b *bench) start(j *job, args []string) (err error) {
	if j.cold {
		if err := os.RemoveAll(b.caches()); err != nil {
			return err
		}
	}
	var ranks []rank
	defer func() {
		for _, r := range ranks {
			r.orders.Close()
		}
		for _, r := range ranks {
			err = errors.Join(err, r.Wait())
		}
	}()
	start := time.Now()
	for range b.ranks {
		cmd := b.command(filepath.Join(b.programs, j.program), args...)
		cmd.Env = append(cmd.Env, fmt.Sprint("OMPI_COMM_WORLD_LOCAL_SIZE=", b.ranks))
		orders, errIn := cmd.StdinPipe()
		reports, errOut := cmd.StdoutPipe()
		if err := cmp.Or(errIn, errOut, cmd.Start()); err != nil {
			return err
		}
		ranks = append(ranks, rank{cmd, orders, reports})
	}
	if _, err := hear(ranks); err != nil {
		return err
	}
	opened := time.Now()
	for _, r := range ranks {
		if _, err := fmt.Fprintln(r.orders); err != nil {
			return err
		}
	}
	busy, err := hear(ranks)
	j.wall, j.busy, j.opening = append(j.wall, time.Since(opened).Seconds()), append(j.busy, busy), append(j.opening, opened.Sub(start).Seconds())
	return err
}

// hear adds up the next number of each rank.
func hear(ranks []rank) (sum float64, err error) {
	for _, r := range ranks {
		var seconds float64
		if _, err := fmt.Fscanln(r.reports, &seconds); err != nil {
			return 0, err
		}
		sum += seconds
	}
	return sum, nil
}
