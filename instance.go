package kiln

import "strings"

// ForKernel is [Instantiate] for any name that [Module.Kernel] takes. If that is no instance, it does nothing.
func ForKernel(name string) Option {
	depth := 0
	for i, c := range name {
		if c == '(' && depth == 0 {
			name = name[:i]
			break
		}
		depth += strings.Count(string(c), "<") - strings.Count(string(c), ">")
	}
	if !strings.ContainsAny(name, "<[") {
		return Option{}
	}
	return Instantiate(name)
}
