// Package headertest runs kiln/math.cuh on the device that KILN_TEST_DEVICE names, or else on cpu with each
// compiler. A binary from go test -c needs no files.
package headertest
