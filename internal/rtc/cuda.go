package rtc

import (
	"os"
	"path/filepath"
)

// CUDALayout returns the places of a library of NVIDIA's toolkit on an operating system. For CUDA 12, pip gives each a folder of its own.
func CUDALayout(system, pipFolder string) Layout {
	l := Layout{
		Homes: []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"}, Programs: []string{"nvcc", "python3"},
		Folders: []string{
			"lib64", "lib", "targets/*/lib",
			"lib/python3*/*-packages/nvidia/cu13/lib", "lib/python3*/*-packages/nvidia/" + pipFolder + "/lib",
		},
		SystemRoots:   []string{"/usr/local/cuda", "/usr/local/cuda-1[23]*", "/opt/cuda", "/opt/conda", "/usr/local", "/usr"},
		SystemFolders: []string{"/usr/lib/*-linux-gnu"},
	}
	if system == "windows" {
		l.Folders = []string{
			"bin/x64", "bin", "Library/bin/x64", "Library/bin",
			"Lib/site-packages/nvidia/cu13/bin/x86_64", "Lib/site-packages/nvidia/" + pipFolder + "/bin",
		}
		l.SystemRoots, l.SystemFolders = []string{filepath.Join(os.Getenv("ProgramFiles"), "NVIDIA GPU Computing Toolkit/CUDA/v1[23].*")}, nil
	}
	return l
}
