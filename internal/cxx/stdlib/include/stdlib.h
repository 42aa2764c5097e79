#ifndef _KILN_STDLIB_H
#define _KILN_STDLIB_H
// NVRTC has malloc, free, abs, labs and llabs built in.
#include <__kiln_config.h>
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
#define _KILN_DIV(result, name, type) _KILN_WEAK result (name)(type __a, type __b) { return {__a / __b, __a % __b}; }
_KILN_DIV(div_t, div, int) _KILN_DIV(ldiv_t, div, long) _KILN_DIV(lldiv_t, div, long long)
_KILN_DIV(ldiv_t, ldiv, long) _KILN_DIV(lldiv_t, lldiv, long long)
#undef _KILN_DIV
#endif
