//go:build unix && !linux

package ffi

import "errors"

func loadFromMemory([]byte) (*Library, error) { return nil, errors.ErrUnsupported }
