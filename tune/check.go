package tune

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/tune/internal/compare"
)

// scanned reports whether an array is first compared on its device, which saves a download for each right candidate.
var scanned = func(info kiln.Info, size int) bool { return info.GPU && size >= 1<<20 }

// mismatch is why a candidate is Wrong.
type mismatch struct{ error }

// checker compares the arrays with what they should hold.
type checker struct {
	stream *kiln.Stream
	arrays []*array
	// scan is nil where the device takes no Go.
	scan    func() *kiln.Kernel
	differs *kiln.Buffer[uint32]
	got     []byte
}

func newChecker(ctx context.Context, stream *kiln.Stream, arrays []*array) *checker {
	c := &checker{stream: stream, arrays: arrays}
	c.scan = sync.OnceValue(func() (scan *kiln.Kernel) {
		if module, err := stream.Device().Compile(ctx, kiln.Text("compare.go", compare.Source)); err == nil {
			scan, _ = module.Kernel("Scan")
		}
		return scan
	})
	return c
}

// check returns a mismatch, or an error of the device.
func (c *checker) check(ctx context.Context) error {
	for _, a := range c.arrays {
		if passed, err := c.passes(ctx, a); err != nil {
			return err
		} else if passed {
			continue
		}
		got, err := c.download(ctx, a)
		if err != nil {
			return err
		}
		if err := a.judge(got); err != nil {
			return mismatch{err}
		}
	}
	return nil
}

// download returns the arena, until the next call.
func (c *checker) download(ctx context.Context, a *array) ([]byte, error) {
	c.got = slices.Grow(c.got[:0], len(a.want))[:len(a.want)]
	return c.got, a.arena.Read(ctx, c.got)
}

// passes lets the device accept an array. The host judges any other.
func (c *checker) passes(ctx context.Context, a *array) (passed bool, err error) {
	rule := a.layout.strictest()
	if a.Role == Scratch {
		rule = compare.Rule{}
	} else if !a.known || a.offset%int(rule.Size) != 0 {
		return false, nil
	}
	if (len(a.want)|int(a.arena.Pointer()))%8 != 0 || !scanned(c.stream.Device().Info(), a.size) || c.scan() == nil {
		return false, nil
	}
	if c.differs == nil {
		if c.differs, err = kiln.Alloc[uint32](c.stream, 1); err != nil {
			return false, err
		}
	}
	if a.wanted == nil {
		if a.wanted, err = a.alloc(c.stream, len(a.want)); errors.Is(err, kiln.ErrOutOfMemory) {
			return false, nil
		}
		if err = cmp.Or(err, a.wanted.Write(ctx, a.want)); err != nil {
			return false, err
		}
	}
	const wordsPerThread = 16
	words := len(a.want) / 8
	got, want := kiln.Span{Start: a.arena.Pointer(), Len: words}, kiln.Span{Start: a.wanted.Pointer(), Len: words}
	var differs [1]uint32
	err = cmp.Or(
		c.differs.Fill(0),
		c.scan().Launch(kiln.For(words/wordsPerThread+1).On(c.stream), got, want, a.offset, a.offset+a.size, rule, c.differs),
		c.differs.Read(ctx, differs[:]))
	return differs[0] == 0, err
}

// judge says what is wrong with an arena.
func (a *array) judge(arena []byte) error {
	name, end := cmp.Or(a.Name, "an array"), a.offset+a.size
	switch {
	case !bytes.Equal(arena[:a.offset], a.want[:a.offset]):
		return fmt.Errorf("it wrote before the start of %s", name)
	case !bytes.Equal(arena[end:], a.want[end:]):
		return fmt.Errorf("it wrote past the end of %s", name)
	case !a.known:
		return nil
	}
	at, f := a.layout.mismatch(a.values(arena), a.values(a.want))
	if f == nil {
		return nil
	}
	got, want := f.load(a.values(arena), at), f.load(a.values(a.want), at)
	name += a.layout.place(at, f)
	switch {
	case a.blanks != nil && (got == f.Blank() || f.Format != compare.Exact && math.IsNaN(f.Format.Decode(got))):
		return fmt.Errorf("%s is not %s: it is NaN, or was left unwritten, or was read before it was written", name, f.text(want))
	case got == f.load(a.start(), at):
		return fmt.Errorf("%s is still %s, not %s", name, f.text(got), f.text(want))
	}
	return fmt.Errorf("%s is %s, not %s", name, f.text(got), f.text(want))
}
