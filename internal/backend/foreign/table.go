package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/host"
	"github.com/kiln/kiln/internal/ffi"
	"github.com/kiln/kiln/internal/prim"
)

// The constants of kiln_plugin.h.
const (
	version = 1
	whySize = 1024
	// structSize is the room that each struct is given.
	structSize = 1024
)

// table is kiln_plugin. A tag has an entry's name in C, and then the entries that make it necessary; takes stands for all tables.
type table struct {
	Version, Size uint32
	Name          uintptr `c:"name takes"`
	Takes         uintptr `c:"takes takes"`

	Describe ffi.Func `c:"describe takes"`
	MemAlloc ffi.Func `c:"mem_alloc takes"`
	MemFree  ffi.Func `c:"mem_free takes"`
	Upload   ffi.Func `c:"upload takes"`
	Download ffi.Func `c:"download takes"`
	Load     ffi.Func `c:"load takes"`
	Unload   ffi.Func `c:"unload takes"`
	Function ffi.Func `c:"function takes"`
	Launch   ffi.Func `c:"launch takes"`

	Open     ffi.Func `c:"open"`
	Close    ffi.Func `c:"close"`
	Build    ffi.Func `c:"build"`
	Tools    ffi.Func `c:"tools build"`
	Variable ffi.Func `c:"variable"`

	Copy      ffi.Func `c:"copy stream_create"`
	Fill      ffi.Func `c:"fill stream_create"`
	HostAlloc ffi.Func `c:"host_alloc stream_create host_free"`
	HostFree  ffi.Func `c:"host_free host_alloc"`

	StreamCreate  ffi.Func `c:"stream_create stream_destroy event_create event_destroy event_record event_await event_query event_elapsed pin"`
	StreamDestroy ffi.Func `c:"stream_destroy stream_create"`
	EventCreate   ffi.Func `c:"event_create stream_create"`
	EventDestroy  ffi.Func `c:"event_destroy stream_create"`
	EventRecord   ffi.Func `c:"event_record stream_create"`
	EventAwait    ffi.Func `c:"event_await stream_create"`
	EventQuery    ffi.Func `c:"event_query stream_create"`
	EventElapsed  ffi.Func `c:"event_elapsed stream_create"`

	Pin   ffi.Func `c:"pin unpin"`
	Unpin ffi.Func `c:"unpin pin"`
}

// readTable copies as much of a table as both sides know, and checks it.
func readTable(address uintptr) (*table, error) {
	if address == 0 {
		return nil, fmt.Errorf("it has no table of version %d, which is the one that this Kiln speaks", version)
	}
	head := prim.Reinterpret[uint32](ffi.Bytes(address, 8))
	if head[0] != version {
		return nil, fmt.Errorf("its table is of version %d, and this Kiln speaks version %d; build it with this Kiln's kiln_plugin.h", head[0], version)
	}
	if head[1] < 8 || head[1]%8 != 0 {
		return nil, fmt.Errorf("its table has the size %d; set that to sizeof(kiln_plugin)", head[1])
	}
	t := make([]table, 1)
	copy(prim.Reinterpret[byte](t), ffi.Bytes(address, min(int(head[1]), prim.SizeOf[table]())))
	return &t[0], t[0].check()
}

func (t *table) check() error {
	var tags [][]string
	has := map[string]bool{}
	for field, value := range reflect.ValueOf(t).Elem().Fields() {
		if tag := strings.Fields(field.Tag.Get("c")); len(tag) > 0 {
			tags, has[tag[0]] = append(tags, tag), !value.IsZero()
		}
	}
	var missing []string
	for _, tag := range tags {
		switch i := slices.IndexFunc(tag[1:], func(other string) bool { return other == "takes" || has[other] }); {
		case has[tag[0]] || i < 0:
		case tag[1+i] == "takes":
			missing = append(missing, tag[0])
		default:
			missing = append(missing, fmt.Sprintf("%s (which goes with %s)", tag[0], tag[1+i]))
		}
	}
	if missing != nil {
		return fmt.Errorf("its table lacks %s", strings.Join(missing, ", "))
	}
	return nil
}

// deviceInfo is kiln_device_info.
type deviceInfo struct {
	Model                          [128]byte
	Arch                           [64]byte
	Capability, DriverVersion      [32]byte
	Memory                         uint64
	GPU, Multiprocessors, WarpSize uint32
	SharedMemory, MaxThreads       uint32
	MaxBlock, MaxGrid              [3]uint32
	CostlyModules                  uint32
}

// job is kiln_job.
type job struct {
	Code            uintptr
	Size            uint64
	Arch            uintptr
	Debug, FastMath uint32
}

// result is kiln_bytes.
type result struct {
	Data    uintptr
	Size    uint64
	Release ffi.Func
}

// signature is kiln_signature.
type signature struct {
	Symbol, Offsets, Sizes, Addresses   uintptr
	ArgsCount, AddressesCount, ArgsSize uint32
}

// attributes is kiln_attributes.
type attributes struct {
	MaxThreads, BestThreads, StaticShared uint32
}

// roomy returns a struct with the zeros after it that let it grow, and its address.
func roomy[T any](arena *ffi.Arena) (*T, uintptr) {
	room := host.Aligned(structSize)
	return &prim.Reinterpret[T](room[:prim.SizeOf[T]()])[0], ffi.Slice(arena, room)
}

// frame is the memory of one call.
type frame struct {
	args [8]uintptr
	why  [whySize]byte
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// call calls an entry with why after its arguments.
func call(entry ffi.Func, args ...uintptr) error {
	f := frames.Get().(*frame)
	defer frames.Put(f)
	f.why[0] = 0
	switch status := int32(entry.CallFrame(append(append(f.args[:0], args...), ffi.Address(f.why[:])))); {
	case status == 0:
		return nil
	case status >= 2 && status <= 4:
		kind := [...]error{2: driver.ErrAbsent, 3: driver.ErrOutOfMemory, 4: driver.ErrPoisoned}[status]
		if f.why[0] == 0 {
			return kind
		}
		return fmt.Errorf("%w: %s", kind, ffi.Text(f.why[:]))
	default:
		return errors.New(cmp.Or(ffi.Text(f.why[:]), fmt.Sprintf("the plug-in has failed with status %d, and does not say why", status)))
	}
}

// start is call for an entry that may start a native runtime.
func start(entry ffi.Func, args ...uintptr) (err error) {
	ffi.KeepSignals(func() { err = call(entry, args...) })
	return err
}

// get is call for an entry whose last argument, but for why, is its result.
func get[T any](entry ffi.Func, args ...uintptr) (T, error) {
	return ffi.Out[T](func(out uintptr) error { return call(entry, append(args, out)...) })
}
