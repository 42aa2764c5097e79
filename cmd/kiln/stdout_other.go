//go:build !unix

package main

import "os"

// reserveStdout returns standard output. Each library has its own handle to
// that here, so a kernel's printf cannot be sent elsewhere.
func reserveStdout() (*os.File, error) { return os.Stdout, nil }
