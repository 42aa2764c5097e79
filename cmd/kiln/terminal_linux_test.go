package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func openTerminal(t *testing.T) (screen, tty *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no terminal can be made: ", err)
	}
	t.Cleanup(func() { screen.Close() })
	n, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return screen, tty
}

// Each command would go on for ever, until Ctrl-C is typed at its terminal.
func TestInterrupt(t *testing.T) {
	environment := useFake(t)
	endless := filepath.Join(t.TempDir(), "endless.cu")
	source := "#define A(x) x x x x x x x x\n" +
		"__global__ void k(volatile float* p) { " + strings.Repeat("A(", 6) + "p[0] = sinf(p[1]);" + strings.Repeat(")", 6) + " }\n"
	if err := os.WriteFile(endless, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	misc, err := filepath.Abs("testdata/kernels/misc.cu")
	if err != nil {
		t.Fatal(err)
	}
	for cue, args := range map[string][]string{
		"compiling for": {"build", endless, "--target", "cuda:sm_90", "-o", "k.cubin"},
		"started":       {"run", misc, "forever", "--grid=1", "--block=1", "stop=[0]", "--out", "stop=stop.npy"},
	} {
		t.Run(args[0], func(t *testing.T) {
			screen, tty := openTerminal(t)
			cmd := exec.CommandContext(t.Context(), "kiln", args...)
			cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = t.TempDir(), tty, tty, tty
			cmd.Env = append([]string{"KILN_CACHE=off", "TMPDIR=" + cmd.Dir}, environment...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			tty.Close()
			defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()

			var shown strings.Builder
			for r := bufio.NewReader(screen); !strings.Contains(shown.String(), cue); {
				c, err := r.ReadByte()
				if err != nil {
					t.Fatalf("the terminal shows %q, without %q", shown.String(), cue)
				}
				shown.WriteByte(c)
			}
			if _, err := screen.WriteString("\x03"); err != nil {
				t.Fatal(err)
			}
			rest, _ := io.ReadAll(screen) // It ends with an error once the command does.
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitFailure || !strings.Contains(string(rest), "kiln: interrupted") {
				t.Errorf("%v, after showing %q", err, rest)
			}
			if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}
