package kiln

import (
	"errors"
	"fmt"
	"math"

	"github.com/kiln/kiln/driver"
)

// Setting is a [CachePreference], a [Carveout], a [BankSize] or a [MaxDynamicShared], for [Kernel.With].
type Setting interface {
	apply(*settings) error
}

// settings are all that With has been given.
type settings struct {
	hints     driver.Hints
	maxShared int
	// hinted says that the last With had a hint.
	hinted bool
}

const unlimited = math.MaxInt

// CachePreference is a hint of how to divide a multiprocessor's memory between shared memory and the L1 cache.
type CachePreference int

// The preferences. A [Carveout] overrides them.
const (
	PreferNone CachePreference = iota
	PreferShared
	PreferL1
	PreferEqual
)

// Carveout is a hint of how much of a multiprocessor's largest shared memory is to be
// that, and not L1 cache: a percentage, or -1 to leave it to the driver.
type Carveout int

// BankSize is a hint of the width of shared memory's banks: 4 or 8 bytes, or 0 for
// the default. No NVIDIA GPU since Kepler heeds it.
type BankSize int

// MaxDynamicShared is the most dynamic shared memory, in bytes, that a launch may ask for. Without it
// that is all the device has. It also lets other libraries launch [Kernel.Handle] with so much.
type MaxDynamicShared int

func (p CachePreference) apply(s *settings) error {
	if s.hints.Cache, s.hinted = int(p), true; p < PreferNone || p > PreferEqual {
		return fmt.Errorf("there is no cache preference %d", p)
	}
	return nil
}

func (c Carveout) apply(s *settings) error {
	if s.hints.Carveout, s.hinted = int(c), true; c < -1 || c > 100 {
		return fmt.Errorf("a carve-out is a percentage or -1, not %d", c)
	}
	return nil
}

func (b BankSize) apply(s *settings) error {
	if s.hints.BankSize, s.hinted = int(b), true; b != 0 && b != 4 && b != 8 {
		return fmt.Errorf("a bank has 4 or 8 bytes, not %d", b)
	}
	return nil
}

func (m MaxDynamicShared) apply(s *settings) error {
	if s.maxShared = min(int(m), unlimited-1); m < 0 {
		return errNegative
	}
	return nil
}

// With returns a kernel of the same module that has k's settings and then these. A device ignores hints that it has no use for.
//
// The driver keeps hints with the loaded code, so Kiln loads that once more for each set of them, and k is not changed.
// Where there can be no second load, hints reach every Kernel of the function: within a module that
// has variables, and for an adopted kernel, whose owner they reach too. They never reach another module.
func (k *Kernel) With(list ...Setting) (with *Kernel, err error) {
	d := k.module.dev
	err = d.call("configure "+k.description.Name, func() error {
		s := settings{hints: k.settings.hints, maxShared: k.settings.maxShared}
		for _, setting := range list {
			if setting == nil {
				return errors.New("a setting is nil")
			}
			if err := setting.apply(&s); err != nil {
				return err
			}
		}
		if s.maxShared != unlimited && s.maxShared > d.info.SharedMemory-k.attributes.StaticShared {
			return k.deviceShared()
		}
		return k.holding(func() error {
			return d.makingRoom(func() (err error) {
				with, err = k.with(s)
				return err
			})
		})
	})
	return with, err
}

func (k *Kernel) with(s settings) (_ *Kernel, err error) {
	native := k.native
	if hinted, ok := native.(driver.HintedFunction); ok && s.hinted {
		if native, err = hinted.With(s.hints); err != nil {
			return nil, err
		}
	}
	if hinted, ok := native.(driver.HintedFunction); ok && s.maxShared != unlimited {
		if err := hinted.AllowShared(s.maxShared); err != nil {
			return nil, err
		}
	}
	f := functionOf(native, k.description)
	if f.settings = s; native == k.native {
		f.fits = k.fits
		f.forget()
	}
	return &Kernel{module: k.module, function: f}, nil
}
