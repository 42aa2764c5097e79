package nccl

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
)

// With one GPU, each process claims a host of its own, so that NCCL lets them share it, and joins them by sockets.
func TestRanksOfProcesses(t *testing.T) {
	if !onGPU {
		t.Skip("KILN_TEST_DEVICE is not cuda")
	}
	names := gpus(t)
	if rank, err := strconv.Atoi(os.Getenv("KILN_TEST_RANK")); err == nil {
		beRank(t, names[rank%len(names)], os.Getenv("KILN_TEST_MEETING"), rank)
		return
	}
	var ranks sync.WaitGroup
	path := t.TempDir() + "/id"
	for rank := range 2 {
		child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.v", "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fmt.Sprint("KILN_TEST_RANK=", rank), "KILN_TEST_MEETING="+path)
		if len(names) == 1 {
			child.Env = append(child.Env, fmt.Sprint("NCCL_HOSTID=rank", rank))
		}
		ranks.Go(func() {
			out, err := child.CombinedOutput()
			t.Logf("rank %d:\n%s", rank, out)
			is(t, err, nil)
		})
	}
	ranks.Wait()
}

func beRank(t *testing.T, name, path string, rank int) {
	dev := device(t, name)
	meet := func() ID { return must(ShareID(t.Context(), path, rank, 2)) }
	c := must(New(t.Context(), dev, meet(), rank, 2))
	exercise(t, c)
	if rank == 0 {
		stuck(t, c)
		aborted(t, c, context.Canceled)
	}
	id := meet()
	if rank == 1 {
		t.Log("the rank that was left closes with", c.Close())
	}
	c = must(New(t.Context(), dev, id, rank, 2))
	sums[int32](t, c, 4, 8)
	is(t, c.Close(), nil)
}
