package nccl_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/nccl"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Slurm starts a process for each GPU. Each passes a value round a ring, and then all add theirs up.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	rank, size := must(strconv.Atoi(os.Getenv("SLURM_PROCID"))), must(strconv.Atoi(os.Getenv("SLURM_NTASKS")))
	dev := must(kiln.Open(kiln.Named("cuda:" + os.Getenv("SLURM_LOCALID"))))
	defer dev.Close()
	comm := must(nccl.New(ctx, dev, must(nccl.ShareID(ctx, "ring-id", rank, size)), rank, size))
	defer comm.Close()

	mine, theirs := must(kiln.Upload(dev, []float32{float32(rank)})), must(kiln.Alloc[float32](dev, 1))
	err := nccl.Group(ctx, func(ctx context.Context) error {
		return errors.Join(nccl.Send(ctx, comm, mine, (rank+1)%size), nccl.Receive(ctx, comm, theirs, (rank+size-1)%size))
	})
	if err == nil {
		err = nccl.AllReduce(ctx, comm, theirs, theirs, nccl.Sum)
	}
	fmt.Println(must(theirs, err).Download())
}

func ExampleID() {
	sent := nccl.ID{0xca, 0xfe} // in a real program, from NewID
	text := must(sent.MarshalText())

	var received nccl.ID
	err := received.UnmarshalText(text)
	fmt.Printf("%.8s... %v %v\n", text, received == sent, err)
	// Output: cafe0000... true <nil>
}
