// Command search finds the nearest of a million vectors, for clients that ask over HTTP.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/npy"
)

var (
	address    = flag.String("listen", "127.0.0.1:8080", "the address to serve at")
	path       = flag.String("vectors", "", "a .npy file with a vector in each row (default: random ones)")
	count      = flag.Int("count", 0, "how many random vectors (default: as suits the device)")
	dimensions = flag.Int("dimensions", 128, "the length of each")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; -h lists them", flag.Arg(0))
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	// A GPU takes about as long to start as the file to read.
	var file *npy.Array
	var reading errgroup.Group
	if *path != "" {
		reading.Go(func() (err error) {
			file, err = npy.ReadFile(*path)
			return err
		})
	}
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if err := reading.Wait(); err != nil {
		return err
	}
	n := 50_000
	if dev.Info().GPU {
		n = 1_000_000
	}
	vectors := array.Uniform(dev, array.Float32, 1, cmp.Or(*count, n), *dimensions)
	if file != nil {
		vectors = array.FromNPY(dev, file)
	}
	x, err := newIndex(ctx, vectors)
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	interrupted, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("%d vectors on %v. POST {\"vector\": [%d numbers], \"k\": 10}\n", x.count, dev, x.dimensions)
	fmt.Printf("listening on http://%s/search\n", listener.Addr())
	server := &http.Server{Handler: newHandler(ctx, x), ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-interrupted.Done():
		stop() // A second signal ends the process at once.
		return server.Shutdown(ctx)
	}
}
