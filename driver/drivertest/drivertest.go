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
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	gokernels "github.com/kiln/kiln/driver/drivertest/internal/kernels"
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
	for _, group := range []struct {
		name  string
		cases []testCase
	}{
		{"Devices", deviceCases},
		{"Memory", memoryCases},
		{"Copies", copyCases},
		{"Streams", streamCases},
		{"Shapes", shapeCases},
		{"Arguments", argumentCases},
		{"Modules", moduleCases},
		{"GoKernels", goCases},
		{"Checks", checkCases},
		{"Sharing", sharingCases},
		{"DriverErrors", driverErrorCases},
		{"Large", largeCases},
		{"Poison", poisonCases},
	} {
		t.Run(group.name, func(t *testing.T) {
			for _, c := range group.cases {
				t.Run(c.name, func(t *testing.T) {
					c.runIn(t, c.in(languages), first.Info(), compiler)
				})
			}
		})
	}
}

func (c testCase) runIn(t *testing.T, languages []driver.Language, info kiln.Info, compiler *kiln.Compiler) {
	if languages == nil {
		t.Skip("the case's language is not under test")
	}
	for _, language := range languages {
		t.Run(strings.Fields(string(language))[0], func(t *testing.T) {
			trial := &trial{T: t, info: info, compiler: compiler, language: language}
			trial.dev = trial.open()
			c.run(trial)
		})
	}
}

// trial is one run of a case, with a Device of its own.
type trial struct {
	*testing.T
	info     kiln.Info
	compiler *kiln.Compiler
	dev      *kiln.Device
	language driver.Language
}

// open returns another Device on the same hardware, which is closed with the case.
func (t *trial) open(options ...kiln.DeviceOption) *kiln.Device {
	t.Helper()
	dev := must(kiln.Open(append(options, kiln.Named(t.info.Name), kiln.WithCompiler(t.compiler))...))(t)
	t.Cleanup(func() {
		if err := dev.Close(); !inPoisonedChild() {
			check(t, err)
		}
	})
	return dev
}

func (t *trial) needGPU() {
	if !t.info.GPU {
		t.Skip("the device is not a GPU")
	}
}

func (t *trial) needCUDA() {
	if !strings.HasPrefix(t.info.Target, "cuda:") {
		t.Skip("the device's target is not CUDA")
	}
}

// source returns a file of kernels. One with no extension is in the trial's language.
func (t *trial) source(file string) kiln.Source {
	switch {
	case path.Ext(file) != "":
		return kiln.Files(kernels, "kernels/"+file)
	case t.language == driver.Go:
		return kiln.Files(gokernels.Source, file+".go")
	}
	return kiln.Files(kernels, "kernels/"+file+".cu")
}

// spell gives a name such as copy_late as the trial's language has it.
func (t *trial) spell(name string) string {
	if t.language != driver.Go || name == "" {
		return name
	}
	words := strings.Split(name, "_")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

// raw returns the argument for n elements at an address, which Kiln neither checks nor orders.
func (t *trial) raw(start kiln.Pointer, n int) any {
	if t.language == driver.Go {
		return kiln.Span{Start: start, Len: n}
	}
	return start
}

func (t *trial) module(file string, options ...kiln.Option) *kiln.Module {
	t.Helper()
	return must(t.dev.Compile(t.Context(), t.source(file), options...))(t)
}

func (t *trial) kernel(file, name string) *kiln.Kernel {
	t.Helper()
	return must(t.module(file).Kernel(t.spell(name)))(t)
}

func (t *trial) stream(options ...kiln.StreamOption) *kiln.Stream {
	t.Helper()
	return must(t.dev.NewStream(options...))(t)
}

// one is the shape of a single thread.
var one = kiln.Grid(1).Block(1)

// Delays for the kernel copy_late. Clocks run at about 1 GHz.
const (
	moment = 20_000_000
	while  = 500_000_000
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) is f's result, or ends the test with f's error.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// errorOf drops a result.
func errorOf[T any](_ T, err error) error { return err }

// refused checks for an error whose message has all the words.
func (t *trial) refused(err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one that says %q", err, word)
		}
	}
}

func (t *trial) is(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func equal[T comparable](t testing.TB, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("got %d elements, want %d", len(got), len(want))
		return
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
			return
		}
	}
}

// holds checks a buffer's contents.
func holds[T comparable](t testing.TB, b *kiln.Buffer[T], want ...T) {
	t.Helper()
	equal(t, must(b.Download())(t), want)
}

func upload[T any](t *trial, values ...T) *kiln.Buffer[T] {
	t.Helper()
	return must(kiln.Upload(t.dev, values))(t)
}

func zeros[T any](t *trial, n int) *kiln.Buffer[T] {
	t.Helper()
	return must(kiln.Alloc[T](t.dev, n))(t)
}

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// count returns n integers from first up.
func count[T int32 | float32](first, n int) []T {
	return tabulate(n, func(i int) T { return T(first + i) })
}

// works checks that the device still computes.
func (t *trial) works() {
	t.Helper()
	x := upload[int32](t, 1, 2)
	check(t, t.kernel("basic", "add").Launch(kiln.For(2), x, 10, 2))
	holds(t, x, 11, 12)
	check(t, t.dev.Check(t.Context()))
}
