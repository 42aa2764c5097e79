package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const makefile = "out/%.cubin: %.cu common.cuh\n\t$(NVCC) -arch=sm_90 -cubin -o $@ $<\n"

// buildSuite times whole processes, and needs the CUDA toolkit but no GPU.
func buildSuite(b *bench) error {
	if _, err := os.Stat(cudaTool("nvcc")); err != nil {
		log.Print("it is left out, for CUDA_HOME has no nvcc: ", err)
		return nil
	}
	// That is 64 on 16 cores.
	names, err := writeSources(b.Dir, b.size(min(64, 4*runtime.GOMAXPROCS(0)), 1))
	if err := cmp.Or(err, os.WriteFile(filepath.Join(b.Dir, "Makefile"), []byte(makefile), 0o600)); err != nil {
		return err
	}
	for _, some := range [][]string{names[:1], names} {
		name := fmt.Sprint("kiln build, CUDA files: ", len(some))
		works := coldAndWarm(name, func(cold bool) ([]entrant, error) { return b.builders(some, cold) })
		if len(some) > 1 {
			works = append(works, work{name + ", one after another", 1, func(b *bench) ([]entrant, error) {
				entrants, err := b.builders(some, true, "GOMAXPROCS=1")
				return entrants[:1], err
			}, nil})
		}
		b.measure(3, works...)
	}
	libraries := []string{filepath.Join(cudaPath("lib"), "libcublasLt.so"), filepath.Join(cudaPath("lib"), "libcurand.so")}
	if *library != "" {
		libraries = []string{*library}
	}
	for _, path := range libraries {
		b.measureInspection(path)
	}
	return nil
}

// builders turn the same files into cubins for sm_90: kiln build, and make with nvcc on all cores.
func (b *bench) builders(names []string, cold bool, settings ...string) ([]entrant, error) {
	kiln, err := b.tool(kilnTool)
	ours, theirs := []string{"build", "--target", "cuda:sm_90", "-o", "out/"}, []string{"-s", fmt.Sprint("-j", runtime.GOMAXPROCS(0))}
	for _, name := range names {
		ours, theirs = append(ours, name), append(theirs, "out/"+strings.TrimSuffix(name, ".cu")+".cubin")
	}
	out := filepath.Join(b.Dir, "out")
	check := func() error {
		made, err := os.ReadDir(out)
		if err == nil && len(made) != len(names) {
			err = fmt.Errorf("it made %d files of %d", len(made), len(names))
		}
		return cmp.Or(err, os.RemoveAll(out), os.Mkdir(out, 0o700))
	}
	entrants := []entrant{b.whole(us, us, cold, func() *exec.Cmd { return with(b.command(kiln, ours...), settings...) }).then(check)}
	if invited.MatchString(nvcc) {
		entrants = append(entrants, b.whole(nvcc, nvcc, cold, func() *exec.Cmd { return with(b.command("make", theirs...), "NVCC="+cudaTool("nvcc")) }).then(check))
	}
	return entrants, cmp.Or(err, os.MkdirAll(out, 0o700))
}

// measureInspection lists every kernel's resources for every target.
func (b *bench) measureInspection(path string) {
	const who = "cuobjdump"
	info, errStat := os.Stat(path)
	path, err := filepath.Abs(path)
	if err := cmp.Or(errStat, err); err != nil {
		log.Print("kiln inspect is left out: ", err)
		return
	}
	b.measure(3, work{fmt.Sprintf("kiln inspect of %s, %d MB", info.Name(), info.Size()/1e6), 1, func(b *bench) ([]entrant, error) {
		kiln, err := b.tool(kilnTool)
		entrants := []entrant{b.whole(us, us, false, func() *exec.Cmd { return b.command(kiln, "inspect", path) })}
		if invited.MatchString(who) {
			entrants = append(entrants, b.whole(who, who, false, func() *exec.Cmd { return b.command(cudaTool(who), "-res-usage", path) }))
		}
		return entrants, err
	}, nil})
}
