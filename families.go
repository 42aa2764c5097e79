package kiln

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
)

// familyNames lists the drivers in the order that they are searched in, whichever package registered first:
// Kiln's own for GPUs, then plug-ins, then Kiln's own for the host.
func familyNames() []string {
	place := map[string]int{"cuda": -3, "hip": -2, "sycl": -1, "cpu": 1, "interp": 2}
	names := driver.Names()
	slices.SortStableFunc(names, func(a, b string) int { return place[a] - place[b] })
	return names
}

// searchedFamilies leaves out a driver that is slow to start and knows that it has no GPU. Its other devices open by name.
func searchedFamilies() []string {
	return slices.DeleteFunc(familyNames(), func(name string) bool {
		d, _ := driver.Lookup(name)
		slow, ok := d.(interface{ MayHaveGPU() bool })
		return ok && !slow.MayHaveGPU()
	})
}

// rank is lower for a better device. Any GPU comes before the device cpu, and any other device after it, but before the interpreter.
func rank(info Info) int {
	switch family, _, _ := parseDevice(info.Name); {
	case info.GPU:
		return 0
	case family == "cpu":
		return 1
	case family != "interp":
		return 2
	}
	return 3
}

func byRank(a, b Info) int { return rank(a) - rank(b) }

// complete fills in what a driver may leave out of a device's description, and refuses one that lacks more.
func complete(info *Info, family string, index int) error {
	info.Name = fmt.Sprint(family, ":", index)
	if min(info.Memory, int64(info.MaxThreads), int64(info.WarpSize)) < 1 {
		return fmt.Errorf("%s: the driver must give the device's memory, its largest block and the size of its warps, but gives %d, %d and %d",
			info.Name, info.Memory, info.MaxThreads, info.WarpSize)
	}
	info.Model, info.Target, info.Multiprocessors = cmp.Or(info.Model, family), cmp.Or(info.Target, family), max(info.Multiprocessors, 1)
	info.MaxBlock = cmp.Or(info.MaxBlock, [3]int{info.MaxThreads, info.MaxThreads, info.MaxThreads})
	info.MaxGrid = cmp.Or(info.MaxGrid, [3]int{math.MaxInt32, math.MaxUint16, math.MaxUint16})
	return checkCompilers(info)
}

// checkCompilers refuses a device that is not as the compilers of its target assume. Those of a plugin.Toolchain can tell.
func checkCompilers(info *Info) error {
	family, _, _ := strings.Cut(info.Target, ":")
	d, known := driver.Lookup(family)
	if !known {
		return fmt.Errorf("%s: the target %q must start with the name of a driver, and then perhaps a colon and an architecture", info.Name, info.Target)
	}
	for _, c := range d.Compilers() {
		if c, ok := c.(interface{ CheckDevice(*Info) error }); ok {
			if err := c.CheckDevice(info); err != nil {
				return fmt.Errorf("%s: %w", info.Name, err)
			}
		}
	}
	return nil
}
