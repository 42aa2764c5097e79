package scratch

// Cramped reports whether a place is known to have fewer than so many bytes free. Here none is.
func Cramped(string, uint64) bool { return false }
