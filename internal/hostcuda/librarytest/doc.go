// Package librarytest tests the library that CUDA C++ has on the cpu device.
//
// The tests run on the device that KILN_TEST_DEVICE names, which is cpu unless it is set. On a GPU they check
// the references themselves, and compare the two devices. The test binary needs no files.
package librarytest
