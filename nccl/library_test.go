package nccl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/fakecuda"
	"github.com/kiln/kiln/internal/testenv"
)

var parameters = [len(symbols)]string{
	getVersion: "int*", getErrorString: "ncclResult_t", getLastError: "ncclComm_t", getUniqueID: "ncclUniqueId*",
	initRank: "ncclComm_t*, int, ncclUniqueId, int, ncclConfig_t*", getAsyncError: "ncclComm_t, ncclResult_t*",
	abort: "ncclComm_t", destroy: "ncclComm_t",
	allReduce:     "const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t",
	reduceScatter: "const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t",
	broadcast:     "const void*, void*, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t",
	allGather:     "const void*, void*, size_t, ncclDataType_t, ncclComm_t, cudaStream_t",
	send:          "const void*, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t",
	receive:       "void*, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t",
}

// TestAgreesWithTheHeader needs the folder of an installed NCCL in KILN_TEST_NCCL.
func TestAgreesWithTheHeader(t *testing.T) {
	home := testenv.Dir(t, "KILN_TEST_NCCL")
	facts := map[string]uintptr{
		"ncclSuccess": uintptr(success), "ncclInProgress": uintptr(inProgress),
		"ncclSum": uintptr(Sum), "ncclProd": uintptr(Product), "ncclMax": uintptr(Max), "ncclMin": uintptr(Min), "ncclAvg": uintptr(Average),
		"ncclInt8": uintptr(typeInt8), "ncclUint8": uintptr(typeUint8), "ncclInt32": uintptr(typeInt32), "ncclUint32": uintptr(typeUint32),
		"ncclInt64": uintptr(typeInt64), "ncclUint64": uintptr(typeUint64), "ncclFloat32": uintptr(typeFloat32), "ncclFloat64": uintptr(typeFloat64),
		"ncclFloat16": uintptr(typeFloat16), "ncclBfloat16": uintptr(typeBFloat16),
		"ncclFloat8e4m3": uintptr(typeFloat8E4M3), "ncclFloat8e5m2": uintptr(typeFloat8E5M2),
		"sizeof(ncclUniqueId)": idBytes, "initial.magic": configMagic, "NCCL_VERSION(2, 14, 0)": configVersion, "NCCL_VERSION(2, 27, 0)": oldest,
	}
	if constants := regexp.MustCompile(`(?m)^\t\w+ .*= \d\w*$`).FindAll(must(os.ReadFile("header.go")), -1); len(constants) != len(facts) {
		t.Errorf("header.go has %d constants, and %d are checked", len(constants), len(facts))
	}
	var c config
	facts["sizeof(ncclResult_t)"], facts["sizeof(initial.blocking)"] = unsafe.Sizeof(success), unsafe.Sizeof(c.blocking)
	for member, offset := range map[string]uintptr{
		"size": unsafe.Offsetof(c.size), "magic": unsafe.Offsetof(c.magic), "version": unsafe.Offsetof(c.version), "blocking": unsafe.Offsetof(c.blocking),
	} {
		facts["offsetof(ncclConfig_t, "+member+")"] = offset
	}
	for f, symbol := range symbols {
		result := "ncclResult_t"
		if function(f) == getErrorString || function(f) == getLastError {
			result = "const char*"
		}
		facts[fmt.Sprintf("std::is_same_v<decltype(%s), %s(%s)>", symbol, result, parameters[f])] = 1
	}
	source := "#include <nccl.h>\n#include <cstddef>\n#include <type_traits>\nconstexpr ncclConfig_t initial = NCCL_CONFIG_INITIALIZER;\n"
	for expression, value := range facts {
		source += fmt.Sprintf("static_assert((%s) == %d);\n", expression, value)
	}
	toolkit := fakecuda.Headers(t, "CUDA_HOME")
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "g++"), "-std=c++17", "-fsyntax-only", "-I", filepath.Join(home, "include"), "-I", toolkit, "-xc++", "-")
	cmd.Stdin = strings.NewReader(source)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestTheLibraryIsFound(t *testing.T) {
	gpus(t)
	path, version, err := Library()
	if t.Log(path, version); err != nil || !strings.HasPrefix(version, "2.") {
		t.Fatalf("the version is %q: %v", version, err)
	}
	if onGPU {
		return
	}
	t.Setenv("KILN_NCCL", fakecuda.Path())
	says(t, second(locate()), "lacks ncclGetVersion: Kiln needs NCCL 2.27.0 or later")
	t.Setenv("KILN_NCCL", path)
	fake("fakeSetVersion", 22606)
	says(t, second(locate()), "its version is 2.26.6: Kiln needs NCCL 2.27.0 or later")
	fake("fakeSetVersion", 22809)
	t.Setenv("KILN_NCCL", "off")
	is(t, second(locate()), kiln.ErrAbsent)

	t.Setenv("KILN_NCCL", "")
	for variable, folder := range map[string]string{
		"CUDA_HOME": "lib64", "CONDA_PREFIX": "lib", "VIRTUAL_ENV": "lib/python3.12/site-packages/nvidia/nccl/lib", "LD_LIBRARY_PATH": "",
	} {
		t.Run(variable, func(t *testing.T) {
			for _, other := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"} {
				t.Setenv(other, "")
			}
			t.Setenv(variable, t.TempDir())
			dir := filepath.Join(os.Getenv(variable), folder)
			ok(os.MkdirAll(dir, 0o700))
			ok(os.Symlink(path, filepath.Join(dir, "libnccl.so.2")))
			if found := must(locate()); found.path != path {
				t.Errorf("it found %s", found.path)
			}
		})
	}
	if _, err := locate(); err != nil { // The machine may have one.
		is(t, err, kiln.ErrAbsent)
		says(t, err, "conda-forge's nccl")
	}
}
