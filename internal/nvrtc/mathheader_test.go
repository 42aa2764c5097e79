package nvrtc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/scalar"
)

// everyFunction names each function and derivative, so that the header has them all, and calls a few.
func everyFunction() string {
	var names strings.Builder
	for _, name := range scalar.Names() {
		fmt.Fprintf(&names, "%s %[1]s_grad ", name)
	}
	return `#include <kiln/math.cuh>
#define NAMES ` + names.String() + `
extern "C" __global__ void k(float *a, double *b, int n) {
	auto four = kiln::load<4>(a + 4 * threadIdx.x);
	four[0] = kiln::block_sum(kiln::sin(four[1]) + kiln::pow_grad<1>(1, four[2], 3) + kiln::gcd(n, 6L));
	kiln::store(a + 4 * threadIdx.x, four);
	b[threadIdx.x] = kiln::warp_max(kiln::tan(b[threadIdx.x]));
}`
}

func TestMathHeader(t *testing.T) {
	each(t, func(t *testing.T, c tool) {
		macros := strings.Fields("T N=4 f32=float u32=unsigned ptr=0 end1 square(x)=x*x floor(x)=x value")
		for _, job := range []driver.Job{{Standard: "c++11", Arch: "sm_75"}, {Standard: "c++20", Defines: macros}} {
			job.Text, job.Format = everyFunction(), driver.PTX
			image := c.must(job, nil)
			wantText(t, string(image.Code), "ld.global.v4.", "st.global.v4.")
			if image.Log != "" || len(image.Variables) > 0 {
				t.Errorf("the header leaves the variables %v and the log:\n%s", image.Variables, image.Log)
			}
		}
		failure := c.refused(driver.Job{Text: "#include <kiln/math.cuh>\n__global__ void k(float *x) { *x = kiln::exp_grad<1>(1, *x); }"}, nil)
		wantText(t, failure.Message, "kiln::exp has no argument of that index")
	})
}

// A precompiled header of one source's functions must not serve another's.
func TestMathHeaderAmongPrecompiledHeaders(t *testing.T) {
	each(t, func(_ *testing.T, c tool) {
		for _, start := range []string{"#include <cuda_fp16.h>\n#include <kiln/math.cuh>\n", "#include <kiln/math.cuh>\n#include <cuda_fp16.h>\n"} {
			for _, name := range []string{"gelu", "silu", "mish"} {
				c.must(driver.Job{Text: start + "__global__ void k(__half *x) { *x = kiln::" + name + "(*x); }", Format: driver.PTX}, nil)
			}
		}
	})
}
