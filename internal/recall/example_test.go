package recall_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/kiln/kiln/internal/recall"
)

func Example() {
	const tool, source = "upper 1.0", "kernel"
	out, err := recall.Run(context.Background(), func() (recall.Output, error) {
		return recall.Output{Code: []byte(strings.ToUpper(source))}, nil
	}, tool, source)
	fmt.Printf("%s %v\n", out.Code, err)
	// Output: KERNEL <nil>
}
