#ifndef _KILN_SYS_TYPES_H
#define _KILN_SYS_TYPES_H
typedef unsigned char u_char, u_int8_t;
typedef unsigned short ushort, u_short, u_int16_t;
typedef unsigned int uint, u_int, u_int32_t;
typedef unsigned long ulong, u_long;
typedef unsigned long long u_int64_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t, time_t;
typedef ptrdiff_t ssize_t, off_t;
#endif
