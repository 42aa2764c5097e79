// Command build times kiln build on many CUDA C++ files, beside itself on one core and beside make with nvcc. It needs no GPU.
//
//	go build -o kiln ./cmd/kiln
//	go run ./bench/build -kiln ./kiln
//
// Each is a whole process that turns the same files into cubins for sm_90, from an empty cache.
// They take turns, after each has built a few files so that its tools are in memory.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/kiln/kiln/bench/internal/process"
	"github.com/kiln/kiln/bench/internal/sources"
)

const makefile = "out/%.cubin: %.cu common.cuh\n\t$(NVCC) -arch=sm_90 -cubin -o $@ $<\n"

func main() {
	log.SetFlags(0)
	kiln := flag.String("kiln", "kiln", "the kiln `command`")
	nvcc := flag.String("nvcc", filepath.Join(os.Getenv("CUDA_HOME"), "bin", "nvcc"), "the nvcc `command`")
	files := flag.Int("files", 64, "the `number` of files")
	rounds := flag.Int("rounds", 3, "the `number` of timed rounds")
	flag.Parse()
	if *files < 1 || *rounds < 1 {
		log.Fatal("ask for at least one file and one round")
	}
	if err := run(*kiln, *nvcc, *files, *rounds); err != nil {
		log.Fatal(err)
	}
}

type contender struct {
	name        string
	environment []string
	// command builds some sources, or if cubins is set their results, into the folder out.
	command []string
	cubins  bool
	process.Times
}

func run(kiln, nvcc string, files, rounds int) error {
	kiln, errKiln := whole(kiln)
	nvcc, errNVCC := whole(nvcc)
	if err := cmp.Or(errKiln, errNVCC); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	names, err := sources.Write(dir, files)
	if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, "Makefile"), []byte(makefile), 0o600)); err != nil {
		return err
	}
	cores, build := runtime.GOMAXPROCS(0), []string{kiln, "build", "--target", "cuda:sm_90", "-o", "out/"}
	contenders := []*contender{
		{name: "kiln build", command: build},
		{name: "kiln build, one file after another", environment: []string{"GOMAXPROCS=1"}, command: build},
		{name: fmt.Sprintf("make -j%d with nvcc", cores), environment: []string{"NVCC=" + nvcc}, command: []string{"make", "-s", fmt.Sprint("-j", cores)}, cubins: true},
	}
	for round := range 1 + rounds {
		for _, c := range contenders {
			some := names
			if round == 0 {
				some = names[:min(len(names), 4)]
			}
			if err := c.run(dir, some); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d files on %d cores; medians of %d\n\ncommand\ttime\tprocessor time\tkiln build's speed\n", files, cores, rounds)
	for _, c := range contenders {
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f s\t%.1fx\n", c.name, c.Wall(), c.Busy(), c.Wall()/contenders[0].Wall())
	}
	return table.Flush()
}

// whole finds a command by a path that holds in any folder.
func whole(command string) (string, error) {
	path, err := exec.LookPath(command)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (c *contender) run(dir string, names []string) error {
	out, cache := filepath.Join(dir, "out"), filepath.Join(dir, "cache")
	if err := cmp.Or(os.RemoveAll(out), os.RemoveAll(cache), os.Mkdir(out, 0o700)); err != nil {
		return err
	}
	cmd := exec.Command(c.command[0], c.command[1:]...)
	for _, name := range names {
		if c.cubins {
			name = "out/" + strings.TrimSuffix(name, ".cu") + ".cubin"
		}
		cmd.Args = append(cmd.Args, name)
	}
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "KILN_CACHE="+cache), c.environment...)
	if err := c.Run(cmd); err != nil {
		return err
	}
	made, err := os.ReadDir(out)
	if err == nil && len(made) != len(names) {
		err = fmt.Errorf("it made %d files of %d", len(made), len(names))
	}
	return err
}
