package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/bench/internal/report"
	"github.com/kiln/kiln/npy"
)

const (
	// period is that of the inputs' values: a prime, so that rows differ.
	period = 100_003
	// samples is about how many elements of each result are compared with the peers'.
	samples = 4096
)

// processes is how many a peer has beyond its first. They share its rows, to compile them in parallel.
var processes = map[string]int{inductor: 5, jaxJIT: 1}

// arrayTable times expressions.
type arrayTable struct {
	gpu   bool
	rows  []arrayRow
	peers []string
	// patterns has one period each of x, y and b, from -2 to 2.
	patterns []float32
	// operands are those of the latest row, and key describes them.
	operands [3]*array.Array
	key      string
	// bytes has the fewest that each row moves.
	bytes map[string]int
}

// onArrays makes a suite of some rows.
func onArrays(rows func(gpu bool, seed uint64) []arrayRow) func(b *bench) error {
	run := onDevice(func(b *bench) error {
		if b.seeded(); b.Suite == "operators" && !b.Info.GPU {
			b.rest = 150 * time.Millisecond // For about so long after a product, OpenBLAS's threads keep a core busy.
		}
		return newArrayTable(b.Info.GPU, rows(b.Info.GPU, *seed)).measure(b)
	})
	// The peers' caches on disk are off too.
	return func(b *bench) error { return cmp.Or(setenv("KILN_CACHE="+kiln.CacheOff), run(b)) }
}

func newArrayTable(gpu bool, rows []arrayRow) *arrayTable {
	rows = slices.DeleteFunc(rows, func(r arrayRow) bool { return !wanted.MatchString(r.name()) })
	t := &arrayTable{gpu: gpu, rows: rows, patterns: make([]float32, 3*period), bytes: map[string]int{}}
	source := rand.New(rand.NewPCG(1, 2))
	for i := range t.patterns {
		t.patterns[i] = 4*source.Float32() - 2
	}
	t.peers = []string{numPy, numExpr}
	if gpu {
		t.peers = []string{eager, fusedOp, inductor, jaxJIT, cupy}
	}
	if len(rows) > 0 && rows[0].class == operator {
		t.peers = slices.DeleteFunc(t.peers, func(who string) bool { return who != eager && who != cupy && who != numPy })
	}
	return t
}

func (t *arrayTable) measure(b *bench) error {
	if len(t.rows) == 0 {
		return nil
	}
	b.header.Columns = append([]string{us, report.Floor}, t.peers...)
	perByte, err := measureCopy(b)
	if err := cmp.Or(err, t.invite(b)); err != nil {
		return err
	}
	for _, row := range t.rows {
		usual, count, latency := 5, 50, row.class == small || row.fewestBytes() < 128<<10
		switch {
		case latency:
			usual, count = 9, 1000
		case row.class == fresh || !t.gpu:
			count = 1
		}
		b.measure(usual, work{row.name(), count, func(b *bench) ([]entrant, error) {
			do, err := t.prepare(b, row)
			floor := entrant{report.Floor, func(count int) (float64, error) { return perByte * float64(count*t.bytes[row.name()]), nil }}
			if latency || row.class == fresh {
				return []entrant{b.timed(us, do)}, err
			}
			return []entrant{b.timed(us, do), floor}, err
		}, t.targets(row)})
	}
	t.noteMeans(b)
	return nil
}

// invite leaves the rows and the patterns where the peers read them.
func (t *arrayTable) invite(b *bench) error {
	var rows []map[string]any
	for _, r := range t.rows {
		rows = append(rows, map[string]any{
			"name": r.name(), "expression": r.expression, "type": r.t.String(), "axis": r.axis,
			"views": r.views, "stored": r.stored(), "gradients": r.gradients, "new": r.class == fresh,
		})
	}
	text, err := json.Marshal(rows)
	device := map[bool]string{true: "cuda", false: "cpu"}[t.gpu]
	var list []*peer
	for _, who := range t.peers {
		shares := min(1+processes[who], len(rows))
		for share := range shares {
			cmd := b.command(*python, "peers/arrays.py", who, device, fmt.Sprint(share), fmt.Sprint(shares))
			list = append(list, &peer{columns: []string{who}, cmd: with(cmd, fmt.Sprint("NUMEXPR_NUM_THREADS=", runtime.GOMAXPROCS(0)))})
		}
	}
	b.beside(list...)
	return cmp.Or(err, os.WriteFile(filepath.Join(b.Dir, "rows.json"), text, 0o600),
		npy.WriteFile(filepath.Join(b.Dir, "patterns.npy"), npy.Of(t.patterns, 3, period)))
}

// load puts a row's operands on the device, in place of the last row's.
func (t *arrayTable) load(b *bench, row arrayRow) error {
	key := fmt.Sprint(row.t, row.stored())
	if key == t.key {
		return nil
	}
	scope := array.NewScope(b.dev)
	defer scope.Close()
	for i, shape := range row.stored() {
		if t.operands[i] != nil {
			t.operands[i].Close()
		}
		size := elements(shape)
		repeats := array.From(scope, t.patterns[i*period:][:period]).Cast(row.t).Broadcast(size/period+1, period)
		t.operands[i] = repeats.Reshape(-1).Slice(0, 0, size).Reshape(shape...).Copy().Retain()
	}
	t.key = key
	return array.Eval(b.ctx, t.operands[:]...)
}

// call builds a row's results in a scope.
func (t *arrayTable) call(scope *array.Scope, row *arrayRow, f expression) []*array.Array {
	x, y, b := row.views[0].of(t.operands[0].On(scope)), row.views[1].of(t.operands[1].On(scope)), t.operands[2]
	var results []*array.Array
	switch row.gradients {
	case 0:
		results = []*array.Array{f(x, y, b, row.axis)}
	case 1:
		_, results = array.Pullback(func(x *array.Array) *array.Array { return f(x, y, b, row.axis) }, y, x)
	default:
		_, results = array.Pullback(func(x, b *array.Array) *array.Array { return f(x, y, b, row.axis) }, y, x, b.On(scope))
	}
	return results
}

// prepare checks a row, and returns the whole of a user's call: building, evaluating and freeing.
func (t *arrayTable) prepare(b *bench, row arrayRow) (action, error) {
	if err := t.load(b, row); err != nil {
		return nil, err
	}
	sample, err := t.sample(b, row)
	if err != nil {
		return nil, err
	}
	// Peers round each float16 operation, and NumPy sums a column from its top to its bottom.
	tolerance := map[array.Type]float64{array.Float16: 1e-2, array.Float32: 2e-4, array.Float64: 1e-7}[row.t]
	if err := b.compareWithPeers(row.name(), sample, tolerance); err != nil {
		b.fault(fmt.Errorf("%s: %w", row.name(), err))
	}
	known, serial := expressions[row.expression].build, 0
	return repeated(func() error {
		f := known
		if row.class == fresh {
			f, serial = novel(known, serial), serial+1
		}
		scope := array.NewScope(b.dev)
		defer scope.Close()
		return array.Eval(b.ctx, t.call(scope, &row, f)...)
	}), nil
}

// sample returns evenly spaced elements of a row's results, and notes the bytes that it moves.
func (t *arrayTable) sample(b *bench, row arrayRow) (sample []float32, err error) {
	scope := array.NewScope(b.dev)
	defer scope.Close()
	results := t.call(scope, &row, expressions[row.expression].build)
	if err := array.Eval(b.ctx, results...); err != nil {
		return nil, err
	}
	t.bytes[row.name()] = row.fewestBytes()
	for _, result := range results {
		t.bytes[row.name()] += result.Size() * result.Type().Size()
		values, err := array.Values[float32](result.Reshape(-1).Step(0, result.Size()/samples|1).Cast(array.Float32))
		if err != nil {
			return nil, err
		}
		sample = append(sample, values...)
	}
	return sample, nil
}
