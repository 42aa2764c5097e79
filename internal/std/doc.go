// Package std has, in its folders, what kernels get in place of Go's standard packages.
package std
