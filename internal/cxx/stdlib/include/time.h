#ifndef _KILN_TIME_H
#define _KILN_TIME_H
// NVRTC has clock_t and clock built in.
#include <stddef.h>

typedef long long time_t;
#ifdef __LP64__
#define CLOCKS_PER_SEC ((clock_t)1000000)
#else
#define CLOCKS_PER_SEC ((clock_t)1000)
#endif
#endif
