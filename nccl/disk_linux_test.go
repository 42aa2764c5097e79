package nccl

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kiln/kiln/internal/testenv"
)

func TestShareIDOnAFullDisk(t *testing.T) {
	if !testenv.Alone(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "id")
	testenv.FillDisk(t, 4)
	is(t, second(ShareID(t.Context(), path, 1, 2)), syscall.EFBIG)
	ok(os.WriteFile(mailboxOf(path, 1).question, []byte("who?"), 0o600))
	is(t, hand(t.Context(), ID{1}, path, 2), syscall.EFBIG)
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 {
		t.Errorf("beside the question, %v are left", left)
	}
}
