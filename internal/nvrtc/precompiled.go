package nvrtc

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kiln/kiln/internal/cxx"
	"github.com/kiln/kiln/internal/logs"
	"github.com/kiln/kiln/internal/rtc"
	"github.com/kiln/kiln/internal/scratch"
)

// Each precompiled header takes up to about 100 MB of the temporary folder.
const (
	maxPrecompiled = 6
	maxSightings   = 1024
	// roomNeeded is for a header, and for the heap that NVRTC maps from a file there. If that finds no room, the process dies of SIGBUS.
	roomNeeded = 512 << 20
)

type digest = [sha256.Size]byte

// precompiled keeps the state of NVRTC after the includes that start a source.
//
// NVRTC crashes on the files of another process, and never notices that a header
// in memory has changed. So the files are private, and their key is Kiln's own.
// Each has no name once it is written, so that no exit can leave it behind; NVRTC
// reads it through /proc, which confines all this to Linux.
type precompiled struct {
	mu      sync.Mutex
	headers *simplelru.LRU[digest, *snapshot]
	// seen holds the preambles, and the keys, that have been compiled.
	seen *simplelru.LRU[digest, bool]
	// broken is set when a header could not be written or read.
	broken bool
}

// snapshot is one precompiled header. The collector closes its file.
type snapshot struct {
	// ready is closed once file is final. If it is nil then, there is no header.
	ready chan struct{}
	file  *os.File
}

func (c *precompiled) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.headers, c.seen, c.broken = nil, nil, false
}

// claim returns the snapshot to use, or to make if it is fresh, or nil.
//
// Making one costs up to a compile's time again. That is spent on a preamble's first
// set of options, but on others only when they return: a sweep of macros never does.
// An empty preamble, which still spares NVRTC its built-in header, must always return.
func (c *precompiled) claim(preamble cxx.Preamble, key digest) (s *snapshot, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.headers == nil {
		c.headers, _ = simplelru.NewLRU[digest, *snapshot](maxPrecompiled, nil)
		c.seen, _ = simplelru.NewLRU[digest, bool](maxSightings, nil)
	}
	if s, ok := c.headers.Get(key); ok || c.broken {
		return s, false
	}
	worthwhile := preamble.Size > 0 && !c.seen.Contains(preamble.Digest) || c.seen.Remove(key)
	c.seen.Add(preamble.Digest, true)
	if !worthwhile {
		c.seen.Add(key, true)
		return nil, false
	}
	s = &snapshot{ready: make(chan struct{})}
	c.headers.Add(key, s)
	return s, true
}

// drop forgets a snapshot, and lets the next compile with its key try again unless the system is at fault.
func (c *precompiled) drop(key digest, broken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.headers != nil {
		c.headers.Remove(key)
		c.seen.Add(key, true)
		c.broken = c.broken || broken
	}
}

// run is library.Run with a precompiled preamble, where that pays.
func (c *precompiled) run(ctx context.Context, l *library, p rtc.Program, preamble cxx.Preamble) (rtc.Output, error) {
	plain := func() (rtc.Output, error) { return l.Run(ctx, p, func(bool) {}) }
	if l.version < hasPCH || runtime.GOOS != "linux" || scratch.Cramped(os.TempDir(), roomNeeded) {
		return plain()
	}
	// Line information names the file that the header was made from.
	name := ""
	if slices.Contains(p.Options, "--device-debug") || slices.Contains(p.Options, "--generate-line-info") {
		name = p.Name
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%x %q %q", preamble.Digest, name, p.Options))
	s, fresh := c.claim(preamble, key)
	if s == nil {
		return plain()
	}
	head := p.Text[:preamble.Size]
	stopped := p
	stopped.Text = fmt.Sprintf("%s#pragma nv_hdrstop\n#line %d\n%s", head, 1+strings.Count(head, "\n"), p.Text[preamble.Size:])
	// Warning 20283 says that the #line prevents a header, although that is written by then.
	stopped.Options = append(slices.Clip(p.Options), "--pch-messages=false", "--diag-suppress=20283")
	use := c.use
	if fresh {
		use = c.make
	}
	out, used, err := use(ctx, l, stopped, key, s)
	if err == nil && (strings.Contains(out.Log, "precompiled header") || strings.Contains(out.Log, "mapped memory")) {
		logs.Debug("headers are no longer precompiled", "log", out.Log)
		c.drop(key, true)
		used = false
	}
	if !used && err == nil {
		return plain()
	}
	return out, err
}

func (c *precompiled) make(ctx context.Context, l *library, p rtc.Program, key digest, s *snapshot) (out rtc.Output, used bool, err error) {
	dir, dirErr := scratch.Make(os.TempDir())
	if dirErr != nil {
		c.drop(key, true)
		close(s.ready)
		return out, false, ctx.Err()
	}
	path := filepath.Join(dir, "preamble.pch")
	p.Options = append(p.Options, "--create-pch="+path)
	out, err = l.Run(ctx, p, func(ok bool) {
		// NVRTC writes the file even if later code has errors, but not if its heap for such files is too small.
		if s.file, _ = os.Open(path); s.file == nil && !ok {
			c.drop(key, false)
		}
		os.RemoveAll(dir)
		close(s.ready)
	})
	return out, true, err
}

func (c *precompiled) use(ctx context.Context, l *library, p rtc.Program, _ digest, s *snapshot) (out rtc.Output, used bool, err error) {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return out, false, ctx.Err()
	}
	if s.file == nil {
		return out, false, nil
	}
	p.Options = append(p.Options, fmt.Sprint("--use-pch=/proc/self/fd/", s.file.Fd()))
	out, err = l.Run(ctx, p, func(bool) { runtime.KeepAlive(s) })
	return out, true, err
}
