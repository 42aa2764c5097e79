/* Calls four kernels of one name. */
#include <stdio.h>

#include "a.h"
#include "b.h"
#include "c.h"
#include "d.h"

int main(void) {
	int32_t x[] = {1, 1, 1, 1};
	kiln_shape one = kiln_grid(1, 1);
	if (kiln_a_Put(one, x, NULL) || kiln_b_Put(one, x + 1, NULL) || kiln_c_Put(one, x + 2, NULL) || kiln_d_Put(one, x + 3, NULL)) return 1;
	printf("%d %d %d %d\n", x[0], x[1], x[2], x[3]);
}
