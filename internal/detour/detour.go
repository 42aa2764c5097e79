// Package detour gives tests devices on which Go kernels take the way of C++. KILN_TEST_DEVICE can name them:
//
//   - cudasource is an NVIDIA GPU, with kernels printed as CUDA C++ and compiled by NVRTC.
//   - likehip is the interpreter, described as a GPU, with kernels lowered as for AMD's. Each is also printed as
//     HIP C++ and compiled by hiprtc, for those of [AMDTargets] that have the lanes of KILN_INTERP_LANES.
package detour

import (
	"context"
	"os"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/culike"
	"github.com/kiln/kiln/internal/backend/interp"
	"github.com/kiln/kiln/internal/gokernel"
	"github.com/kiln/kiln/internal/hiprtc"
	"github.com/kiln/kiln/internal/nvrtc"
	"github.com/kiln/kiln/internal/userfunc"
)

// AMDTargets are the GPUs that tests compile for, by the lanes of their wavefronts.
var AMDTargets = map[int][]string{64: {"gfx90a", "gfx942"}, 32: {"gfx1100", "gfx1201"}}

// These compile what Kiln prints.
var (
	NVRTC  gokernel.Translator = viaNVRTC{nvrtc.New()}
	Hiprtc gokernel.Translator = new(hiprtc.Compiler)
)

// Only the device that is asked for is registered, so that Open takes no other for the best.
func init() {
	switch name, _, _ := strings.Cut(os.Getenv("KILN_TEST_DEVICE"), ":"); name {
	case "cudasource":
		driver.Register(name, described{culike.CUDA(gokernel.Through(gokernel.PTX, NVRTC)), func(info *driver.Info) {
			info.Target = name + strings.TrimPrefix(info.Target, "cuda")
		}})
	case "likehip":
		driver.Register(name, likeAMD(4, false))
		driver.Register(CooperativeHIP, likeAMD(8, true))
	}
}

// CooperativeHIP is there beside likehip, and takes cooperative launches. They end only if GOMAXPROCS is 8 or more.
const CooperativeHIP = "likehipcooperative"

func likeAMD(multiprocessors int, cooperative bool) driver.Driver {
	return described{interp.New(userfunc.Offer(likeHIP)), func(info *driver.Info) {
		info.Target = "likehip:" + strings.Join(AMDTargets[info.WarpSize], ",")
		info.GPU, info.Multiprocessors, info.Cooperative = true, multiprocessors, cooperative
	}}
}

type described struct {
	driver.Driver
	change func(*driver.Info)
}

func (d described) Devices() ([]driver.Info, error) {
	infos, err := d.Driver.Devices()
	for i := range infos {
		d.change(&infos[i])
	}
	return infos, err
}

type viaNVRTC struct{ driver.Compiler }

func (c viaNVRTC) Translate(ctx context.Context, job *driver.Job, source []byte) (driver.Format, []byte, error) {
	image, err := c.Compile(ctx, &driver.Job{Name: "printed.cu", Text: string(source), Arch: job.Arch}, nil)
	if err != nil {
		return "", nil, err
	}
	return image.Format, image.Code, nil
}
