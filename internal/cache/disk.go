// Package cache keeps compiled code in memory and on disk.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/atomicfile"
)

// Key is the hash of everything that an entry depends on, apart from the compiler.
type Key [sha256.Size]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

const (
	// layout names the folder of this version's files. No other file is ever touched.
	layout      = "v1"
	entrySuffix = ".entry"
	lockSuffix  = ".lock"
	tempSuffix  = atomicfile.TempSuffix
	// stale is the age at which an entry's use is recorded again, and at which
	// a lock or temporary file is taken to be a dead process's.
	stale = time.Hour
)

// Disk is a folder of entries that many processes use at once. An entry is one
// checksummed file, published by rename, so damage is a miss and no lock is needed.
type Disk struct {
	root   string
	limit  int64
	shared bool
	// dirMode is the mode of the folders below the top one.
	dirMode fs.FileMode
	// counting keeps this process's writers from all listing the folder at once.
	counting sync.Mutex
	// waited is when this process last got a lock that another had held.
	waited atomic.Pointer[time.Time]
}

// OpenDisk uses dir, making it if need be. Entries are native code, so unless
// shared is set, a folder that other users can write to is refused, and an entry
// that they could have written is a miss. What is made in a shared folder gets
// that folder's permissions, whatever the umask.
func OpenDisk(dir string, limit int64, shared bool) (*Disk, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// The top folder's mode alone keeps the cache private, so one chmod lets others read it.
	d := &Disk{root: filepath.Join(dir, layout), limit: limit, shared: shared, dirMode: 0o755}
	if err := d.makeTop(); err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return nil, err
	case shared:
		d.dirMode = info.Mode() & (fs.ModePerm | fs.ModeSetgid)
	case !private(info):
		return nil, fmt.Errorf("other users can write to %s; make it private, or set KILN_CACHE_SHARED=1 to trust them", dir)
	}
	return d, nil
}

func (d *Disk) makeTop() error {
	mode := fs.FileMode(0o700)
	if d.shared {
		mode = 0o777
	}
	return os.MkdirAll(filepath.Dir(d.root), mode)
}

// makeFolder makes the folder of a file. People delete caches at any time, so it starts from the top.
func (d *Disk) makeFolder(path string) error {
	if err := d.makeTop(); err != nil {
		return err
	}
	for _, dir := range []string{d.root, filepath.Dir(path)} {
		if err := os.Mkdir(dir, d.dirMode); err == nil {
			_ = os.Chmod(dir, d.dirMode) // some file systems have no modes
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (d *Disk) fileMode() fs.FileMode { return d.dirMode & 0o666 }

func (d *Disk) path(key Key, suffix string) string {
	name := key.String()
	return filepath.Join(d.root, name[:2], name+suffix)
}

// Variants yields the sound entries under a key: one for each variant that was put.
func (d *Disk) Variants(key Key) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		dir, prefix := filepath.Split(d.path(key, ""))
		files, _ := os.ReadDir(dir) // whatever cannot be read is a miss
		for _, file := range files {
			if !strings.HasPrefix(file.Name(), prefix) || !file.Type().IsRegular() {
				continue
			}
			path := filepath.Join(dir, file.Name())
			data, ok := d.readEntry(path)
			if !ok {
				continue
			}
			if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > stale {
				_ = os.Chtimes(path, time.Time{}, time.Now()) // a read-only cache is never trimmed
			}
			if !yield(data) {
				return
			}
		}
	}
}

// All yields every sound entry, the most recently used first.
func (d *Disk) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, file := range slices.Backward(d.scan()) {
			if data, ok := d.readEntry(file.path); ok && !yield(data) {
				return
			}
		}
	}
}

// checksum covers the name too, so that an entry under another's name is a miss.
func checksum(path string, data []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(filepath.Base(path)))
	hash.Write(data)
	return hash.Sum(nil)
}

func (d *Disk) readEntry(path string) ([]byte, bool) {
	if !strings.HasSuffix(path, entrySuffix) {
		return nil, false
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	// The open file is checked, since the folders above it may once have been open to others.
	info, err := f.Stat()
	if err != nil || info.Size() < sha256.Size || !d.shared && !private(info) {
		return nil, false
	}
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(f, content); err != nil {
		return nil, false
	}
	sum, data := content[:sha256.Size], content[sha256.Size:]
	return data, bytes.Equal(sum, checksum(path, data))
}

// Put stores or replaces one variant of a key's entry, such as that of one compiler.
func (d *Disk) Put(key Key, variant string, data []byte) error {
	path := d.entryPath(key, variant)
	return d.publish(path, append(checksum(path, data), data...))
}

func (d *Disk) entryPath(key Key, variant string) string {
	hash := sha256.Sum256([]byte(variant))
	return d.path(key, "-"+hex.EncodeToString(hash[:8])+entrySuffix)
}

// SaveText stores a file for people to read, and returns its path. It is evicted like an entry.
func (d *Disk) SaveText(key Key, extension, text string) (string, error) {
	path := d.path(key, extension)
	return path, d.publish(path, []byte(text))
}

func (d *Disk) publish(path string, content []byte) error {
	if blocks(int64(len(content)))*blockSize > d.limit {
		return errors.New("the entry is larger than the cache's limit")
	}
	if err := d.makeFolder(path); err != nil {
		return err
	}
	// Count first: the file of a writer that is killed is then counted too.
	if err := d.makeRoom(int64(len(content))); err != nil {
		return err
	}
	return atomicfile.Replace(path, d.fileMode(), func(f *os.File) error {
		_ = f.Chmod(d.fileMode()) // some file systems have no modes
		_, err := f.Write(content)
		return err
	})
}
