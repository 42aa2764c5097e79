// Package child starts the processes that the library needs: compilers, their tools and workers.
package child

import (
	"bytes"
	"os/exec"
)

// Start starts a command. The C library replaces it as it is loaded, since a process inherits the signal mask of the thread that starts it.
var Start = (*exec.Cmd).Start

// CombinedOutput is that of exec.Cmd, by way of [Start].
func CombinedOutput(cmd *exec.Cmd) ([]byte, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	err := Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	return output.Bytes(), err
}
