package main

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const jax = "JAX"

// scripts has each peer's file.
var scripts = map[string]string{cupy: "with_cupy.py", eager: "with_torch.py", jax: "with_jax.py"}

// programSuite times the five programs of examples/. On the CPU, only JAX's versions run too.
func programSuite(b *bench) error {
	large, peers := gpuScale, []string{cupy, eager, jax}
	if !b.Info.GPU {
		large, peers = cpuScale, []string{jax}
		if err := setenv("JAX_PLATFORMS=cpu"); err != nil {
			return err
		}
	}
	peers = slices.DeleteFunc(peers, func(who string) bool { return !invited.MatchString(who) })
	b.header.Columns = append([]string{us}, peers...)
	groups := [][]*program{large.programs(b)}
	if b.seeded() {
		groups = append(groups, smallScale.programs(b))
	}
	// This comes first, since it also brings the peers' files into memory.
	for _, group := range groups {
		b.measureSteadyStates(group, peers)
	}
	for i, p := range groups[0] {
		b.measureStart(p, peers)
		if len(groups) > 1 {
			b.measureStart(groups[1][i], b.contenders(p.title, peers))
		}
	}
	return nil
}

// contenders leaves out the peers that were far from the best in a program's starts. They take minutes.
func (b *bench) contenders(title string, peers []string) []string {
	far := func(row, who string) bool { return b.seconds(cell{row, who}) > 1.3*b.seconds(b.fastest(row)) }
	return slices.DeleteFunc(slices.Clone(peers), func(who string) bool { return far(title+", cold", who) && far(title+", warm", who) })
}

func (p *program) setUp(b *bench) error {
	_, err := b.tool(p.name)
	if p.writeInput == nil {
		return err
	}
	return cmp.Or(err, p.writeInput())
}

func (b *bench) measureStart(p *program, peers []string) {
	b.measurePrimed(1, coldAndWarm(p.title, func(cold bool) (entrants []entrant, err error) {
		for _, who := range append([]string{us}, peers...) {
			entrants = append(entrants, entrant{who, func(int) (float64, error) {
				s, err := p.firstRound(b, who, cold, false)
				if err != nil {
					return 0, err
				}
				err = s.finish()
				return time.Since(s.began).Seconds(), cmp.Or(err, s.check())
			}})
		}
		return entrants, p.setUp(b)
	}, faster(2))...)
}

func (p *program) firstRound(b *bench, who string, cold, steady bool) (*session, error) {
	s, err := p.start(b, who, cold, steady)
	if err == nil {
		_, err = s.round()
	}
	return s, err
}

// measureSteadyStates has the peers compile at the same time. Then all wait, and take turns.
func (b *bench) measureSteadyStates(programs []*program, peers []string) {
	row := func(p *program) string { return p.title + ", steady: a " + p.unit }
	programs = slices.DeleteFunc(slices.Clone(programs), func(p *program) bool { return !wanted.MatchString(row(p)) })
	// A failure to set up is met again in its row.
	ready := slices.DeleteFunc(slices.Clone(programs), func(p *program) bool { return p.setUp(b) != nil })
	var compiling sync.WaitGroup
	entrants := map[*program][]entrant{}
	for _, p := range ready {
		for _, who := range append([]string{us}, peers...) {
			r := &runner{program: p, who: who, b: b}
			defer r.abandon()
			if entrants[p] = append(entrants[p], entrant{who, r.turn}); who != us {
				compiling.Go(r.warmUp)
			}
		}
	}
	compiling.Wait()
	for _, p := range programs {
		bound := map[bool]float64{true: 2, false: 1}[p.launches]
		b.measurePrimed(1, work{row(p), 1, func(b *bench) ([]entrant, error) { return entrants[p], p.setUp(b) }, []target{faster(bound)}})
	}
}

// runner times a steady state, with a process for each turn. That of the first can be warmed up ahead.
type runner struct {
	*program
	who     string
	b       *bench
	waiting *session
	err     error
}

func (r *runner) warmUp() {
	var s *session
	if s, r.err = r.firstRound(r.b, r.who, true, true); r.err == nil {
		s.watchdog.Stop()
		r.waiting = s
	}
}

func (r *runner) abandon() {
	if r.waiting != nil {
		r.waiting.stop()
	}
}

func (r *runner) turn(int) (_ float64, err error) {
	if r.waiting == nil && r.err == nil {
		r.warmUp()
	}
	if r.err != nil {
		return 0, r.err
	}
	s, times := r.waiting, make([]float64, r.repeats-1)
	r.waiting = nil
	s.watchdog.Reset(patience)
	s.orders.Close()
	for i := range times {
		if times[i], err = s.round(); err != nil {
			return 0, err
		}
	}
	return median(times) / r.units, cmp.Or(s.finish(), s.check())
}
