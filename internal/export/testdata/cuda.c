/* Calls kernel.cu. It is C and C++. */
#include "kernel.h"

#include "check.h"

enum { n = 1 << 18 };
static float x[n], y[n];
static int32_t v[n];

int main(void) {
	for (int i = 0; i < n; i++) x[i] = (float)i, y[i] = 1, v[i] = i;
	CHECK(kiln_file_kernel_saxpy(kiln_for(n - 1), 2, x, y, n - 1, &error) == KILN_OK);
	for (int i = 0; i < n; i++) CHECK(y[i] == (i < n - 1 ? (float)(2 * i + 1) : 1));

	kiln_shape shape = kiln_grid(n / 128, 128);
	shape.shared = 128 * sizeof v[0];
	shape.workers = 4;
	CHECK(kiln_file_kernel_reverse(shape, v, &error) == KILN_OK);
	for (int i = 0; i < n; i++) CHECK(v[i] == (i ^ 127));

	kiln_shape one = kiln_grid(1, 1);
	CHECK(kiln_file_kernel_ops_fill_float_2(one, x, &error) == KILN_OK && x[0] == 2);
	CHECK(kiln_file_kernel_ops_fill_int_1(one, v, &error) == KILN_OK && v[0] == -1);
	int32_t *pointer = v;
	void *arguments[] = {&pointer};
	CHECK(!kiln_file_kernel_lookup("twice") && kiln_file_kernel_lookup("fill<float, 2>"));
	CHECK(kiln_file_kernel_lookup("twice(int *)")->launch(one, arguments, &error) == KILN_OK && v[0] == -2);

	static kiln_file_kernel_Packed packed;
	static kiln_file_kernel_Wide wide;
	static kiln_file_kernel_Either either;
	static kiln_file_kernel_Node nodes[2];
	double sum;
	packed.tag = 1, packed.value = 2, wide.restrict_ = 4, wide.v.w = 8, wide.n = 16, either.bytes[0] = 32;
	nodes[0].next = nodes + 1, nodes[1].value = 64;
	CHECK(sizeof packed == 9 && __alignof__(wide) == 32);
	CHECK(kiln_file_kernel_lookup_2(one, &sum, packed, wide, either, nodes, &error) == KILN_OK && sum == 127);

	((float *)kiln_file_kernel_ops_weights())[1] = 10;
	CHECK(kiln_file_kernel_weigh(one, x, &error) == KILN_OK && x[0] == 11 && *(int *)kiln_file_kernel_ops_calls() == 1);

	char sign = (char)-1;
	CHECK(kiln_file_kernel_loose(one, x, (int32_t *)(void *)x, &sign, &error) == KILN_OK && sign == 1);

	FAILS(kiln_file_kernel_hello(kiln_grid(1, 8), 0, &error), KILN_FAILED_CHECK, "n > 0 || threadIdx.x != 3");
	CHECK(!strcmp(error.file, "kernel.cu") && error.line == 35 && error.thread[0] == 3);
	return kiln_file_kernel_hello(one, 7, NULL);
}
