package testenv

import (
	"crypto/sha256"
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// CheckGenerator fails unless a compiler's constant, which is part of its cache
// keys, is the digest of the code in some folders. Tests and comments do not count.
func CheckGenerator(t testing.TB, generator string, dirs ...string) {
	t.Helper()
	hash := sha256.New()
	for _, dir := range dirs {
		names, _ := filepath.Glob(dir + "/*.*")
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			var s scanner.Scanner
			s.Init(token.NewFileSet().AddFile(name, -1, len(text)), text, nil, 0)
			for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
				fmt.Fprintln(hash, kind, strings.ReplaceAll(literal, generator, ""))
			}
		}
	}
	if want := fmt.Sprintf("%x", hash.Sum(nil)[:8]); generator != want {
		t.Errorf("the code has changed, so cached kernels may be stale: set the constant generator to %q", want)
	}
}
