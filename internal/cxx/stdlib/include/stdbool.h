#ifndef _KILN_STDBOOL_H
#define _KILN_STDBOOL_H
#define _Bool bool
#define __bool_true_false_are_defined 1
#endif
