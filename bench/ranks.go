package main

import (
	"cmp"
	"fmt"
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
		ranks, count = 16, 30
	}
	if b.Info.GPU && invited.MatchString(bareDriver) {
		build := b.gcc("rank-bare", append([]string{"-DBARE", "peers/c/rank.c"}, cudaFlags()...))
		jobs = append(jobs, &job{who: bareDriver, program: "rank-bare", build: sync.OnceValue(build.Run)})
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

// run times from when all ranks have opened the device until all have built everything.
func (j *job) run(b *bench, cold bool, count int, args []string) (seconds float64, err error) {
	if cold {
		err = b.empty(j.who)
	}
	var ranks []*child
	for len(ranks) < count && err == nil {
		var r *child
		r, err = spawn(with(b.command("./"+j.program, args...), append(b.caches(j.who), fmt.Sprint("OMPI_COMM_WORLD_LOCAL_SIZE=", count))...))
		ranks = append(ranks, r)
	}
	each := func(f func(r *child) error) {
		for _, r := range ranks {
			err = cmp.Or(err, f(r))
		}
	}
	var busy float64
	each(func(r *child) error { return r.hear(&busy) })
	opened := time.Now()
	each(func(r *child) error { _, err := fmt.Fprintln(r.orders); return err })
	j.busy = 0
	each(func(r *child) error { err := r.hear(&busy); j.busy += busy; return err })
	seconds = time.Since(opened).Seconds()
	each(func(r *child) error { return r.orders.Close() })
	each((*child).dismiss)
	return seconds, err
}
