#ifndef _KILN_ERRNO_H
#define _KILN_ERRNO_H
// The device has no errno. These are for functions that return such codes.
#define EPERM 1
#define ENOENT 2
#define EIO 5
#define EAGAIN 11
#define ENOMEM 12
#define EBUSY 16
#define EINVAL 22
#define EDOM 33
#define ERANGE 34
#endif
