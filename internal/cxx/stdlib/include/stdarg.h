#ifndef _KILN_STDARG_H
#define _KILN_STDARG_H
// NVRTC has va_list and its macros built in.
#endif
