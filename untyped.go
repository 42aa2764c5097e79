package kiln

import (
	"reflect"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/abi"
)

// Raw is a byte of no type, for callers that have none to give. A buffer of them suits a pointer to
// anything. As an argument, a slice of them is a value as the device lays it out, of which only the size is checked.
type Raw = abi.Raw

// Bytes returns a view of the same memory as bytes. With [Buffer.Elem], it serves code that takes buffers of any type.
func (b *Buffer[T]) Bytes() *Buffer[byte] {
	if b == nil {
		return nil
	}
	return &Buffer[byte]{view: b.view}
}

// Elem describes T, and must not be changed. It is nil for a type that no buffer can hold.
func (*Buffer[T]) Elem() *driver.Type { return abi.Element(reflect.TypeFor[T]()) }
