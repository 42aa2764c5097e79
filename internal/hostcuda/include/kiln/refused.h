// Built-in functions that need a GPU. A kernel that calls one is refused.
#pragma once
#include <kiln/core.h>

#define KILN_REFUSE(feature, T, name) template <class... A> __KILN_REFUSED(feature " (" #name ")") T name(A...);
#define KILN_SPACE(space, Space)                                                               \
  KILN_REFUSE("address spaces", unsigned, __is##Space) KILN_REFUSE("address spaces", size_t, __cvta_generic_to_##space) \
  KILN_REFUSE("address spaces", void*, __cvta_##space##_to_generic)
KILN_SPACE(global, Global) KILN_SPACE(shared, Shared) KILN_SPACE(constant, Constant) KILN_SPACE(local, Local) KILN_SPACE(grid_constant, GridConstant)

KILN_REFUSE("named barriers", void, __barrier_sync) KILN_REFUSE("named barriers", void, __barrier_sync_count)

#undef KILN_REFUSE
#undef KILN_SPACE
