#ifndef _KILN_STDIO_H
#define _KILN_STDIO_H
// NVRTC has printf built in. FILE is for declarations that a header shares with the host.
#include <stddef.h>

typedef struct _IO_FILE FILE;
#define EOF (-1)
#endif
