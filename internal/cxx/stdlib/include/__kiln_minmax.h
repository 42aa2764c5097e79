#ifndef _KILN_MINMAX_H
#define _KILN_MINMAX_H
// A host's library brings std::min and std::max with almost any header, and programs rely on that.
#include <__kiln_config.h>

// On a Linux host int64_t is long, so programs mix the two. Here it is long long.
namespace __kiln {
template <class, class> struct __mixed64 {};
template <> struct __mixed64<long, long long> { typedef long long type; };
template <> struct __mixed64<long long, long> { typedef long long type; };
template <> struct __mixed64<unsigned long, unsigned long long> { typedef unsigned long long type; };
template <> struct __mixed64<unsigned long long, unsigned long> { typedef unsigned long long type; };
template <class _T, class _U> _KILN_FN typename __mixed64<_T, _U>::type (min)(_T __a, _U __b) { return __b < __a ? __b : __a; }
template <class _T, class _U> _KILN_FN typename __mixed64<_T, _U>::type (max)(_T __a, _U __b) { return __a < __b ? __b : __a; }
}
using __kiln::max;
using __kiln::min;

namespace std {
using __kiln::max;
using __kiln::min;
template <class _T> _KILN_FN const _T& (min)(const _T& __a, const _T& __b) { return __b < __a ? __b : __a; }
template <class _T> _KILN_FN const _T& (max)(const _T& __a, const _T& __b) { return __a < __b ? __b : __a; }
template <class _T, class _C> _KILN_FN const _T& (min)(const _T& __a, const _T& __b, _C __less) { return __less(__b, __a) ? __b : __a; }
template <class _T, class _C> _KILN_FN const _T& (max)(const _T& __a, const _T& __b, _C __less) { return __less(__a, __b) ? __b : __a; }
}
#endif
