package tune

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kiln/kiln"
)

const (
	// guardSize is how many bytes are watched on each side of a copy.
	guardSize = 16 << 10
	// alignment is how much of its address a copy keeps, since speed and faults depend on that.
	alignment = 256
	blank     = 0xff
)

// array is an Array during a search. The host has all that the device has, since a wild write may change any of that.
type array struct {
	Array
	layout *layout
	user   *kiln.Buffer[byte]
	size   int
	// inPlace says that kernels get the caller's own memory.
	inPlace bool

	// arena holds work, which kernels get, at an offset between its guards.
	arena, work *kiln.Buffer[byte]
	offset      int
	// saved holds the inputs. If blanks is not nil, runs start from that instead, which blanked holds.
	saved, blanked *kiln.Buffer[byte]
	inputs, blanks []byte
	// want is the arena after a right run. Until that is known, only its guards count. A large one is also in wanted.
	want   []byte
	wanted *kiln.Buffer[byte]
	known  bool
	// changed says that a right run changes the values.
	changed bool

	owned []*kiln.Buffer[byte]
}

func uniform(data []byte, b byte) bool { return bytes.Count(data, []byte{b}) == len(data) }

// values cuts the guards off.
func (a *array) values(arena []byte) []byte { return arena[a.offset:][:a.size] }

func (a *array) start() []byte {
	if a.blanks != nil {
		return a.blanks
	}
	return a.inputs
}

func (a *array) alloc(stream *kiln.Stream, size int) (*kiln.Buffer[byte], error) {
	b, err := kiln.AllocUninitialized[byte](stream, size)
	if err != nil {
		return nil, fmt.Errorf("tuning needs up to three more copies of each array: %w", err)
	}
	a.owned = append(a.owned, b)
	return b, nil
}

// open takes the inputs, and makes room for the runs. Each array needs its own seed.
func (a *array) open(ctx context.Context, stream *kiln.Stream, seed byte, tolerance *Tolerance) (err error) {
	a.user, a.inputs = a.user.On(stream), make([]byte, a.size)
	if err := a.user.Read(ctx, a.inputs); err != nil {
		return err
	}
	switch a.saved = a.user; {
	case a.Variable != "":
		a.want, a.Name = make([]byte, a.size), cmp.Or(a.Name, a.Variable)
	case a.inPlace:
		a.want, a.arena, a.work = make([]byte, a.size), a.user, a.user
		if a.saved, err = a.alloc(stream, a.size); err == nil {
			err = kiln.Copy(a.saved, a.user)
		}
	default:
		err = a.guard(ctx, stream, seed)
	}
	if err == nil && a.Role == Output {
		err = a.setBlanks(ctx, stream, bytes.Repeat([]byte{blank}, a.size))
	}
	if err == nil && a.Want != nil {
		err = a.Want.Bytes().Read(ctx, a.values(a.want))
		a.learn(tolerance)
	}
	return err
}

// guard makes a copy between random bytes, which even one array's guard copied to another's would change.
func (a *array) guard(ctx context.Context, stream *kiln.Stream, seed byte) (err error) {
	a.offset = guardSize + int(a.user.Pointer()%alignment)
	a.want = make([]byte, (a.offset+a.size+guardSize)&^7)
	random := rand.NewChaCha8([32]byte{seed})
	_, _ = random.Read(a.want[:a.offset]) // It never fails.
	_, _ = random.Read(a.want[a.offset+a.size:])
	if a.arena, err = a.alloc(stream, len(a.want)); err != nil {
		return err
	}
	if a.work, err = a.arena.Slice(a.offset, a.offset+a.size); err != nil {
		return err
	}
	return a.arena.Write(ctx, a.want)
}

// learn notes that want has the values.
func (a *array) learn(tolerance *Tolerance) {
	a.known, a.changed = true, !bytes.Equal(a.values(a.want), a.start())
	a.layout.fit(a.values(a.want), tolerance)
}

func (a *array) setBlanks(ctx context.Context, stream *kiln.Stream, blanks []byte) (err error) {
	if a.blanks = blanks; blanks == nil {
		return nil
	}
	if a.blanked == nil {
		if a.blanked, err = a.alloc(stream, a.size); err != nil {
			return err
		}
	}
	return a.blanked.Write(ctx, blanks)
}

// blanksWhereWritten returns the inputs, with a blank for each number that a run from all blanks has written. If there is none, it is nil.
func (a *array) blanksWhereWritten(result []byte) (blanks []byte) {
	for at, f := range a.layout.numbers(0, a.size) {
		if f.load(result, at) != f.Blank() {
			if blanks == nil {
				blanks = slices.Clone(a.inputs)
			}
			copy(blanks[at:], a.blanks[at:at+int(f.Size)])
		}
	}
	return blanks
}

// attach points a variable's array at a module's.
func (a *array) attach(module *kiln.Module, stream *kiln.Stream) error {
	if a.Variable == "" {
		return nil
	}
	whole, err := kiln.Variable[byte](module, a.Variable)
	if err != nil {
		return err
	}
	if whole.Len() < a.size {
		return fmt.Errorf("%s has %d bytes, and its values have %d", a.Variable, whole.Len(), a.size)
	}
	a.work, err = whole.On(stream).Slice(0, a.size)
	a.arena = a.work
	return err
}

// reset queues the start of a run. One that is only timed can leave what a right kernel does not change or does not read.
func (a *array) reset(checked bool) error {
	switch {
	case !checked && (a.blanks != nil || a.known && !a.changed):
		return nil
	case a.blanks != nil:
		return kiln.Copy(a.work, a.blanked)
	}
	return kiln.Copy(a.work, a.saved)
}

// repair writes all that a candidate which misbehaved may have changed.
func (a *array) repair(ctx context.Context) error {
	err := a.saved.Write(ctx, a.inputs)
	if a.offset > 0 {
		err = cmp.Or(err, a.arena.Write(ctx, a.want))
	}
	if a.blanks != nil {
		err = cmp.Or(err, a.blanked.Write(ctx, a.blanks))
	}
	if a.wanted != nil {
		err = cmp.Or(err, a.wanted.Write(ctx, a.want))
	}
	return err
}

// giveBack queues the return of the caller's inputs.
func (a *array) giveBack() error {
	if !a.inPlace || a.saved == nil {
		return nil
	}
	return kiln.Copy(a.user, a.saved)
}

func (a *array) close() (err error) {
	for _, b := range a.owned {
		err = errors.Join(err, b.Close())
	}
	return err
}
