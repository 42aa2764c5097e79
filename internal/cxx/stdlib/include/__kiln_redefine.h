#ifndef _KILN_REDEFINE_H
#define _KILN_REDEFINE_H
// Under NVRTC, CCCL defines INT_MAX, INT64_C, INFINITY and more without asking whether they exist,
// in spellings that change between its releases. The values agree, so the warning is noise.
#pragma nv_diag_suppress 47
#endif
