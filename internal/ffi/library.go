package ffi

import "fmt"

// Library is a native library. It stays loaded until it is closed.
type Library struct {
	handle uintptr
	// guarded says that the signal handlers in its code are not the host's, even if the host has loaded it too.
	guarded bool
}

// OpenGuarded is [Open] within [KeepSignals], for a vendor's library.
func OpenGuarded(name string) (l *Library, err error) {
	if KeepSignals(func() { l, err = Open(name) }); err == nil {
		l.guarded = true
	}
	return l, err
}

// Func finds a function, or returns zero.
func (l *Library) Func(symbol string) Func {
	address := l.find(symbol)
	if l.guarded {
		disown(address)
	}
	return Func(address)
}

// Bind finds the function for each symbol. The error names the first that is missing.
func (l *Library) Bind(functions []Func, symbols []string) error {
	for i, symbol := range symbols {
		if functions[i] = l.Func(symbol); functions[i] == 0 {
			return fmt.Errorf("the library lacks %s", symbol)
		}
	}
	return nil
}
