// Package drivertest is the conformance suite of Kiln's back ends. A back end
// registers its driver, and runs the suite in one line:
//
//	func TestDevice(t *testing.T) { drivertest.Run(t, "mine:0") }
//
// The suite uses only package kiln. Its kernels are Go and CUDA C++ and are embedded,
// so a test binary needs no files. It runs each language that the device can compile.
// A case that does not apply to a device, going by that and its [kiln.Info], is skipped.
//
// Three groups of subtests provoke failures in the native driver. Under a checker
// such as compute-sanitizer, leave them out with -test.skip '/(DriverErrors|Large|Poison)':
//
//   - DriverErrors makes calls that the driver must refuse.
//   - Large takes all of the device's memory, and over 2 GiB of the host's.
//   - Poison makes a kernel fault. It runs the test binary again to do so.
package drivertest

import (
	"embed"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

//go:embed kernels
var kernels embed.FS

type testCase struct {
	name string
	run  func(*trial)
	in   scope
}

// scope picks, of the languages under test, those in which a case runs.
type scope func([]driver.Language) []driver.Language

var (
	inEach       scope = func(all []driver.Language) []driver.Language { return all }
	inAny        scope = func(all []driver.Language) []driver.Language { return all[:1] }
	inGo, inCUDA       = only(driver.Go), only(driver.CUDA)
)

func only(language driver.Language) scope {
	return func(all []driver.Language) []driver.Language {
		if slices.Contains(all, language) {
			return []driver.Language{language}
		}
		return nil
	}
}

// installed lists the languages whose compilers work for a device.
func installed(t *testing.T, info kiln.Info) (languages []driver.Language) {
	name, _, _ := strings.Cut(info.Target, ":")
	for _, family := range kiln.Families() {
		for _, c := range family.Compilers {
			switch {
			case family.Name != name:
			case errors.Is(c.Err, kiln.ErrAbsent):
				t.Logf("%s is not tested: %v", c.Language, c.Err)
			default:
				check(t, c.Err)
				languages = append(languages, driver.Language(c.Language))
			}
		}
	}
	if languages == nil {
		t.Fatalf("%s has no compiler", info.Name)
	}
	return languages
}

// Run tests the device of a name such as "cuda:0", in the languages given or else in all that it has.
func Run(t *testing.T, device string, languages ...driver.Language) {
	compiler := must(kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff}))(t)
	t.Cleanup(func() { check(t, compiler.Close()) })
	// Each case opens the device anew, which is quick while this keeps its context alive.
	first := must(kiln.Open(kiln.Named(device)))(t)
	t.Cleanup(func() {
		if err := first.Close(); !inPoisonedChild() {
			check(t, err)
		}
	})
	if len(languages) == 0 {
		languages = installed(t, first.Info())
	}
	common := suite{info: first.Info(), compiler: compiler}
	if slices.Contains(languages, driver.Go) {
		common.pace = common.measurePace(t)
	}
	for _, group := range []struct {
		name  string
		cases []testCase
	}{
		{"Devices", deviceCases},
		{"Memory", memoryCases},
		{"Copies", copyCases},
		{"Peers", peerCases},
		{"BatchPointers", batchCases},
		{"Streams", streamCases},
		{"Shapes", shapeCases},
		{"Occupancy", occupancyCases},
		{"Together", togetherCases},
		{"Arguments", argumentCases},
		{"Modules", moduleCases},
		{"GoKernels", goCases},
		{"Checks", checkCases},
		{"Graphs", graphCases},
		{"Sharing", sharingCases},
		{"DriverErrors", driverErrorCases},
		{"Large", largeCases},
		{"Poison", poisonCases},
	} {
		t.Run(group.name, func(t *testing.T) {
			for _, c := range group.cases {
				t.Run(c.name, func(t *testing.T) {
					c.runIn(t, c.in(languages), common)
				})
			}
		})
	}
}

func (c testCase) runIn(t *testing.T, languages []driver.Language, common suite) {
	if languages == nil {
		t.Skip("the case's language is not under test")
	}
	for _, language := range languages {
		t.Run(strings.Fields(string(language))[0], func(t *testing.T) {
			trial := &trial{T: t, suite: common, language: language}
			trial.dev = trial.open()
			c.run(trial)
		})
	}
}

// suite is what all cases share.
type suite struct {
	info     kiln.Info
	compiler *kiln.Compiler
	// pace is the constant Pace of the Go kernels, or 0 until it is known.
	pace int
}

// measurePace times the loop with which Go kernels, having no clock, make a delay. It
// takes enough rounds that the launch itself, however busy the machine, is a small part.
func (s suite) measurePace(parent *testing.T) int {
	t := &trial{T: parent, suite: s, language: driver.Go}
	t.dev = t.open()
	late := t.kernel("basic", "copy_late")
	took := func(rounds int) time.Duration {
		least := time.Hour
		for range 8 {
			start := must(t.dev.Stream().Record())(t)
			check(t, late.Launch(one, nil, nil, 0, rounds))
			least = min(least, must(must(t.dev.Stream().Record())(t).Since(t.Context(), start))(t))
		}
		return least
	}
	rounds := 20_000
	before, least := took(rounds/4), took(rounds)
	// A time that has not grown with the rounds is that of waiting for a core.
	for (least < 2*time.Millisecond || least < 3*before) && least < 100*time.Millisecond && rounds < 1<<26 {
		rounds *= 4
		before, least = least, took(rounds)
	}
	check(t, t.dev.Close())
	return int(least) / rounds
}
