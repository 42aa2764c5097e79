package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
)

type devicesReport struct {
	Devices   []kiln.Info `json:"devices"`
	Compilers []component `json:"compilers"`
	Missing   []component `json:"missing"`
}

// component is a family's compiler for a language or, with no language, its devices.
type component struct {
	Family   string `json:"family"`
	Language string `json:"language,omitempty"`
	// Description is what was found, or else what was looked for and what to install.
	Description string `json:"description"`
}

func newDevices() *cobra.Command {
	return &cobra.Command{
		Use:   "devices",
		Short: "List the devices and compilers, and say what to install for the rest",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, broken := findDevices()
			return failed(errors.Join(emit(cmd, r), broken))
		},
	}
}

// findDevices gives an error for each family whose devices are there but do not work.
func findDevices() (r devicesReport, broken error) {
	r = devicesReport{[]kiln.Info{}, []component{}, []component{}}
	for _, family := range kiln.Families() {
		r.Devices = append(r.Devices, family.Devices...)
		if errors.Is(family.Err, kiln.ErrAbsent) {
			r.Missing = append(r.Missing, component{family.Name, "", strings.TrimPrefix(family.Err.Error(), family.Name+": ")})
		} else {
			broken = errors.Join(broken, family.Err)
		}
		for _, c := range family.Compilers {
			if c.Err != nil {
				r.Missing = append(r.Missing, component{family.Name, c.Language, c.Err.Error()})
			} else {
				r.Compilers = append(r.Compilers, component{family.Name, c.Language, c.Description})
			}
		}
	}
	return r, broken
}

func (r devicesReport) String() string {
	var b strings.Builder
	for _, d := range r.Devices {
		fmt.Fprintf(&b, "%s  %s\n  target %s", d.Name, d.Model, d.Target)
		if d.DriverVersion != "" {
			fmt.Fprintf(&b, ", driver %s", d.DriverVersion)
		}
		fmt.Fprintf(&b, ", %s of memory, %d multiprocessors\n", humanize.IBytes(uint64(d.Memory)), d.Multiprocessors)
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
		fmt.Fprintf(&b, "no %s %s: %s\n", c.Family, what, c.Description)
	}
	return b.String()
}
