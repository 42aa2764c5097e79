package kiln_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln"
)

// Digests are stored, so the test spells out their definition.
func TestSourceDigest(t *testing.T) {
	f := newGoForge(t, kiln.CompilerConfig{CacheDir: kiln.CacheOff})
	digest := func(source kiln.Source, options ...kiln.Option) string {
		program, err := f.Compile(t.Context(), "interp", source, options...)
		f.ok(err)
		return program.SourceDigest()
	}
	text := goStore + "const V = 1\n"
	want := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%x", sha256.Sum256([]byte(text)))))
	dir := t.TempDir()
	f.ok(os.CopyFS(dir, fstest.MapFS{
		"go.mod":   {Data: []byte("module m\n")},
		"other.go": {Data: []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))},
	}))
	for name, got := range map[string]string{
		"text":     digest(kiln.Text("k.go", text)),
		"option":   digest(kiln.Text("k.go", text), kiln.Define("V", 2)),
		"embedded": digest(kiln.Gathered(map[string]string{"k/k.go": text}, "k/k.go")),
		"file":     digest(kiln.File(filepath.Join(dir, "other.go"))),
		"folder":   digest(kiln.File(dir)),
	} {
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	beside := func(value string) string {
		return digest(kiln.Gathered(map[string]string{"k/k.go": goStore, "k/v.go": "package k\nconst V = " + value}, "k/k.go"))
	}
	if beside("1") == beside("2") {
		t.Error("a file that the kernel uses is no part of the digest")
	}
}
