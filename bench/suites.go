package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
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
	"strings"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/internal/report"
)

// suite gives one table. Each runs in a process of its own, so that it starts cold and its failure harms no other.
type suite struct {
	name, devices, about string
	run                  func(b *bench) error
}

var suites = []suite{
	{"launch", "cuda hip sycl cpu", "launches, typed launches, graphs, traces and allocation", onDevice(launchSuite)},
	{"copy", "cuda hip sycl cpu", "uploads and downloads", onDevice(copySuite)},
	{"compile", "cuda hip sycl cpu", "new kernels, the caches and bundles", onDevice(compileSuite)},
	{"kernels", "cuda sycl cpu", "kernels that compute", onDevice(kernelSuite)},
	{"arrays", "cuda hip sycl cpu", "fused expressions", onArrays(expressionRows)},
	{"operators", "cuda hip sycl cpu", "products, sorting and scatter-add", onArrays(operatorRows)},
	{"command", "cuda hip cpu", "kiln run and kiln eval, start to finish", commandSuite},
	{"build", "cuda cpu", "kiln build and kiln inspect, for NVIDIA's GPUs", buildSuite},
	{"tune", "cuda cpu", "kiln tune and package tune", tuneSuite},
	{"c", "cuda cpu", "launches, copies, allocation and builds from C and Fortran", cSuite},
	{"plugins", "cpu", "launches on the two example plug-ins", pluginSuite},
	{"programs", "cuda cpu", "the five programs of examples/", programSuite},
}

// files has what the suites find in their folder.
//
//go:embed peers tune
var files embed.FS

// orderVariable holds an order in JSON, and so marks the process of a suite.
const orderVariable = "KILN_BENCH_ORDER"

// order is for one suite. With none, it asks only for the device's description.
type order struct {
	Suite string
	Info  kiln.Info
	// Dir is the suite's own folder, and Tools the one that all share.
	Dir, Tools string
}

func (o order) kind() string {
	kind, _, _ := strings.Cut(o.Info.Name, ":")
	return kind
}

func (o order) results() string { return filepath.Join(o.Dir, "table.json") }

// table has no rows yet.
func (o order) table() report.Table {
	model := o.Info.Model + ", driver API " + o.Info.DriverVersion
	if o.kind() == "cpu" {
		text, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
		model = strings.TrimSpace(string(regexp.MustCompile(`(?m)^model name\s*:(.*)|\z`).FindSubmatch(text)[1]) + " " + o.Info.Capability)
	}
	return report.Table{Suite: o.Suite, Device: o.kind(), Hardware: fmt.Sprintf("%s, %d CPUs", model, runtime.GOMAXPROCS(0))}
}

// give runs this program again, with the same flags.
func (o order) give(ctx context.Context) ([]byte, error) {
	self, errSelf := os.Executable()
	text, err := json.Marshal(o)
	if err := cmp.Or(errSelf, err); err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeout(ctx, *limit)
	defer stop()
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), orderVariable+"="+string(text)), os.Stderr
	// An interrupt lets it end its peers.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second
	output, err := cmd.Output()
	return output, cmp.Or(ctx.Err(), err)
}

// runSuites never loads a driver, which would then start sooner in the processes that are timed.
func runSuites(ctx context.Context, names []string) (tables []report.Table, err error) {
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	o := order{Tools: toolFolder(dir)}
	description, err := o.give(ctx)
	if err := cmp.Or(err, json.Unmarshal(description, &o.Info)); err != nil {
		return nil, fmt.Errorf("opening the device: %w", err)
	}
	if names, err = choose(names, o.kind()); err != nil {
		return nil, err
	}
	var failed []string
	for _, name := range names {
		o.Suite, o.Dir = name, filepath.Join(dir, name)
		start := time.Now()
		t := o.outcome(ctx)
		if len(t.Faults) > 0 {
			failed = append(failed, name)
		}
		if len(t.Rows)+len(t.Faults) > 0 {
			fmt.Printf("%vThe suite took %v.\n\n", t, time.Since(start).Round(time.Second))
			tables = append(tables, t)
			err = keep(t)
		}
		if err := cmp.Or(err, ctx.Err(), os.RemoveAll(o.Dir)); err != nil {
			return tables, err
		}
	}
	if failed != nil {
		err = fmt.Errorf("these suites had faults: %s", strings.Join(failed, ", "))
	}
	return tables, err
}

func choose(names []string, kind string) ([]string, error) {
	var apply []string
	for _, s := range suites {
		if slices.Contains(strings.Fields(s.devices), kind) {
			apply = append(apply, s.name)
		}
	}
	if apply == nil {
		return nil, fmt.Errorf("there is no suite for %s; 'kiln devices' says why there is no better device", kind)
	}
	for _, name := range names {
		if !slices.Contains(apply, name) {
			return nil, fmt.Errorf("%s is none of the suites for %s: %s; flags come before suites", name, kind, strings.Join(apply, ", "))
		}
	}
	if len(names) == 0 {
		return apply, nil
	}
	return names, nil
}

// outcome runs a suite. If its process fails, the table has the rows until then.
func (o order) outcome(ctx context.Context) report.Table {
	t := o.table()
	_, errRun := o.give(ctx)
	saved, errRead := report.Read(o.results())
	if len(saved) == 1 {
		t = saved[0]
	}
	if err := cmp.Or(errRun, errRead); err != nil {
		t.Faults = append(t.Faults, "the suite ended early: "+err.Error())
	}
	return t
}

func keep(t report.Table) error {
	if *out == "" {
		return nil
	}
	earlier, err := report.Read(*out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return report.Write(*out, append(earlier, t))
}

// obey is all that the process of a suite does.
func obey(ctx context.Context, text string) error {
	b := &bench{ctx: ctx, random: rand.New(rand.NewPCG(*seed, 2)), times: map[cell][]float64{}}
	if err := json.Unmarshal([]byte(text), &b.order); err != nil {
		return err
	}
	if b.Suite == "" {
		dev, err := kiln.Open(kiln.Named(*device))
		if err != nil {
			return err
		}
		defer dev.Close()
		return json.NewEncoder(os.Stdout).Encode(dev.Info())
	}
	log.SetPrefix(b.Suite + ": ")
	b.header = b.table()
	err := cmp.Or(os.CopyFS(b.Dir, files), b.empty("suite"), setenv(b.caches("suite")...))
	if *device != "" {
		err = cmp.Or(err, setenv("KILN_DEVICE="+*device))
	}
	if err != nil {
		return err
	}
	defer b.beside()
	b.fault(suites[slices.IndexFunc(suites, func(s suite) bool { return s.name == b.Suite })].run(b))
	return b.save()
}

// onDevice is for a suite that times Kiln in its own process.
func onDevice(run func(b *bench) error) func(b *bench) error {
	return func(b *bench) (err error) {
		if err := setenv(noDriverCache); err != nil {
			return err
		}
		if b.dev, err = kiln.Open(kiln.Named(b.Info.Name)); err != nil {
			return err
		}
		defer b.dev.Close()
		switch b.kind() {
		case "cpu":
			b.rest = 5 * time.Millisecond
		case "sycl":
			b.rest, b.best = time.Millisecond, true
		}
		return run(b)
	}
}
