#ifndef _KILN_HOST_H
#define _KILN_HOST_H
// Stands for <iostream>, <vector> and the like. Device code can use only what they bring along.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#endif
