package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

type devicesReport struct {
	Devices   []device    `json:"devices"`
	Compilers []component `json:"compilers"`
	Missing   []component `json:"missing"`
}

// device is a device's description, with the bytes that are free now.
type device struct {
	kiln.Info
	FreeMemory int64 `json:"freeMemory"`
}

// component is a family's compiler for a language or, with no language, its devices.
type component struct {
	Family   string `json:"family"`
	Language string `json:"language,omitempty"`
	// Description is what was found, or else what was looked for and what to install.
	Description string `json:"description"`
	// brief is Description without the places that were searched, or "".
	brief string
}

func newDevices() *cobra.Command {
	return &cobra.Command{
		Use:   "devices",
		Short: "List the devices and compilers, and say what to install for the rest",
		Example: `  kiln devices
  KILN_PLUGINS=./libtiny.so kiln devices --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, broken := findDevices()
			return failed(errors.Join(emit(cmd, r), broken))
		},
	}
}

// findDevices gives an error for each family whose devices are there but do not work.
func findDevices() (r devicesReport, broken error) {
	r = devicesReport{[]device{}, []component{}, []component{}}
	for _, family := range kiln.Families() {
		for _, info := range family.Devices {
			free, err := freeMemory(info.Name)
			r.Devices, broken = append(r.Devices, device{info, free}), errors.Join(broken, err)
		}
		if errors.Is(family.Err, kiln.ErrAbsent) {
			r.Missing = append(r.Missing, component{Family: family.Name, Description: strings.TrimPrefix(family.Err.Error(), family.Name+": ")})
		} else {
			broken = errors.Join(broken, family.Err)
		}
		for _, c := range family.Compilers {
			each := component{Family: family.Name, Language: c.Language, Description: c.Description}
			if c.Err == nil {
				r.Compilers = append(r.Compilers, each)
				continue
			}
			// Where there is no such device, the places that were searched for its compiler are left to --json.
			if search, ok := errors.AsType[*driver.SearchError](c.Err); ok && len(family.Devices) == 0 {
				each.brief = search.Err.Error()
			}
			each.Description = c.Err.Error()
			r.Missing = append(r.Missing, each)
		}
	}
	return r, broken
}

// freeMemory is 0 for a device that is too full to be opened.
func freeMemory(name string) (int64, error) {
	dev, err := kiln.Open(kiln.Named(name))
	if errors.Is(err, kiln.ErrOutOfMemory) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	stats, err := dev.Memory()
	return stats.Free, errors.Join(err, dev.Close())
}

func (r devicesReport) String() string {
	var b strings.Builder
	for _, d := range r.Devices {
		fmt.Fprintf(&b, "%s  %s\n  target %s", d.Name, d.Model, d.Target)
		if d.DriverVersion != "" {
			fmt.Fprintf(&b, ", driver %s", d.DriverVersion)
		}
		units := "cores"
		if d.GPU {
			units = "multiprocessors"
		}
		fmt.Fprintf(&b, ", %s of memory (%s free), %d %s\n",
			humanize.IBytes(uint64(d.Memory)), humanize.IBytes(uint64(d.FreeMemory)), d.Multiprocessors, units)
		fmt.Fprintf(&b, "  warps of %d threads; blocks of up to %d threads and %d bytes of shared memory\n",
			d.WarpSize, d.MaxThreads, d.SharedMemory)
	}
	for _, c := range r.Compilers {
		fmt.Fprintf(&b, "%s compiler for %s: %s\n", c.Family, c.Language, c.Description)
	}
	for _, c := range r.Missing {
		what := "devices"
		if c.Language != "" {
			what = "compiler for " + c.Language
		}
		fmt.Fprintf(&b, "no %s %s: %s\n", c.Family, what, cmp.Or(c.brief, c.Description))
	}
	return b.String()
}
