#ifndef _KILN_STDLIB_H
#define _KILN_STDLIB_H
// NVRTC has malloc, free, abs, labs and llabs built in.
#include <stddef.h>
#include <sys/types.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#ifdef __LP64__
#define RAND_MAX 2147483647
#else
#define RAND_MAX 32767
#endif

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;
#endif
