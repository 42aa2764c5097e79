/* Calls kernels.go. It is C and C++, and includes the system's macros before the header. */
#ifndef __cplusplus
#include <complex.h>
#endif
#include <errno.h>
#include <fenv.h>
#include <stddef.h>

#include "kernels.h"
#include "kernels.h"

#include "check.h"

enum { n = 1000003 };
static float x[n], y[n];

static void numbers(void) {
	for (int i = 0; i < n; i++) x[i] = (float)i, y[i] = 1;
	CHECK(kiln_kernels_Saxpy(kiln_for(n), 2, x, n, y, n, NULL) == KILN_OK);
	for (int i = 0; i < n; i++) CHECK(y[i] == (float)(2 * i + 1));
	CHECK(kiln_kernels_Saxpy(kiln_for(0), 2, NULL, 0, NULL, 0, &error) == KILN_OK);

	static int64_t values[6400], sums[100];
	for (int i = 0; i < 6400; i++) values[i] = i / 64;
	CHECK(kiln_kernels_Sum(kiln_for(6400), sums, 100, values, 6400, &error) == KILN_OK);
	for (int i = 0; i < 100; i++) CHECK(sums[i] == 64 * i);

	static int32_t counts[4][5][3];
	CHECK(kiln_kernels_Count(kiln_for3(3, 5, 4), &counts, &error) == KILN_OK);
	CHECK(kiln_kernels_Count(kiln_grid3(2, 3, 4, 2, 2, 1), &counts, &error) == KILN_OK);
	for (int i = 0; i < 60; i++) CHECK(counts[i / 15][i / 3 % 5][i % 3] == 2);

	/* No fusion, denormals, Go's rounding whatever the program's is, and overflow that wraps. */
	float f[] = {1.0f + 1.0f / 4096, 1.0f + 1.0f / 2048, 1.17549435e-38f, 1};
	int32_t largest = INT32_MAX;
	fesetround(FE_UPWARD);
	CHECK(kiln_kernels_Exact(kiln_grid(1, 1), f, 4, &largest, 1, &error) == KILN_OK);
	CHECK(fegetround() == FE_UPWARD);
	fesetround(FE_TONEAREST);
	CHECK(f[0] == 0 && f[2] * 2 == 1.17549435e-38f && f[3] == 1 && largest == 7);
}

static void names(void) {
	int8_t bytes[2] = {0, 0};
	int64_t length = 0;
	bool flags[3] = {false, false, false};
	CHECK(kiln_kernels_Fill_int8_2(kiln_for(2), bytes, 2, 5, &error) == KILN_OK);
	CHECK(kiln_kernels_Fill_int8(kiln_grid(1, 1), bytes, &error) == KILN_OK && bytes[0] == -1 && bytes[1] == 5);
	CHECK(kiln_kernels_Gru00f6u00dfe(kiln_grid(1, 1), &length, flags, 3, &error) == KILN_OK && length == 3);

	const kiln_function *fill = kiln_kernels_lookup("Fill[ float32 ]");
	float *data = y, value = 9;
	void *arguments[] = {&data, &length, &value};
	CHECK(fill && fill->arguments == 3 && !strcmp(fill->signature, "Fill[float32](x []float32, value float32)"));
	CHECK(fill->launch(kiln_for(3), arguments, &error) == KILN_OK && y[2] == 9 && y[3] == 7);
	CHECK(kiln_kernels_lookup("Größe") && !kiln_kernels_lookup("Fill") && !kiln_kernels_lookup("Saxpy2") && !kiln_kernels_lookup(NULL));
	int count = 0;
	for (const kiln_function *f = kiln_kernels_list(); f->name; f++, count++) CHECK(kiln_kernels_lookup(f->name) == f);
	CHECK(count == 12);
}

static void structs(void) {
	static kiln_kernels_Particle p[2];
	static kiln_kernels_Cloud cloud;
	CHECK(sizeof p[0] == 48 && offsetof(kiln_kernels_Particle, Half) == 6 && offsetof(kiln_kernels_Particle, class_) == 17);
	p[1].Tag = 2, p[1].Half = 0x4400, p[1].Mass = 8, p[1].At[2] = 16, p[1].Z[1] = 32;
	const int32_t row[] = {100};
	cloud.errno_ = 1, cloud.Particles.data = p, cloud.Particles.len = 2, cloud.Rows[1].data = row, cloud.Rows[1].len = 1;
	const int16_t pair[] = {0, 20};
	const double z[] = {0, 0.5};
	double out[2];
	CHECK(kiln_kernels_Weigh(kiln_grid(1, 1), out, 2, cloud, pair, p[1], z, &error) == KILN_OK && out[0] == 63 && out[1] == 128.5);
	CHECK(kiln_kernels_Mark(kiln_grid(1, 1), cloud, &error) == KILN_OK && p[0].I_);
	cloud.Rows[0].len = 4;
	FAILS(kiln_kernels_Mark(kiln_grid(1, 1), cloud, &error), KILN_BAD_ARGUMENT, "a null pointer: c.Rows[0]");
}

static int saxpy(kiln_shape shape) { return kiln_kernels_Saxpy(shape, 2, x, n, y, n, &error); }

static void failures(void) {
	static kiln_shape shape;
	FAILS(saxpy(shape), KILN_BAD_SHAPE, "must come from kiln_for");
	FAILS(saxpy(kiln_for(-1)), KILN_BAD_SHAPE, "negative");
	FAILS(saxpy(kiln_for(INT64_MAX)), KILN_BAD_SHAPE, "at most 2147483647 blocks along x");
	FAILS(saxpy(kiln_grid3(1, 65536, 1, 1, 1, 1)), KILN_BAD_SHAPE, "at most 65535 blocks along y");
	FAILS(saxpy(kiln_grid(1, 0)), KILN_BAD_SHAPE, "1 to 1024 threads along x");
	FAILS(saxpy(kiln_grid3(1, 1, 1, 0, 0, 0)), KILN_BAD_SHAPE, "needs a block");
	FAILS(saxpy(kiln_grid3(1, 1, 1, 64, 32, 1)), KILN_BAD_SHAPE, "at most 1024 threads");
	shape = kiln_for(1);
	shape.shared = 1 << 20;
	FAILS(saxpy(shape), KILN_BAD_SHAPE, "bytes of shared memory");
	FAILS(kiln_kernels_Sum(kiln_grid(1, 32), NULL, 0, NULL, 0, &error), KILN_BAD_SHAPE, "requires a block of 64 x 1 x 1");
	FAILS(kiln_kernels_Saxpy(kiln_for(1), 2, x, -1, y, 1, &error), KILN_BAD_ARGUMENT, "a negative length: x");
	FAILS(kiln_kernels_Saxpy(kiln_for(1), 2, x, 1, (float *)((uintptr_t)y + 2), 1, &error), KILN_BAD_ARGUMENT, "multiple of 4: y");

	FAILS(kiln_kernels_Saxpy(kiln_grid(4, 100), 2, x, 250, y, 251, &error), KILN_FAILED_CHECK, "index out of range [250] with length 250");
	CHECK(!strcmp(error.file, "kernels.go") && error.line == 10 && !strcmp(error.kernel, "Saxpy"));
	CHECK(error.block[0] == 2 && error.thread[0] == 50);
	FAILS(kiln_kernels_Fill_int8(kiln_grid(1, 1), NULL, &error), KILN_FAILED_CHECK, "nil pointer");
	FAILS(kiln_kernels_Panic(kiln_for(n), &error), KILN_FAILED_CHECK, "50% */ \"off\"");
	CHECK(kiln_kernels_Panic(kiln_for(1), NULL) == KILN_FAILED_CHECK && saxpy(kiln_for(n)) == KILN_OK);
}

int main(void) {
	numbers();
	names();
	structs();
	failures();
	return kiln_kernels_Print(kiln_grid(1, 1), 1.5f, NULL);
}
