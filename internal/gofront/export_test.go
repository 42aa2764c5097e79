package gofront

// ForgetLibraries makes the next job check the library code that it reaches.
func ForgetLibraries() { libraryUnits.Purge() }
