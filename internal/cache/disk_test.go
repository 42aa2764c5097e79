package cache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kiln/kiln/internal/atomicfile"

	"github.com/gofrs/flock"
)

func key(n int) Key { return sha256.Sum256(fmt.Append(nil, n)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, limit int64) *Disk {
	t.Helper()
	d, err := OpenDisk(dir, limit, false)
	must(t, err)
	return d
}

func newDir(t *testing.T) string { return filepath.Join(t.TempDir(), "a café", "[kiln]") }

func get(d *Disk, k Key) string {
	variants := slices.SortedFunc(d.Variants(k), bytes.Compare)
	return string(bytes.Join(variants, []byte(",")))
}

// files lists what is on disk by a walk of its own, with the bytes that it takes in whole blocks.
func files(t *testing.T, dir, suffix string) (paths []string, size int64) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, suffix) || entry.Name() == "tally" {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			paths, size = append(paths, path), size+(info.Size()+4095)&^4095
		}
		return err
	}))
	return paths, size
}

func age(t *testing.T, dir, suffix string) {
	t.Helper()
	paths, _ := files(t, dir, suffix)
	for _, path := range paths {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*stale)))
	}
}

func TestOneVariantForEachCompiler(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 1<<20)
	must(t, d.Put(key(1), "12.9", []byte("old")))
	must(t, d.Put(key(1), "13.0", []byte("b")))
	must(t, d.Put(key(1), "12.9", []byte("a")))
	saved, err := d.SaveText(key(1), ".cu", "source")
	must(t, err)
	if text, err := os.ReadFile(saved); string(text) != "source" {
		t.Errorf("the saved text is %q: %v", text, err)
	}
	d = open(t, dir, 1<<20)
	if got := get(d, key(1)) + ";" + get(d, key(2)); got != "a,b;" {
		t.Errorf("got %q", got)
	}
	if entries, size := d.Usage(); entries != 2 || size != 3*blockSize || len(slices.Collect(d.All())) != 2 {
		t.Errorf("%d entries in %d bytes", entries, size)
	}
}

func TestDamageIsAMiss(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 1<<20)
	must(t, d.Put(key(2), "c", []byte("other")))
	others, _ := files(t, dir, entrySuffix)
	other, err := os.ReadFile(others[0])
	must(t, err)
	must(t, d.Clear())
	must(t, d.Put(key(1), "c", []byte("code")))
	paths, _ := files(t, dir, entrySuffix)
	sound, err := os.ReadFile(paths[0])
	must(t, err)

	damaged := [][]byte{other, append(slices.Clone(sound), 0), make([]byte, len(sound))}
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1 << (i % 8)
		damaged = append(damaged, sound[:i], flipped)
	}
	for _, content := range damaged {
		must(t, os.WriteFile(paths[0], content, 0o600))
		if got := slices.Concat(slices.Collect(d.Variants(key(1))), slices.Collect(d.All())); len(got) > 0 {
			t.Fatalf("%q is a hit", content)
		}
		must(t, d.Put(key(1), "c", []byte("code")))
		if get(d, key(1)) != "code" {
			t.Fatalf("%q is not replaced", content)
		}
	}
}

func TestUnusableFolder(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 1<<20)
	// A file in a folder's place fails every call, even the administrator's.
	must(t, os.WriteFile(d.root, nil, 0o600))
	if _, err := OpenDisk(filepath.Join(d.root, "below"), 1<<20, false); err == nil {
		t.Error("a folder below a file is opened")
	}
	d.Lock(t.Context(), key(1))()
	if err := d.Put(key(1), "c", []byte("code")); err == nil || get(d, key(1)) != "" {
		t.Errorf("Put gives %v", err)
	}

	must(t, os.RemoveAll(dir))
	must(t, d.Put(key(1), "c", []byte("code")))
	if get(d, key(1)) != "code" {
		t.Error("the cache does not recover from being deleted")
	}
}

func TestDiskStaysUnderItsLimit(t *testing.T) {
	const limit = 400 * blockSize
	dir := newDir(t)
	d := open(t, dir, limit)
	for batch := range 20 {
		var writers sync.WaitGroup
		for w := range 4 {
			writers.Go(func() {
				for i := range 25 {
					if err := d.Put(key(batch*100+w*25+i), "c", make([]byte, i*400)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		// A writer's file that is counted but not yet made is missed by another's scan.
		if _, size := files(t, dir, ""); size > limit+3*3*blockSize || batch > 2 && size < limit/2 {
			t.Fatalf("%d bytes under a limit of %d", size, limit)
		}
	}
	before, _ := d.Usage()
	err := d.Put(key(-1), "c", make([]byte, limit))
	if after, _ := d.Usage(); err == nil || after != before {
		t.Errorf("an entry past the limit leaves %d of %d: %v", after, before, err)
	}
}

func TestEvictionSparesWhatWasUsed(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 10*blockSize)
	for i := range 10 {
		must(t, d.Put(key(i), "c", []byte("code")))
	}
	age(t, dir, entrySuffix)
	get(d, key(0))
	for i := range 6 {
		must(t, d.Put(key(10+i), "c", []byte("code")))
	}
	if entries, _ := d.Usage(); entries > 10 || get(d, key(0)) == "" {
		t.Errorf("%d entries, and the used one is %q", entries, get(d, key(0)))
	}
}

func TestClearTouchesOnlyItsOwnFiles(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 1<<20)
	must(t, d.Put(key(1), "c", []byte("code")))
	theirs := []string{filepath.Join(dir, "notes.entry"), filepath.Join(filepath.Dir(d.path(key(1), "")), "notes.entry")}
	for _, path := range theirs {
		must(t, os.WriteFile(path, []byte("mine"), 0o600))
	}
	must(t, d.Clear())
	if left, _ := files(t, dir, ""); !slices.Equal(left, theirs) {
		t.Errorf("%q are left", left)
	}
}

func TestLockGivesWayToCancellation(t *testing.T) {
	d := open(t, newDir(t), 1<<20)
	defer d.Lock(t.Context(), key(1))()
	d.Lock(t.Context(), key(2))()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	start := time.Now()
	d.Lock(ctx, key(1))()
	if ctx.Err() == nil || time.Since(start) > lockTimeout/2 {
		t.Errorf("waited %v for a held lock", time.Since(start))
	}
}

func TestLockIsLeftToWhoeverHadTheLast(t *testing.T) {
	dir := newDir(t)
	first, second := open(t, dir, 1<<20), open(t, dir, 1<<20)
	for i := 0; second.waited.Load() == nil; i++ {
		time.AfterFunc(10*time.Millisecond, first.Lock(t.Context(), key(i)))
		second.Lock(t.Context(), key(i))()
	}
	second.Lock(t.Context(), key(-1))()
	if since := time.Since(*second.waited.Load()); since < headStart || first.waited.Load() != nil {
		t.Errorf("the one that waited went on after %v, and the other waited at %v", since, first.waited.Load())
	}
}

func TestLockIsNotKeptByOneWhoGaveUp(t *testing.T) {
	d := open(t, newDir(t), 1<<20)
	holder := flock.New(d.path(key(1), lockSuffix))
	must(t, d.makeFolder(holder.Path()))
	must(t, holder.Lock())
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	d.Lock(ctx, key(1))()
	must(t, holder.Unlock())
	time.Sleep(10 * time.Millisecond) // The abandoned wait gets the lock now.
	ctx, cancel = context.WithTimeout(t.Context(), lockTimeout/2)
	defer cancel()
	if d.Lock(ctx, key(1))(); ctx.Err() != nil {
		t.Error("the lock was never released")
	}
}

const sharedKeys = 8

func content(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 100_000) }

// TestMain lets the test binary stand for another program that uses the cache.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "compile" && os.Args[1] != "write" {
		os.Exit(m.Run())
	}
	if err := otherProgram(os.Args[1], os.Args[2]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func otherProgram(task, dir string) error {
	d, err := OpenDisk(dir, 64<<20, false)
	if err != nil {
		return err
	}
	if task == "write" {
		d.Lock(context.Background(), key(0))
		return atomicfile.Replace(d.entryPath(key(0), "c"), 0o600, func(f *os.File) error {
			_, _ = f.WriteString("half")
			self, _ := os.FindProcess(os.Getpid())
			return self.Kill()
		})
	}
	for i := range sharedKeys {
		unlock := d.Lock(context.Background(), key(i))
		if get(d, key(i)) == "" {
			fmt.Println("compiled")
			time.Sleep(10 * time.Millisecond)
			err = d.Put(key(i), "c", content(i))
		}
		unlock()
		if err != nil || get(d, key(i)) != string(content(i)) {
			return fmt.Errorf("entry %d is wrong: %w", i, err)
		}
	}
	return nil
}

func TestSixteenProcessesOnAColdCache(t *testing.T) {
	dir := newDir(t)
	outputs := make([]string, 16)
	var programs sync.WaitGroup
	for i := range outputs {
		programs.Go(func() {
			out, err := exec.Command(os.Args[0], "compile", dir).CombinedOutput()
			if outputs[i] = string(out); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	programs.Wait()
	if n := strings.Count(strings.Join(outputs, ""), "compiled"); n != sharedKeys {
		t.Errorf("%d compiles of %d keys", n, sharedKeys)
	}
	if left, _ := files(t, dir, ""); len(left) != sharedKeys {
		t.Errorf("%q are left", left)
	}
}

func TestKilledWriter(t *testing.T) {
	dir := newDir(t)
	d := open(t, dir, 64<<20)
	must(t, d.Put(key(0), "c", []byte("code")))
	cmd := exec.Command(os.Args[0], "write", dir)
	if out, err := cmd.CombinedOutput(); err == nil || len(out) > 0 {
		t.Fatalf("the writer was not killed: %v\n%s", err, out)
	}
	// That is what it leaves where files must have names.
	must(t, d.makeRoom(10*blockSize))
	must(t, os.WriteFile(d.path(key(0), "-0"+entrySuffix+".X"+tempSuffix), []byte("half"), 0o600))
	if got := get(d, key(0)); got != "code" {
		t.Errorf("the entry has %d bytes", len(got))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if d.Lock(ctx, key(0))(); ctx.Err() != nil {
		t.Error("the dead writer holds its lock")
	}
	age(t, dir, tempSuffix)
	must(t, open(t, dir, 10*blockSize).Put(key(0), "c", nil))
	if left, _ := files(t, dir, ""); len(left) != 1 {
		t.Errorf("%q are left after a trim", left)
	}
}

func ExampleDisk() {
	dir, _ := os.MkdirTemp("", "cache")
	defer os.RemoveAll(dir)
	disk, _ := OpenDisk(dir, 1<<20, false)
	key := Key(sha256.Sum256([]byte("source and options")))
	_ = disk.Put(key, "NVRTC 13.0", []byte("code"))
	for entry := range disk.Variants(key) {
		fmt.Printf("%s\n", entry)
	}
	// Output: code
}
