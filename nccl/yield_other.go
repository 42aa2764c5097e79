//go:build !linux

package nccl

func yield() {}
