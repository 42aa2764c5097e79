package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/npy"
)

// The columns of the array tables. fusedOp is PyTorch's own operator, and copyFloor the fewest bytes at a copy's speed.
const (
	copyFloor = "floor"
	eager     = "PyTorch"
	fusedOp   = "fused"
	inductor  = "torch.compile"
	jaxJIT    = "jax.jit"
	numPy     = "NumPy"
	numExpr   = "numexpr"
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

var seed = flag.Uint64("seed", 0, "with -arrays -odd, change the sizes at random from this `number`")

func arrayPlan(info kiln.Info, wanted *regexp.Regexp, odd bool) plan {
	t := &arrayTable{gpu: info.GPU, rows: tunedRows(info.GPU), patterns: make([]float32, 3*period), bytes: map[string]int{}}
	if odd {
		t.rows = oddRows(info.GPU, *seed)
	}
	t.rows = append(t.rows, operatorRows(info.GPU, odd, *seed)...)
	t.rows = slices.DeleteFunc(t.rows, func(r arrayRow) bool { return !wanted.MatchString(r.name()) })
	source := rand.New(rand.NewPCG(1, 2))
	for i := range t.patterns {
		t.patterns[i] = 4*source.Float32() - 2
	}
	p := plan{title: info.Model + ", CUDA " + info.DriverVersion, peers: t.commands, finish: t.finish}
	t.peers = []string{eager, fusedOp, inductor, jaxJIT, cupy}
	if !slices.ContainsFunc(t.rows, func(r arrayRow) bool { return r.class != operator }) {
		t.peers = []string{eager, cupy} // The others take no part in those rows.
	}
	if !info.GPU {
		p.title, p.rest = fmt.Sprintf("%s, %s, %d threads", info.Model, info.Target, runtime.GOMAXPROCS(0)), 5*time.Millisecond
		t.peers = []string{numPy, numExpr}
	}
	p.columns = append([]string{us, copyFloor}, t.peers...)
	for _, row := range t.rows {
		rounds, count := 5, 50
		switch {
		case row.class == small:
			rounds, count = 9, 1000
		case row.class == fresh || !info.GPU:
			count = 1
		}
		prepare := func(b *bench) (action, error) { return t.prepare(b, row) }
		p.sets = append(p.sets, set{rounds, []work{{row.name(), count, only(prepare), nil}}})
	}
	return p
}

// commands leaves the rows and the patterns where the peers read them.
func (t *arrayTable) commands(b *bench) (list []*exec.Cmd) {
	type row struct {
		Name       string   `json:"name"`
		Expression string   `json:"expression"`
		Type       string   `json:"type"`
		Axis       int      `json:"axis"`
		Views      [2]view  `json:"views"`
		Stored     [3][]int `json:"stored"`
		Gradients  int      `json:"gradients"`
		New        bool     `json:"new"`
	}
	rows := []row{}
	for _, r := range t.rows {
		rows = append(rows, row{r.name(), r.expression, r.t.String(), r.axis, r.views, r.stored(), r.gradients, r.class == fresh})
	}
	text, err := json.Marshal(rows)
	if err := cmp.Or(err, os.WriteFile(filepath.Join(b.dir, "rows.json"), text, 0o600),
		npy.WriteFile(filepath.Join(b.dir, "patterns.npy"), npy.Of(t.patterns, 3, period))); err != nil {
		log.Print("the peers are left out: ", err)
		return nil
	}
	device := map[bool]string{true: "cuda", false: "cpu"}[t.gpu]
	for _, who := range t.peers {
		shares := min(1+processes[who], len(rows))
		for share := range shares {
			cmd := b.command("python3", "peers/arrays.py", who, device, fmt.Sprint(share), fmt.Sprint(shares))
			cmd.Env = append(os.Environ(), fmt.Sprint("NUMEXPR_NUM_THREADS=", runtime.GOMAXPROCS(0)))
			list = append(list, cmd)
		}
	}
	return list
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
	b.faults = append(b.faults, compareSamples(b, row, sample))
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

// compareSamples also waits until every peer has compiled all its rows.
func compareSamples(b *bench, row arrayRow, ours []float32) (faults error) {
	// Peers round each float16 operation, and NumPy sums a column from its top to its bottom.
	tolerance := map[array.Type]float64{array.Float16: 1e-2, array.Float32: 2e-4, array.Float64: 1e-7}[row.t]
	path := filepath.Join(b.dir, "results")
	for _, p := range b.peers {
		p.ask(work{name: row.name()}, map[string]float64{})
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		theirs := make([]float32, len(data)/4)
		_, errDecode := binary.Decode(data, binary.NativeEndian, theirs)
		if err := cmp.Or(err, errDecode, os.Remove(path), agree(ours, theirs, p.cmd.Args[2], tolerance)); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", row.name(), err))
		}
	}
	return faults
}
