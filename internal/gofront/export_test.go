package gofront

// ForgetLibraries makes the next job check the library code that it reaches.
func ForgetLibraries() {
	libraryUnits.Purge()
	libraryChecks.Store(0)
	shared.units = nil
}

// UseWholeLibraries makes later jobs behave as in a process that has compiled many.
func UseWholeLibraries() { libraryChecks.Store(checksBeforeWhole) }
