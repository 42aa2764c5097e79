//go:build !linux

package host

func adviseHuge([]byte) {}
