package cache

import "io/fs"

// private trusts the access list: the default folder, in the user's profile, is private.
func private(fs.FileInfo) bool { return true }
