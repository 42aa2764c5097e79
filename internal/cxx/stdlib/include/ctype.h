#ifndef _KILN_CTYPE_H
#define _KILN_CTYPE_H
// The "C" locale.
#include <__kiln_config.h>

_KILN_WEAK int isdigit(int __c) { return '0' <= __c && __c <= '9'; }
_KILN_WEAK int islower(int __c) { return 'a' <= __c && __c <= 'z'; }
_KILN_WEAK int isupper(int __c) { return 'A' <= __c && __c <= 'Z'; }
_KILN_WEAK int isalpha(int __c) { return islower<>(__c) || isupper<>(__c); }
_KILN_WEAK int isalnum(int __c) { return isalpha<>(__c) || isdigit<>(__c); }
_KILN_WEAK int isxdigit(int __c) { return isdigit<>(__c) || ('a' <= (__c | 32) && (__c | 32) <= 'f'); }
_KILN_WEAK int isblank(int __c) { return __c == ' ' || __c == '\t'; }
_KILN_WEAK int isspace(int __c) { return __c == ' ' || ('\t' <= __c && __c <= '\r'); }
_KILN_WEAK int iscntrl(int __c) { return (0 <= __c && __c < ' ') || __c == 127; }
_KILN_WEAK int isprint(int __c) { return ' ' <= __c && __c <= '~'; }
_KILN_WEAK int isgraph(int __c) { return ' ' < __c && __c <= '~'; }
_KILN_WEAK int ispunct(int __c) { return isgraph<>(__c) && !isalnum<>(__c); }
_KILN_WEAK int tolower(int __c) { return isupper<>(__c) ? __c + 32 : __c; }
_KILN_WEAK int toupper(int __c) { return islower<>(__c) ? __c - 32 : __c; }
#endif
