package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// job is a start of many ranks, each of which builds the same programs.
type job struct {
	who, program string
	build        func() error
	// busy is the processor time of all, in the latest turn.
	busy float64
}

func (b *bench) measureRanks(withKiln []string) error {
	ranks, count, jobs := 4, 8, []*job{{who: us, program: "rank-kiln"}}
	jobs[0].build = sync.OnceValue(b.gcc("rank-kiln", append([]string{"peers/c/rank.c"}, withKiln...)).Run)
	if b.Info.GPU {
		build := b.gcc("rank-bare", append([]string{"-DBARE", "peers/c/rank.c"}, cudaFlags()...))
		ranks, count, jobs = 16, 30, append(jobs, &job{who: bareDriver, program: "rank-bare", build: sync.OnceValue(build.Run)})
	}
	names, err := writeSources(b.Dir, b.size(count, 1))
	if err != nil {
		return err
	}
	var args []string
	for i, name := range names {
		args = append(args, name, sourceKernel(i))
	}
	name := fmt.Sprintf("C: %d ranks build %d programs", ranks, len(names))
	works := coldAndWarm(name, func(cold bool) (entrants []entrant, err error) {
		for _, j := range jobs {
			err = cmp.Or(err, j.build())
			entrants = append(entrants, entrant{j.who, func(int) (float64, error) { return j.run(b, cold, ranks, args) }})
		}
		return entrants, err
	})
	cold, warm := works[0], works[1]
	cold.targets, warm.targets = []target{faster(1)}, []target{faster(20), fasterThan(cell{cold.name, bareDriver}, 20, "cold NVRTC")}
	busy := func(after work, targets ...target) work {
		return work{after.name + ": CPU time of all", 1, func(*bench) (entrants []entrant, err error) {
			for _, j := range jobs {
				entrants = append(entrants, entrant{j.who, func(int) (float64, error) { return j.busy, nil }})
			}
			if !wanted.MatchString(after.name) {
				err = fmt.Errorf("it needs the row %q too", after.name)
			}
			return entrants, err
		}, targets}
	}
	if b.Info.GPU {
		b.measurePrimed(3, cold, busy(cold, faster(8)), warm, busy(warm))
	} else { // There the compilers are processes of their own, which a rank's clock leaves out.
		b.measurePrimed(3, cold, warm)
	}
	return nil
}

type rank struct {
	*exec.Cmd
	orders  io.WriteCloser
	reports io.Reader
}

// run times from when all ranks have opened the device until all have built everything.
func (j *job) run(b *bench, cold bool, count int, args []string) (seconds float64, err error) {
	if cold {
		if err := b.empty(j.who); err != nil {
			return 0, err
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
	for range count {
		cmd := with(b.command("./"+j.program, args...), slices.Concat(b.caches(j.who), []string{fmt.Sprint("OMPI_COMM_WORLD_LOCAL_SIZE=", count)})...)
		orders, errIn := cmd.StdinPipe()
		reports, errOut := cmd.StdoutPipe()
		if err := cmp.Or(errIn, errOut, cmd.Start()); err != nil {
			return 0, err
		}
		ranks = append(ranks, rank{cmd, orders, reports})
	}
	if _, err := hear(ranks); err != nil {
		return 0, err
	}
	opened := time.Now()
	for _, r := range ranks {
		if _, err := fmt.Fprintln(r.orders); err != nil {
			return 0, err
		}
	}
	j.busy, err = hear(ranks)
	return time.Since(opened).Seconds(), err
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
