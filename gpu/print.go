package gpu

import "fmt"

// Printf prints as fmt.Printf does. In a kernel the format is a constant, the values
// are numbers or bools, and the host prints the text when it next waits for the stream.
func Printf(format string, args ...any) { fmt.Printf(format, args...) }
