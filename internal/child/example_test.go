package child_test

import (
	"fmt"
	"os/exec"

	"github.com/kiln/kiln/internal/child"
)

func ExampleCombinedOutput() {
	output, err := child.CombinedOutput(exec.Command("go", "unknown"))
	fmt.Printf("%.27s; %v", output, err)
	// Output: go unknown: unknown command; exit status 2
}
