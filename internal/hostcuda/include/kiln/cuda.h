// What every source has without an include, as under NVRTC.
#ifndef _KILN_CUDA_H
#define _KILN_CUDA_H
#include <kiln/core.h>
#include <kiln/core_builtins.h>
#if defined(__KILN_PRIVATE__) && defined(__clang__)
#pragma clang attribute push(__attribute__((__internal_linkage__)), apply_to = function)
#endif
#include <kiln/math.h>
#include <kiln/intrinsics.h>
#include <kiln/atomic.h>
#include <kiln/warp.h>
#endif
