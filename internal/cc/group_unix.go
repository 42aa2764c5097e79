//go:build unix

package cc

import (
	"os/exec"
	"syscall"
)

// killTogether makes cancelling a command end the processes that it has started too.
func killTogether(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
