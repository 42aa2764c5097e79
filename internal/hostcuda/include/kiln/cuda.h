// What every source has without an include, as under NVRTC.
#ifndef _KILN_CUDA_H
#define _KILN_CUDA_H
#include <kiln/core.h>
#include <kiln/core_builtins.h>
#include <kiln/math.h>
#include <kiln/intrinsics.h>
#include <kiln/atomic.h>
#include <kiln/warp.h>
#endif
