// Package driver is the contract between Kiln and its back ends.
//
// A back end is thin. Kiln checks arguments, orders work across streams, caches
// compiled code and tracks lifetimes once for all of them; a back end moves
// bytes, loads an [Image] and launches it. Programs use package kiln, not this one.
package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Errors that Kiln acts on. A back end wraps them with the cause.
var (
	// ErrAbsent means that the machine has no such hardware or software, as
	// opposed to having it in a broken state.
	ErrAbsent = errors.New("not available")
	// ErrOutOfMemory means that an allocation failed and the device still works.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrPoisoned means that the device will fail every later call of this process.
	ErrPoisoned = errors.New("the device is permanently unusable in this process")
)

// Driver is one family of devices, with the compilers that target it.
type Driver interface {
	// Devices lists the family's devices. With none to list, the error wraps
	// ErrAbsent and says what was looked for and what to install. Devices that
	// lack only a compiler are listed with such an error, and open only by name.
	Devices() ([]Info, error)
	// Open starts the device at an index of that list.
	Open(index int) (Device, error)
	// Compilers lists the family's compilers. They need no device.
	Compilers() []Compiler
}

// Info describes a device. A driver must give Memory, WarpSize and MaxThreads. If it leaves out
// Model, Target, Multiprocessors, MaxBlock or MaxGrid, Kiln fills them in.
type Info struct {
	// Name is what opens the device, such as "cuda:0". Kiln fills it in.
	Name string `json:"name"`
	// Model is the vendor's name for the hardware.
	Model string `json:"model"`
	// GPU says whether the device answers to the name "gpu", and is preferred to the host's cores.
	GPU bool `json:"gpu"`
	// Target is what code is compiled for, such as "cuda:sm_90".
	Target string `json:"target"`
	// Capability is the hardware generation, such as "9.0".
	Capability string `json:"capability"`
	// DriverVersion is the API version that the installed driver offers.
	DriverVersion string `json:"driverVersion"`
	// Memory is the total device memory in bytes.
	Memory          int64 `json:"memory"`
	Multiprocessors int   `json:"multiprocessors"`
	WarpSize        int   `json:"warpSize"`
	// SharedMemory is the most static plus dynamic shared memory of one block, in bytes.
	SharedMemory int `json:"sharedMemory"`
	// MaxThreads is the most threads in one block.
	MaxThreads int    `json:"maxThreads"`
	MaxBlock   [3]int `json:"maxBlock"`
	MaxGrid    [3]int `json:"maxGrid"`
	// Multiprocessor is what the blocks on one multiprocessor share. It is zero where that is not known, as on the host's cores.
	Multiprocessor Multiprocessor `json:"multiprocessor,omitzero"`
	// Cooperative and Clusters say whether the device has such launches.
	Cooperative bool `json:"cooperative"`
	Clusters    bool `json:"clusters"`
	// NoFloat64 says that kernels cannot use that type, so that arrays of other types must do without it.
	NoFloat64 bool `json:"noFloat64,omitzero"`
	// CostlyModules says that a module takes longer to build than a kernel in it, so the kernels of an evaluation share one.
	CostlyModules bool `json:"-"`
}

// Multiprocessor gives the most that one multiprocessor holds at once.
type Multiprocessor struct {
	Threads   int `json:"threads"`
	Blocks    int `json:"blocks"`
	Registers int `json:"registers"`
	// SharedMemory is in bytes, and includes ReservedShared for each block, which the driver takes.
	SharedMemory   int `json:"sharedMemory"`
	ReservedShared int `json:"reservedShared"`
}

var registry struct {
	sync.Mutex
	names   []string
	drivers map[string]Driver
}

// Register makes a driver available under a name, which starts the names of its devices and
// targets. It is meant for init functions, and panics where [Add] gives an error.
func Register(name string, d Driver) {
	if err := Add(name, d); err != nil {
		panic("driver: " + err.Error())
	}
}

// Add is Register for a driver that is found while the program runs. A name
// is of lower-case ASCII letters, digits, "-" and "_", and is not taken.
func Add(name string, d Driver) error {
	registry.Lock()
	defer registry.Unlock()
	switch _, taken := registry.drivers[name]; {
	case name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "":
		return fmt.Errorf("%q cannot name a driver: use lower-case letters, digits, - and _", name)
	case taken || name == "gpu":
		return fmt.Errorf("the name %q is taken by another kind of device", name)
	case d == nil:
		return fmt.Errorf("the driver %q is nil", name)
	}
	if registry.drivers == nil {
		registry.drivers = map[string]Driver{}
	}
	registry.names = append(registry.names, name)
	registry.drivers[name] = d
	return nil
}

// Names lists the registered drivers in the order of registration.
func Names() []string {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.names)
}

// Lookup finds a registered driver.
func Lookup(name string) (Driver, bool) {
	registry.Lock()
	defer registry.Unlock()
	d, ok := registry.drivers[name]
	return d, ok
}
