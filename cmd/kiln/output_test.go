package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPairIsReplacedTogetherOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	first, second, bad := filepath.Join(dir, "k.o"), filepath.Join(dir, "k.h"), filepath.Join(dir, "absent", "k")
	if err := savePair(t.Context(), first, []byte("old code"), second, "old header"); err != nil {
		t.Fatal(err)
	}
	for _, paths := range [][2]string{{first, bad}, {bad, second}} {
		if err := fmt.Sprint(savePair(t.Context(), paths[0], []byte("new"), paths[1], "new")); !strings.HasPrefix(err, "write "+bad+": ") {
			t.Errorf("saving %q gives the error %s", paths, err)
		}
	}
	code, _ := os.ReadFile(first)
	header, _ := os.ReadFile(second)
	if left, _ := os.ReadDir(dir); string(code) != "old code" || string(header) != "old header" || len(left) != 2 {
		t.Errorf("the files hold %q and %q, among %v", code, header, left)
	}
}
