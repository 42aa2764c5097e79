// Package process times whole commands.
package process

import (
	"os"
	"os/exec"
	"slices"
	"time"
)

// Times holds the seconds of each run of a command. The first run is not counted.
type Times struct{ wall, busy []float64 }

// Run runs a command, and passes on its messages.
func (t *Times) Run(cmd *exec.Cmd) error {
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	t.wall = append(t.wall, time.Since(start).Seconds())
	t.busy = append(t.busy, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	return nil
}

// Wall returns the median time of a run.
func (t *Times) Wall() float64 { return Median(t.wall[1:]) }

// Busy returns the median processor time of a run, with that of the command's children.
func (t *Times) Busy() float64 { return Median(t.busy[1:]) }

// Median returns the middle one of some times, of which there is at least one.
func Median(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
