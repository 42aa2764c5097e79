// Package cache keeps compiled code in memory and on disk.
package cache

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Key is the hash of everything that an entry depends on, apart from the compiler.
type Key [sha256.Size]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

const (
	// layout names the folder of this version's files. No other file is ever touched.
	layout      = "v1"
	entrySuffix = ".entry"
	lockSuffix  = ".lock"
	tempSuffix  = ".tmp"
	// lockTimeout bounds the wait for another process that is compiling the same key.
	lockTimeout = time.Minute
	// stale is the age at which an entry's use is recorded again, and at which
	// a lock or temporary file is taken to be a dead process's.
	stale = time.Hour
)

// Disk is a folder of entries that many processes use at once. An entry is one
// checksummed file, published by rename, so damage is a miss and no lock is needed.
type Disk struct {
	root     string
	limit    int64
	dirMode  fs.FileMode
	fileMode fs.FileMode
}

// OpenDisk uses dir, making it if need be. Entries are native code, so unless
// shared is set, a folder that other users can write to is refused.
func OpenDisk(dir string, limit int64, shared bool) (*Disk, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// The top folder's mode alone keeps the cache private, so one chmod lets others read it.
	d := &Disk{root: filepath.Join(dir, layout), limit: limit, dirMode: 0o755, fileMode: 0o644}
	topMode := fs.FileMode(0o700)
	if shared {
		topMode, d.dirMode, d.fileMode = 0o777, 0o777, 0o666
	}
	if err := os.MkdirAll(dir, topMode); err != nil {
		return nil, err
	}
	if !shared {
		if err := checkPrivate(dir); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *Disk) path(key Key, suffix string) string {
	name := key.String()
	return filepath.Join(d.root, name[:2], name+suffix)
}

// Variants yields the sound entries under a key: one for each compiler that has made one.
func (d *Disk) Variants(key Key) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		dir, prefix := filepath.Split(d.path(key, ""))
		files, _ := os.ReadDir(dir) // whatever cannot be read is a miss
		for _, file := range files {
			if !strings.HasPrefix(file.Name(), prefix) {
				continue
			}
			path := filepath.Join(dir, file.Name())
			data, ok := readEntry(path)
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
			if data, ok := readEntry(file.path); ok && !yield(data) {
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

func readEntry(path string) ([]byte, bool) {
	if !strings.HasSuffix(path, entrySuffix) {
		return nil, false
	}
	content, err := os.ReadFile(path)
	if err != nil || len(content) < sha256.Size {
		return nil, false
	}
	sum, data := content[:sha256.Size], content[sha256.Size:]
	return data, bytes.Equal(sum, checksum(path, data))
}

// Put stores or replaces the entry of one compiler.
func (d *Disk) Put(key Key, compiler string, data []byte) error {
	variant := sha256.Sum256([]byte(compiler))
	path := d.path(key, "-"+hex.EncodeToString(variant[:8])+entrySuffix)
	return d.publish(path, append(checksum(path, data), data...))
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
	if err := os.MkdirAll(filepath.Dir(path), d.dirMode); err != nil {
		return err
	}
	// Count first: the file of a writer that is killed is then counted too.
	if err := d.makeRoom(int64(len(content))); err != nil {
		return err
	}
	temp := path + "." + rand.Text() + tempSuffix
	err := os.WriteFile(temp, content, d.fileMode)
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // it may never have been made
	}
	return err
}

// Lock waits until no other process is compiling the key. It only saves
// duplicate work, so on any failure it carries on without the lock.
func (d *Disk) Lock(ctx context.Context, key Key) (unlock func()) {
	path := d.path(key, lockSuffix)
	_ = os.MkdirAll(filepath.Dir(path), d.dirMode)
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(path, flock.SetPermissions(d.fileMode))
	locked, _ := lock.TryLockContext(ctx, 5*time.Millisecond)
	return func() {
		_ = lock.Close()
		if locked {
			_ = os.Remove(path)
		}
	}
}
