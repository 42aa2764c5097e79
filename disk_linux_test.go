package kiln_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/testenv"
)

func storing(value int) kiln.Source {
	return kiln.Text("k.go", fmt.Sprint(goStore, "const V = ", value))
}

// logged collects the warnings of a test that is alone.
func logged() *bytes.Buffer {
	log := new(bytes.Buffer)
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	return log
}

func TestAFullDiskFailsNoCompileAndLeavesNoPartOfAFile(t *testing.T) {
	if !testenv.Alone(t, "KILN_LOG=") {
		return
	}
	const room = 100
	dir, log := t.TempDir(), logged()
	config := kiln.CompilerConfig{CacheDir: dir + "/cache", DumpDir: dir + "/dump", DumpSource: dir + "/sources"}
	f := newGoForge(t, config)
	f.save(config.DumpSource, "earlier\n")
	testenv.FillDisk(t, room)
	for _, value := range []int{1, 2, 1} {
		f.runs(float64(value), kiln.KeyedGo(fmt.Sprint(value), func() (string, error) { return fmt.Sprint(goStore, "const V = ", value), nil }))
	}
	for _, subject := range []string{"KILN_CACHE.*", "KILN_DUMP or.*"} {
		if got := len(regexp.MustCompile(subject+unix.EFBIG.Error()).FindAll(log.Bytes(), -1)); got != 1 {
			t.Errorf("%d warnings match %s:\n%s", got, subject, log)
		}
	}
	if got := string(must(os.ReadFile(config.DumpSource))); got != "earlier\n" || f.Counters().Misses != 2 {
		t.Errorf("the file of sources holds %q, after %d compiles", got, f.Counters().Misses)
	}
	f.ok(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && must(entry.Info()).Size() == room {
			t.Errorf("%s is cut short", path)
		}
		return err
	}))
}

func TestATraceOnAFullDiskKeepsItsStart(t *testing.T) {
	if !testenv.Alone(t, "KILN_LOG=") {
		return
	}
	path, log := filepath.Join(t.TempDir(), "trace.json"), logged()
	t.Setenv("KILN_TRACE", path)
	dev := interpreter(t, inMemory)
	spansOf(t, must(os.ReadFile(path)))
	testenv.FillDisk(t, 3000)
	for range 20 {
		if err := doubleOn(t.Context(), dev); err != nil {
			t.Fatal(err)
		}
	}
	if spans := spansOf(t, must(os.ReadFile(path))); len(spans) < 5 || strings.Count(log.String(), unix.EFBIG.Error()) != 1 {
		t.Errorf("the trace has %q, and the warnings are:\n%s", spans, log)
	}
}

// failCall makes a system call fail in all threads, for the rest of the process.
func failCall(t *testing.T, number uint32, errno unix.Errno) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // The next call fails too.
	if _, _, err := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(program))); err != 0 {
		t.Skip("system calls cannot be made to fail: ", err)
	}
}

// Those are what NFS answers. The cache starts with one program, and so small that each new one evicts.
func TestAnyFileCallOfTheCacheMayFail(t *testing.T) {
	// The child that is given a folder may be unable to remove one.
	dir := ""
	if !testenv.IsAlone() {
		dir = t.TempDir()
	}
	for name, number := range map[string]uint32{
		"open": unix.SYS_OPENAT, "stat": unix.SYS_NEWFSTATAT, "fstat": unix.SYS_FSTAT, "list": unix.SYS_GETDENTS64, "read": unix.SYS_READ,
		"mkdir": unix.SYS_MKDIRAT, "lock": unix.SYS_FLOCK, "chmod": unix.SYS_FCHMOD, "truncate": unix.SYS_TRUNCATE,
		"link": unix.SYS_LINKAT, "rename": unix.SYS_RENAMEAT, "remove": unix.SYS_UNLINKAT,
	} {
		t.Run(name, func(t *testing.T) {
			if !testenv.Alone(t, "KILN_LOG=", "KILN_CACHE="+dir+"/"+name) {
				return
			}
			log, config := logged(), kiln.CompilerConfig{DiskLimit: 8 << 10}
			newGoForge(t, config).runs(1, storing(1))
			f := newGoForge(t, config)
			failCall(t, number, []unix.Errno{unix.ESTALE, unix.EBUSY}[len(name)%2])
			for _, value := range []int{1, 2, 3, 4, 2} {
				f.runs(float64(value), storing(value))
			}
			if counts := f.Counters(); counts.MemoryHits != 1 || strings.Count(log.String(), "WARN") > 1 {
				t.Errorf("the counts are %+v, and the warnings:\n%s", counts, log)
			}
		})
	}
}
