package lazy

import "github.com/kiln/kiln"

// Variants counts the kernels that have been planned for a device.
func Variants(dev *kiln.Device) int { return len(engineOf(dev).kernels) }
