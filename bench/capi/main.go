// Command capi times the C library and the Fortran module beside the bare driver and NVRTC, on an NVIDIA GPU.
// It needs gcc, gfortran and CUDA_HOME.
//
//	go run ./capi/install -prefix /tmp/kiln
//	go run ./bench/capi -prefix /tmp/kiln
//
// The contenders take turns in each round.
package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kiln/kiln/bench/internal/process"
)

//go:embed testdata
var files embed.FS

type bench struct {
	// dir has the sources and the caches, and programs what is built.
	dir, programs, prefix  string
	cudaInclude, cudaLib   string
	ranks, sources, rounds int
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.prefix, "prefix", "/usr/local", "the `folder` where the library is installed")
	flag.StringVar(&b.programs, "programs", "", "keep the timed programs in this `folder`, and use any that it has, as on a machine with no gfortran")
	flag.IntVar(&b.ranks, "ranks", 16, "the `number` of ranks")
	flag.IntVar(&b.sources, "files", 30, "the `number` of programs that each builds")
	flag.IntVar(&b.rounds, "rounds", 3, "the `number` of rounds of the ranks")
	only := flag.String("only", "", "time only 'launch' or 'ranks'")
	flag.Parse()
	if min(b.ranks, b.sources, b.rounds) < 1 || !slices.Contains([]string{"", "launch", "ranks"}, *only) {
		log.Fatal("ask for at least one rank, file and round, and for 'launch' or 'ranks'")
	}
	if err := b.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	home := cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda")
	targets, _ := filepath.Glob(filepath.Join(home, "targets", "*", "include", "nvrtc.h"))
	if len(targets) == 0 {
		return fmt.Errorf("%s has no targets/*/include/nvrtc.h; set CUDA_HOME", home)
	}
	b.cudaInclude = filepath.Dir(targets[0])
	b.cudaLib = filepath.Join(b.cudaInclude, "..", "lib")
	if b.dir, err = os.MkdirTemp("", "kiln-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	var errPrefix, errPrograms error
	b.prefix, errPrefix = filepath.Abs(b.prefix)
	b.programs, errPrograms = filepath.Abs(cmp.Or(b.programs, b.dir))
	sources, _ := fs.Sub(files, "testdata")
	if err := cmp.Or(errPrefix, errPrograms, os.MkdirAll(b.programs, 0o700), os.CopyFS(b.dir, sources), b.build()); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if only != "ranks" {
		err = b.launches(table)
	}
	if only != "launch" {
		err = errors.Join(err, table.Flush(), b.builds(table))
	}
	return errors.Join(err, table.Flush())
}

func (b *bench) build() error {
	ours := []string{"-I", filepath.Join(b.prefix, "include"), "-L", filepath.Join(b.prefix, "lib"), "-lkiln"}
	bare := []string{"-I", b.cudaInclude, "-L", b.cudaLib, "-L", filepath.Join(b.cudaLib, "stubs"), "-lnvrtc", "-lcuda"}
	for name, words := range map[string][]string{
		"launch":    slices.Concat([]string{"gfortran", filepath.Join(b.prefix, "include", "kiln.f90"), "launch.f90", "launch.c"}, ours, bare),
		"rank-kiln": slices.Concat([]string{"gcc", "rank.c"}, ours),
		"rank-bare": slices.Concat([]string{"gcc", "-DBARE", "rank.c"}, bare),
	} {
		path := filepath.Join(b.programs, name)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := b.command(words[0], append(words[1:], "-O2", "-o", path)...).Run(); err != nil {
			return fmt.Errorf("building %s: %w", name, err)
		}
	}
	return nil
}

// command has caches of its own: Kiln's, and the one that NVRTC shares with the driver.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = b.dir, os.Stderr
	cmd.Env = append(os.Environ(), "CUDA_INCLUDE="+b.cudaInclude,
		"KILN_CACHE="+filepath.Join(b.caches(), "kiln"), "CUDA_CACHE_PATH="+filepath.Join(b.caches(), "cuda"),
		"LD_LIBRARY_PATH="+strings.Join([]string{filepath.Join(b.prefix, "lib"), b.cudaLib, os.Getenv("LD_LIBRARY_PATH")}, ":"))
	return cmd
}

func (b *bench) caches() string { return filepath.Join(b.dir, "caches") }

// ratio compares round by round.
func ratio(over, under []float64) float64 {
	ratios := make([]float64, len(over))
	for i := range over {
		ratios[i] = over[i] / under[i]
	}
	return process.Median(ratios)
}

var verdicts = map[bool]string{true: "met", false: "MISSED"}

func (b *bench) launches(table io.Writer) error {
	out, err := b.command(filepath.Join(b.programs, "launch")).Output()
	if err != nil {
		return fmt.Errorf("launching: %w", err)
	}
	var seconds [3][]float64
	for line := range strings.Lines(string(out)) {
		var bare, c, fortran float64
		if _, err := fmt.Sscan(line, &bare, &c, &fortran); err != nil {
			return err
		}
		seconds = [3][]float64{append(seconds[0], bare), append(seconds[1], c), append(seconds[2], fortran)}
	}
	fmt.Fprintf(table, "Setting 4 arguments and launching; medians of %d\n\nbare driver\t%.2f µs\t\n", len(seconds[0]), 1e6*process.Median(seconds[0]))
	for i, who := range []string{"C", "Fortran"} {
		times := ratio(seconds[1+i], seconds[0])
		fmt.Fprintf(table, "%s\t%.2f µs\t%.2fx the driver's time, for 1.4x: %s\n", who, 1e6*process.Median(seconds[1+i]), times, verdicts[times <= 1.4])
	}
	_, err = fmt.Fprintln(table)
	return err
}
