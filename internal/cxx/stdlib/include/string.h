#ifndef _KILN_STRING_H
#define _KILN_STRING_H
// NVRTC has memcpy and memset built in.
#include <__kiln_config.h>
#include <stddef.h>

template <class = void> __device__ void* memmove(void* __to, const void* __from, size_t __n) {
  char* __t = (char*)__to;
  const char* __f = (const char*)__from;
  if (__t < __f) while (__n--) *__t++ = *__f++;
  else while (__n--) __t[__n] = __f[__n];
  return __to;
}
template <class = void> __device__ int memcmp(const void* __a, const void* __b, size_t __n) {
  for (size_t __i = 0; __i < __n; ++__i)
    if (int __d = ((const unsigned char*)__a)[__i] - ((const unsigned char*)__b)[__i]) return __d;
  return 0;
}
_KILN_WEAK size_t strlen(const char* __s) {
  size_t __n = 0;
  while (__s[__n]) ++__n;
  return __n;
}
_KILN_WEAK int strncmp(const char* __a, const char* __b, size_t __n) {
  for (; __n; --__n, ++__a, ++__b)
    if (*__a != *__b || !*__a) return (unsigned char)*__a - (unsigned char)*__b;
  return 0;
}
_KILN_WEAK int strcmp(const char* __a, const char* __b) { return strncmp<>(__a, __b, ~size_t(0)); }
_KILN_WEAK char* strncpy(char* __to, const char* __from, size_t __n) {
  for (size_t __i = 0; __i < __n; ++__i) __to[__i] = *__from ? *__from++ : '\0';
  return __to;
}
_KILN_WEAK char* strcpy(char* __to, const char* __from) { return strncpy<>(__to, __from, strlen<>(__from) + 1); }
_KILN_WEAK char* strcat(char* __to, const char* __from) { return strcpy<>(__to + strlen<>(__to), __from), __to; }
template <class = void> __device__ void* memchr(const void* __p, int __c, size_t __n) {
  for (unsigned char* __b = (unsigned char*)__p; __n; --__n, ++__b)
    if (*__b == (unsigned char)__c) return __b;
  return nullptr;
}
template <class = void> __device__ char* strchr(const char* __s, int __c) { return (char*)memchr<>(__s, __c, strlen<>(__s) + 1); }
#endif
