//go:build unix

package main

// #include <unistd.h>
// #include "private.h"
// extern char **environ;
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"
)

// followHost takes in what the host has changed since the library was loaded: its handlers, and its variables, of which Go has a copy.
func followHost() {
	C.kiln_follow_signals()
	set := map[string]bool{}
	// The errors are for names that nobody can ask for.
	for at := C.environ; at != nil && *at != nil; at = (**C.char)(unsafe.Add(unsafe.Pointer(at), unsafe.Sizeof(*at))) {
		name, value, _ := strings.Cut(C.GoString(*at), "=")
		if !set[name] && os.Getenv(name) != value {
			_ = os.Setenv(name, value)
		}
		set[name] = true
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !set[name] {
			_ = os.Unsetenv(name)
		}
	}
}

// launcherNumber returns the number that starts the first of some variables that has one.
func launcherNumber(variables ...string) (n int, found bool) {
	for _, name := range variables {
		if _, err := fmt.Sscanf(os.Getenv(name), "%d", &n); err == nil && n >= 0 {
			return n, true
		}
	}
	return 0, false
}

// Slurm comes last, since mpirun within a job leaves its variables as they were for the job's script.
func localRank() int {
	rank, _ := launcherNumber("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")
	return rank
}

// allowedCores is what Go would use by itself. It heeds the process's affinity and its container's limit.
var allowedCores = runtime.GOMAXPROCS(0)

// coresBesideGPU is enough to keep up with the bus, at the sizes that a rank copies.
const coresBesideGPU = 4

func init() { useCores(false) }

// useCores bounds Kiln's threads by this rank's share of the node, and by a few unless kernels run on the host.
func useCores(onHost bool) {
	if cores, _ := launcherNumber("GOMAXPROCS"); cores > 0 {
		runtime.GOMAXPROCS(cores)
		return
	}
	cores, found := launcherNumber("OMP_NUM_THREADS")
	if !found {
		ranks, _ := launcherNumber("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE")
		cores = int(C.sysconf(C._SC_NPROCESSORS_ONLN)) / max(ranks, 1)
	}
	if !onHost {
		cores = min(cores, coresBesideGPU)
	}
	runtime.GOMAXPROCS(max(min(cores, allowedCores), 1))
}
