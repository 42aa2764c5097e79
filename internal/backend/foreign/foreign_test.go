package foreign_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/driver/drivertest"
	"github.com/kiln/kiln/internal/backend/foreign"
	"github.com/kiln/kiln/internal/testenv"
)

const root, testdata = "../../..", "internal/backend/foreign/testdata/"

func edited(t *testing.T, edit string) string {
	return testenv.BuildPlugin(t, root, testdata+"edited.c", "-include", "stddef.h", "-DEDIT="+edit)
}

// register does nothing the second time, as with -count.
func register(t *testing.T, library string) string {
	t.Setenv("CC", testenv.Tool(t, "gcc"))
	name, family, err := foreign.Load(library)
	if err != nil {
		t.Fatal(err)
	}
	if _, known := driver.Lookup(name); !known {
		driver.Register(name, family)
	}
	return name
}

// CUDA C++ is slow to compile. docs/plugins.md has the command that runs it too.
func TestTiny(t *testing.T) {
	library := testenv.BuildPlugin(t, root, "examples/plugin-c/tiny.c", "-pedantic", "-Wall", "-Werror")
	drivertest.Run(t, register(t, library), driver.Go)
}

// A table may end after its required entries.
func TestLeastTable(t *testing.T) {
	drivertest.Run(t, register(t, edited(t, `t.name = "least"; t.size = offsetof(kiln_plugin, open); t.open = (void *)1`)), driver.Go)
}

func TestWholeTable(t *testing.T) {
	drivertest.Run(t, register(t, testenv.BuildPlugin(t, root, testdata+"queued.c"))+":1")
}

func TestLaterHeader(t *testing.T) {
	_, family, err := foreign.Load(edited(t, "t.size = sizeof all; t.describe = later"))
	if err != nil {
		t.Fatal(err)
	}
	if infos, err := family.Devices(); len(infos) != 1 || infos[0].Model != "Tiny plug-in" || !infos[0].CostlyModules {
		t.Errorf("got %+v, %v", infos, err)
	}
}

func TestBadTables(t *testing.T) {
	for edit, want := range map[string]string{
		"t.version = 2": "is of version 2, and this Kiln speaks version 1",
		"return NULL":   "has no table of version 1",
		"t.size = 0":    "set that to sizeof(kiln_plugin)",
		"t.size = offsetof(kiln_plugin, function)":   "lacks function, launch",
		"t.name = 0; t.upload = 0; t.host_alloc = 0": "lacks name, upload, host_alloc (which goes with host_free)",
		"t.build = (void *)1":                        "lacks tools (which goes with build)",
		"t.stream_create = (void *)1":                "lacks copy (which goes with stream_create), fill (",
		`t.takes = "spirv"`:                          `takes "spirv", which is none of ["c" `,
		"t.describe = absent":                        "not available: install the card",
		"t.describe = endless":                       "must give KILN_ABSENT after the last",
	} {
		_, family, err := foreign.Load(edited(t, edit))
		if err == nil {
			_, err = family.Devices()
		}
		if !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, driver.ErrAbsent) != strings.HasSuffix(edit, "absent") {
			t.Errorf("%s gives %v, want %q", edit, err, want)
		}
	}
}

// The system's loader would end the process.
func TestALibraryCutShort(t *testing.T) {
	library := edited(t, "")
	if err := os.Truncate(library, 3000); err != nil {
		t.Fatal(err)
	}
	if _, _, err := foreign.Load(library); !strings.Contains(fmt.Sprint(err), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedLaunchFailsTheWait(t *testing.T) {
	compiler, err := kiln.NewCompiler(kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	dev, openErr := kiln.Open(kiln.Named(register(t, edited(t, `t.name = "failing"; t.launch = refuse`))), kiln.WithCompiler(compiler))
	if err := cmp.Or(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	m, err := dev.Compile(t.Context(), kiln.Text("k.go", "package k\nimport \"github.com/kiln/kiln/gpu\"\nfunc Idle(gpu.Thread) {}"))
	if err != nil {
		t.Fatal(err)
	}
	k, err := m.Kernel("Idle")
	if err == nil {
		err = cmp.Or(k.Launch(kiln.For(1)), dev.Wait(t.Context()))
	}
	if want := "running Idle: launch: the fan has stopped"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
