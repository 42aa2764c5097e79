package cc

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/kiln/kiln/driver"
)

// level is a set of instructions. It includes the earlier levels of its architecture.
type level struct {
	name, arch string
	// flags spell out what the level adds, since older compilers do not know its name.
	flags   string
	present bool
}

var levels = []level{
	{"x86-64", "amd64", "-march=x86-64 -mtune=generic", true},
	{"x86-64-v2", "amd64", "-mcx16 -msahf -mpopcnt -msse4.2",
		cpu.X86.HasCX16 && cpu.X86.HasPOPCNT && cpu.X86.HasSSE3 && cpu.X86.HasSSSE3 && cpu.X86.HasSSE41 && cpu.X86.HasSSE42},
	// F16C, LZCNT and MOVBE came no later than the rest, on every processor.
	{"x86-64-v3", "amd64", "-mavx2 -mbmi -mbmi2 -mfma -mf16c -mlzcnt -mmovbe",
		cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasFMA},
	{"x86-64-v4", "amd64", "-mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mprefer-vector-width=512",
		cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512CD && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL},
	{"armv8-a", "arm64", "-march=armv8-a", true},
}

// runnable lists the levels that the processor has, lowest first.
func runnable() (names []string) {
	for _, l := range levels {
		if l.arch != runtime.GOARCH {
			continue
		}
		if !l.present {
			break
		}
		names = append(names, l.name)
	}
	return names
}

// Level checks the name of a level. For "" it gives this machine's, or the lower one in KILN_CPU.
func Level(arch string) (string, error) {
	if arch != "" {
		_, err := levelFlags(arch)
		return arch, err
	}
	have := runnable()
	if len(have) == 0 {
		return "", fmt.Errorf("native code is %w for %s processors", driver.ErrAbsent, runtime.GOARCH)
	}
	switch asked := strings.TrimSpace(os.Getenv("KILN_CPU")); {
	case asked == "":
		return have[len(have)-1], nil
	case slices.Contains(have, asked):
		return asked, nil
	default:
		return "", fmt.Errorf("KILN_CPU is %q, but this processor runs only: %s", asked, strings.Join(have, ", "))
	}
}

func levelFlags(name string) ([]string, error) {
	var names []string
	flags := map[string]string{}
	for _, l := range levels {
		names, flags[l.arch] = append(names, l.name), flags[l.arch]+" "+l.flags
		if l.name == name {
			return strings.Fields(flags[l.arch]), nil
		}
	}
	return nil, fmt.Errorf("unknown level of CPU %q; there are: %s", name, strings.Join(names, ", "))
}

// mark is the text by which compiled code tells its level.
func mark(level string) string { return "[kiln cpu level " + level + "]" }

// CheckLevel refuses code from [Tool.Build] that needs more than a level gives.
func CheckLevel(code []byte, level string) error {
	have := slices.IndexFunc(levels, named(level))
	for i, l := range levels {
		if (i > have || l.arch != levels[have].arch) && bytes.Contains(code, []byte(mark(l.name))) {
			return fmt.Errorf("the code is for cpu:%s, but the device is cpu:%s", l.name, level)
		}
	}
	return nil
}

func named(name string) func(level) bool { return func(l level) bool { return l.name == name } }
