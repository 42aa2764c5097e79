package nccl

import "golang.org/x/sys/unix"

// yield lets NCCL's threads run, where a rank is bound to one core.
func yield() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
