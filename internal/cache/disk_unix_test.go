//go:build unix

package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func mode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info.Mode().Perm()
}

func TestPrivateByDefault(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	dir := newDir(t)
	d := open(t, dir, 1<<20)
	for _, when := range []string{"new", "made again"} {
		must(t, d.Put(key(1), "c", []byte("code")))
		if got := mode(t, dir); got != 0o700 || get(d, key(1)) != "code" {
			t.Errorf("a %s folder has mode %v", when, got)
		}
		must(t, os.RemoveAll(dir))
	}
}

func TestWhatOthersCanWriteIsNotTrusted(t *testing.T) {
	openings := map[string]func(path string) error{
		"group":  func(path string) error { return os.Chmod(path, 0o770) },
		"sticky": func(path string) error { return os.Chmod(path, 0o777|fs.ModeSticky) },
	}
	if os.Geteuid() == 0 {
		openings["owner"] = func(path string) error { return os.Chown(path, 12345, -1) }
	}
	for name, openUp := range openings {
		t.Run(name, func(t *testing.T) {
			dir := newDir(t)
			d := open(t, dir, 1<<20)
			must(t, d.Put(key(1), "c", []byte("code")))
			entries, _ := files(t, dir, entrySuffix)
			must(t, openUp(entries[0]))
			if get(d, key(1)) != "" {
				t.Error("the entry is a hit")
			}
			must(t, openUp(dir))
			if _, err := OpenDisk(dir, 1<<20, false); err == nil || !strings.Contains(err.Error(), "KILN_CACHE_SHARED") {
				t.Errorf("opening the folder gives %v", err)
			}
			if d, err := OpenDisk(dir, 1<<20, true); err != nil || get(d, key(1)) != "code" {
				t.Errorf("as a shared folder it misses: %v", err)
			}
		})
	}
}

func TestSharedFolderIgnoresTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o770))
	d, err := OpenDisk(dir, 1<<20, true)
	must(t, err)
	must(t, d.Put(key(1), "c", []byte("code")))
	entries, _ := files(t, dir, entrySuffix)
	for path, want := range map[string]fs.FileMode{d.root: 0o770, filepath.Dir(entries[0]): 0o770, entries[0]: 0o660, d.tally(): 0o660} {
		if got := mode(t, path); got != want {
			t.Errorf("%s has mode %v, want %v", path, got, want)
		}
	}
}

// A limit on file size cuts a write short as a full disk does, even the administrator's.
func TestFullDisk(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 64<<20)
	must(t, d.Put(key(1), "c", []byte("code")))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8 << 20, Max: limit.Max}))
	err := d.Put(key(1), "c", make([]byte, 9<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if left, _ := files(t, dir, ""); !errors.Is(err, syscall.EFBIG) || len(left) != 1 || get(d, key(1)) != "code" {
		t.Errorf("Put gives %v and leaves %q", err, left)
	}
}
