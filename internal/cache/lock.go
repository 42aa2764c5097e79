package cache

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockTimeout bounds the wait for another process that is compiling the same key.
	lockTimeout = time.Minute
	// headStart is how long a process that has waited for a lock leaves the next one to others. Ranks ask for the same
	// programs in the same order, so one of them then compiles all, and only it pays to load the compiler and its headers.
	headStart = 50 * time.Millisecond
)

// Lock waits until no other process is compiling the key. It only saves
// duplicate work, so on any failure it carries on without the lock.
func (d *Disk) Lock(ctx context.Context, key Key) (unlock func()) {
	if waited := d.waited.Load(); waited != nil {
		time.Sleep(headStart - time.Since(*waited))
	}
	path := d.path(key, lockSuffix)
	_ = d.makeFolder(path)
	lock := flock.New(path, flock.SetPermissions(d.fileMode()))
	release := func() {
		locked := lock.Locked()
		if _ = lock.Close(); locked {
			_ = os.Remove(path)
		}
	}
	if locked, err := lock.TryLock(); locked || err != nil {
		return release
	}
	// The wait is the system's, since 15 ranks that poll take more of the processor than the compile does. It cannot be interrupted.
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	got := make(chan struct{})
	go func() {
		_ = lock.Lock()
		select {
		case got <- struct{}{}:
		case <-ctx.Done():
			release()
		}
	}()
	select {
	case <-got:
		d.waited.Store(new(time.Now()))
		return release
	case <-ctx.Done():
		return func() {}
	}
}
