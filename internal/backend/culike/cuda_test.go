package culike

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/testenv"
)

// vendorNames gives cuda.h's name for each constant of cuda.go.
var vendorNames = map[string]string{
	"success":     "CUDA_SUCCESS",
	"badValue":    "CUDA_ERROR_INVALID_VALUE",
	"outOfMemory": "CUDA_ERROR_OUT_OF_MEMORY",
	"stubLibrary": "CUDA_ERROR_STUB_LIBRARY",
	"noDevice":    "CUDA_ERROR_NO_DEVICE",
	"notReady":    "CUDA_ERROR_NOT_READY",
	"badCluster":  "CUDA_ERROR_INVALID_CLUSTER_SIZE",

	"captureSpoiled": "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
	"captureRelaxed": "CU_STREAM_CAPTURE_MODE_RELAXED",
	"captureActive":  "CU_STREAM_CAPTURE_STATUS_ACTIVE",
	"captureReplace": "CU_STREAM_SET_CAPTURE_DEPENDENCIES",

	"attrMaxThreads":      "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK",
	"attrMaxBlockX":       "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X",
	"attrMaxGridX":        "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X",
	"attrWarpSize":        "CU_DEVICE_ATTRIBUTE_WARP_SIZE",
	"attrMultiprocessors": "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
	"attrMajor":           "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
	"attrMinor":           "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
	"attrSharedOptIn":     "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
	"attrMemoryPools":     "CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED",
	"attrCooperative":     "CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH",
	"attrClusters":        "CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH",

	"attrResidentThreads":   "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR",
	"attrResidentShared":    "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR",
	"attrResidentRegisters": "CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR",
	"attrResidentBlocks":    "CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR",
	"attrReservedShared":    "CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK",

	"functionConstant":      "CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES",
	"functionLocal":         "CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES",
	"functionRegisters":     "CU_FUNC_ATTRIBUTE_NUM_REGS",
	"functionPTXVersion":    "CU_FUNC_ATTRIBUTE_PTX_VERSION",
	"functionBinaryVersion": "CU_FUNC_ATTRIBUTE_BINARY_VERSION",
	"functionNeedsCluster":  "CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET",
	"functionClusterX":      "CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH",
	"functionLargeClusters": "CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED",
	"functionCarveout":      "CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT",
	"preferNone":            "CU_FUNC_CACHE_PREFER_NONE",
	"preferShared":          "CU_FUNC_CACHE_PREFER_SHARED",
	"preferL1":              "CU_FUNC_CACHE_PREFER_L1",
	"preferEqual":           "CU_FUNC_CACHE_PREFER_EQUAL",
	"banksDefault":          "CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE",
	"banksOf4":              "CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE",
	"banksOf8":              "CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE",
	"launchCooperative":     "CU_LAUNCH_ATTRIBUTE_COOPERATIVE",
	"launchCluster":         "CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION",
	"launchEarly":           "CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION",
	"noCachingOverride":     "CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE",

	"functionMaxThreads":       "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK",
	"functionStaticShared":     "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES",
	"functionMaxDynamicShared": "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
	"pointerDeviceOrdinal":     "CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL",
	"pointerRangeStart":        "CU_POINTER_ATTRIBUTE_RANGE_START_ADDR",
	"pointerRangeSize":         "CU_POINTER_ATTRIBUTE_RANGE_SIZE",
	"poolInternalDependencies": "CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES",
	"poolReleaseThreshold":     "CU_MEMPOOL_ATTR_RELEASE_THRESHOLD",

	"jitErrorLog":       "CU_JIT_ERROR_LOG_BUFFER",
	"jitErrorLogSize":   "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES",
	"streamNonBlocking": "CU_STREAM_NON_BLOCKING",
	"streamLegacy":      "CU_STREAM_LEGACY",
	"streamPerThread":   "CU_STREAM_PER_THREAD",
	"eventBlockingSync": "CU_EVENT_BLOCKING_SYNC",
	"eventNoTiming":     "CU_EVENT_DISABLE_TIMING",
	"pinPortable":       "CU_MEMHOSTREGISTER_PORTABLE",
	"pinMapped":         "CU_MEMHOSTREGISTER_DEVICEMAP",
	"allocationPinned":  "CU_MEM_ALLOCATION_TYPE_PINNED",
	"accessReadWrite":   "CU_MEM_ACCESS_FLAGS_PROT_READWRITE",
	"locationDevice":    "CU_MEM_LOCATION_TYPE_DEVICE",
}

func eachToolkit(t *testing.T, test func(t *testing.T, headers string)) {
	for _, variable := range []string{"CUDA_HOME", "KILN_TEST_CUDA12"} {
		t.Run(variable, func(t *testing.T) { test(t, fakecuda.Headers(t, variable)) })
	}
}

// checkFacts fails the test for each C++ expression that is false after cuda.h.
func checkFacts(t *testing.T, headers string, facts []string, flags ...string) {
	t.Helper()
	checkHeader(t, headers, "cudaTypedefs.h", facts, flags...)
}

func checkHeader(t *testing.T, headers, header string, facts []string, flags ...string) {
	t.Helper()
	var source strings.Builder
	source.WriteString("#include <" + header + ">\n#include <cstdio>\n#include <cstddef>\n#include <type_traits>\nint main() {\n")
	for _, fact := range facts {
		fmt.Fprintf(&source, "if (!(%s)) puts(%q);\n", fact, fact)
	}
	source.WriteString("}\n")
	program := filepath.Join(t.TempDir(), "facts")
	compiler := exec.Command(testenv.Tool(t, "g++"), append(flags, "-std=c++17", "-w", "-I", headers, "-o", program, "-xc++", "-")...)
	compiler.Stdin = strings.NewReader(source.String())
	if log, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("g++: %v\n%s", err, log)
	}
	if wrong := must(exec.Command(program).Output()); len(wrong) > 0 {
		t.Errorf("%s disagrees with:\n%s", header, wrong)
	}
}

// constantFacts reads a file of constants, so that a new one cannot go unchecked.
func constantFacts(t *testing.T, file string, vendorNames map[string]string) (facts []string) {
	for _, declaration := range must(parser.ParseFile(token.NewFileSet(), file, nil, 0)).Decls {
		group, _ := declaration.(*ast.GenDecl)
		if group == nil || group.Tok != token.CONST {
			continue
		}
		for _, spec := range group.Specs {
			constant := spec.(*ast.ValueSpec)
			name, found := vendorNames[constant.Names[0].Name]
			if !found {
				t.Fatalf("vendorNames lacks %s", constant.Names[0])
			}
			facts = append(facts, fmt.Sprintf("(size_t)%s == %s", name, constant.Values[0].(*ast.BasicLit).Value))
		}
	}
	if len(facts) != len(vendorNames) {
		t.Fatalf("%s has %d constants, and vendorNames %d", file, len(facts), len(vendorNames))
	}
	return facts
}

func TestConstantsAndLayouts(t *testing.T) {
	var p poolProperties
	var access accessDescription
	var c launchConfig
	var a launchAttribute
	facts := constantFacts(t, "cuda.go", vendorNames)
	for expression, value := range map[string]uintptr{
		"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y": attrMaxBlockX + 1,
		"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z": attrMaxBlockX + 2,
		"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y":  attrMaxGridX + 1,
		"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z":  attrMaxGridX + 2,

		"sizeof(CUDA_KERNEL_NODE_PARAMS)":                 8 * nodeParamsWords,
		"offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams)": nvidia.nodeArguments,

		"sizeof(CUresult)":                        unsafe.Sizeof(success),
		"sizeof(CUjit_option)":                    4,
		"sizeof(CUmemPoolProps)":                  unsafe.Sizeof(p),
		"alignof(CUmemPoolProps)":                 unsafe.Alignof(p),
		"offsetof(CUmemPoolProps, allocType)":     unsafe.Offsetof(p.allocationType),
		"offsetof(CUmemPoolProps, handleTypes)":   unsafe.Offsetof(p.handleTypes),
		"offsetof(CUmemPoolProps, location.type)": unsafe.Offsetof(p.locationType),
		"offsetof(CUmemPoolProps, location.id)":   unsafe.Offsetof(p.locationID),

		"sizeof(CUmemAccessDesc)":                  unsafe.Sizeof(access),
		"offsetof(CUmemAccessDesc, location.type)": unsafe.Offsetof(access.locationType),
		"offsetof(CUmemAccessDesc, location.id)":   unsafe.Offsetof(access.locationID),
		"offsetof(CUmemAccessDesc, flags)":         unsafe.Offsetof(access.flags),

		"CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT":       functionClusterX + 1,
		"CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH":        functionClusterX + 2,
		"sizeof(CUlaunchConfig)":                          unsafe.Sizeof(c),
		"offsetof(CUlaunchConfig, gridDimZ)":              unsafe.Offsetof(c.grid) + 8,
		"offsetof(CUlaunchConfig, blockDimX)":             unsafe.Offsetof(c.block),
		"offsetof(CUlaunchConfig, sharedMemBytes)":        unsafe.Offsetof(c.shared),
		"offsetof(CUlaunchConfig, hStream)":               unsafe.Offsetof(c.stream),
		"offsetof(CUlaunchConfig, attrs)":                 unsafe.Offsetof(c.attributes),
		"offsetof(CUlaunchConfig, numAttrs)":              unsafe.Offsetof(c.count),
		"sizeof(CUlaunchAttribute)":                       unsafe.Sizeof(a),
		"alignof(CUlaunchAttribute)":                      unsafe.Alignof(a),
		"offsetof(CUlaunchAttribute, value.cooperative)":  unsafe.Offsetof(a.value),
		"offsetof(CUlaunchAttribute, value.clusterDim.z)": unsafe.Offsetof(a.value) + 8,
	} {
		facts = append(facts, fmt.Sprintf("%s == %d", expression, value))
	}
	eachToolkit(t, func(t *testing.T, headers string) { checkFacts(t, headers, facts) })
}

// Every symbol must be the version of its function that a CUDA 12.0 driver
// offers, since all are required. The toolkit lists when each version came.
func TestSymbolVersions(t *testing.T) {
	eachToolkit(t, func(t *testing.T, headers string) {
		typedefs := string(must(os.ReadFile(filepath.Join(headers, "cudaTypedefs.h"))))
		var facts []string
		for symbol := range new(api).cudaSymbols() {
			base, _, _ := strings.Cut(symbol, "_")
			var versions []int
			for _, match := range regexp.MustCompile(`\*PFN_`+base+`_v(\d+)\)`).FindAllStringSubmatch(typedefs, -1) {
				if version := must(strconv.Atoi(match[1])); version <= 12000 {
					versions = append(versions, version)
				}
			}
			if len(versions) == 0 {
				t.Errorf("CUDA 12.0 has no %s", base)
				continue
			}
			want := base
			if len(versions) > 1 {
				want = fmt.Sprintf("%s_v%d", base, len(versions))
			}
			if symbol != want {
				t.Errorf("Kiln binds %s; CUDA 12.0 has %s", symbol, want)
			}
			facts = append(facts, fmt.Sprintf("std::is_same_v<decltype(&%s), PFN_%s_v%d>", symbol, base, slices.Max(versions)))
		}
		for symbol := range new(api).optionalSymbols() {
			versions := regexp.MustCompile(`\*(PFN_`+symbol+`_v\d+)\)`).FindAllStringSubmatch(typedefs, -1)
			if len(versions) != 1 {
				t.Fatalf("%s has the versions %v", symbol, versions)
			}
			facts = append(facts, fmt.Sprintf("std::is_same_v<decltype(&%s), %s>", symbol, versions[0][1]))
		}
		// The macro makes the header declare old versions too, under their own names.
		checkFacts(t, headers, facts, "-D__CUDA_API_VERSION_INTERNAL")
	})
}

func TestErrorCodes(t *testing.T) {
	entry := regexp.MustCompile(`(?s)/\*\*(.*?)\*/\s*CUDA_ERROR_(\w+)\s*=\s*(\d+)`)
	permanent := regexp.MustCompile(`terminated[\s*]+and[\s*]+relaunched|context[\s*]+cannot[\s*]+be[\s*]+used[\s*]+anymore`)
	eachToolkit(t, func(t *testing.T, headers string) {
		_, text, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(headers, "cuda.h")))), "enum cudaError_enum")
		text, _, _ = strings.Cut(text, "} CUresult;")
		var poison []status
		var advised []string
		for _, match := range entry.FindAllStringSubmatch(text, -1) {
			name, code := match[2], status(must(strconv.Atoi(match[3])))
			// The header does not say how long a hardware error lasts.
			if permanent.MatchString(match[1]) || strings.HasSuffix(name, "_UNCORRECTABLE") {
				poison = append(poison, code)
			}
			if cudaAdvice[code] != "" {
				advised = append(advised, name)
			}
		}
		if !slices.Equal(poison, cudaPoison) {
			t.Errorf("cuda.h has the permanent errors %v, and Kiln %v", poison, cudaPoison)
		}
		want := []string{"STUB_LIBRARY", "NO_DEVICE", "INVALID_IMAGE", "NO_BINARY_FOR_GPU", "UNSUPPORTED_PTX_VERSION", "SYSTEM_DRIVER_MISMATCH"}
		if !slices.Equal(advised, want) {
			t.Errorf("the advice is for %v, want %v", advised, want)
		}
	})
}
