package abi

import (
	"reflect"

	"github.com/kiln/kiln/driver"
)

// Element returns Go's layout of a type, or nil if it refers to Go memory.
func Element(t reflect.Type) *driver.Type {
	d, _ := describe(t, nil)
	return d
}
