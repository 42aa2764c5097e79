package cxx

import (
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// IsAbs reports whether a path among a job's Files is absolute.
func IsAbs(name string) bool { return path.IsAbs(name) || filepath.IsAbs(name) }

// Join finds a path from a folder among a job's Files. An absolute path keeps
// its "..", since behind a symbolic link only the operating system can follow that.
func Join(dir, name string) string {
	if dir != "" && !IsAbs(name) {
		name = strings.TrimSuffix(dir, "/") + "/" + name
	}
	if IsAbs(name) && climbs(name) > 0 {
		return name
	}
	return clean(name)
}

// Tidy cleans a path, and keeps the file that it names: where ".." follows a
// symbolic link, the result starts from the link's target.
func Tidy(name string) string {
	if end := climbs(name); end > 0 && IsAbs(name) {
		if target := physical(name[:end]); target != physical(clean(name[:end])) {
			name = target + name[end:]
		}
	}
	return clean(name)
}

// climbs returns where a path's last ".." ends, or 0. Windows resolves those by spelling alone.
func climbs(name string) int {
	if at := strings.LastIndex(name+"/", "/../"); at >= 0 && runtime.GOOS != "windows" {
		return at + len("/..")
	}
	return 0
}

// clean uses filepath, which unlike package path keeps both slashes that start a Windows network path.
func clean(name string) string { return filepath.ToSlash(filepath.Clean(name)) }

// physical returns the one spelling of an absolute folder that has no symbolic link.
func physical(dir string) string {
	if IsAbs(dir) {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
	}
	return clean(dir)
}
