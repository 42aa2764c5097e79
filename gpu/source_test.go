package gpu

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEveryFileIsEmbedded(t *testing.T) {
	want, _ := fs.Glob(os.DirFS("."), "*.go")
	want = slices.DeleteFunc(want, func(name string) bool { return name == "source.go" || strings.HasSuffix(name, "_test.go") })
	if got, _ := fs.Glob(source, "*"); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("source.go embeds %v, want %v", got, want)
	}
}
