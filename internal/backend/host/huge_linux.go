package host

import "golang.org/x/sys/unix"

// adviseHuge asks for large pages, which take far fewer faults and misses of the TLB. It is only advice.
func adviseHuge(pages []byte) { _ = unix.Madvise(pages, unix.MADV_HUGEPAGE) }
