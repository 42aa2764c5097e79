package capture_test

import (
	"fmt"
	"time"

	"github.com/kiln/kiln/internal/capture"
)

func Example() {
	say := func(text string) func() error {
		return func() error {
			_, err := fmt.Println(text)
			return err
		}
	}
	waited := make(chan error)
	err := capture.During(func() error {
		go func() { waited <- capture.Between(say("a wait for the GPU")) }()
		time.Sleep(10 * time.Millisecond)
		return capture.During(say("a capture within a capture"))
	})
	fmt.Println(<-waited, err)
	// Output:
	// a capture within a capture
	// a wait for the GPU
	// <nil> <nil>
}
