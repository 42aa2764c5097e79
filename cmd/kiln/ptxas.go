package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

func findPtxas() (string, error) {
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH"} {
		if home := os.Getenv(variable); home != "" {
			if path, err := exec.LookPath(filepath.Join(home, "bin", "ptxas")); err == nil {
				return path, nil
			}
		}
	}
	if path, err := exec.LookPath("ptxas"); err == nil {
		return path, nil
	}
	return "", errors.New("a cubin of Go kernels needs ptxas, which is neither in CUDA_HOME nor on PATH; " +
		"install the CUDA toolkit's nvcc package, or use --emit ptx")
}

// assemble turns PTX into a cubin for an architecture such as "sm_90".
func (f *compileFlags) assemble(ctx context.Context, ptx []byte, arch string) ([]byte, error) {
	ptxas, err := findPtxas()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kiln-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	in, out := filepath.Join(dir, "kernels.ptx"), filepath.Join(dir, "kernels.cubin")
	if err := os.WriteFile(in, ptx, 0o600); err != nil {
		return nil, err
	}
	args := []string{"--gpu-name=" + arch, "--output-file", out, in}
	if f.lineInfo || f.debug {
		args = append(args, "--generate-line-info")
	}
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	if log, err := exec.CommandContext(ctx, ptxas, args...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", ptxas, errors.Join(ctx.Err(), err), bytes.TrimSpace(log))
	}
	return os.ReadFile(out)
}
