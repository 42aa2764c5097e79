package kiln

import (
	"reflect"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/abi"
)

// Bytes returns a view of the same memory as bytes. With [Buffer.Elem], it serves code that takes buffers of any type.
func (b *Buffer[T]) Bytes() *Buffer[byte] {
	if b == nil {
		return nil
	}
	return &Buffer[byte]{view: b.view}
}

// Elem describes T, and must not be changed. It is nil for a type that no buffer can hold.
func (*Buffer[T]) Elem() *driver.Type { return abi.Element(reflect.TypeFor[T]()) }
