package cc

import "os/exec"

// killTogether has nothing to do, since Find gives no compiler here.
func killTogether(*exec.Cmd) {}
