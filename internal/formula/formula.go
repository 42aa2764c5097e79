// Package formula is the kernel code that arrays need besides package gmath: derivatives and random numbers.
// Package scalar compiles each function, by its name, from the source.
package formula
