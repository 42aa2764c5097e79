package build

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestReadDir(t *testing.T) {
	tree := fstest.MapFS{
		"b.go": {}, "a.go": {}, "inner/c.go": {},
		"link.go":     {Mode: fs.ModeSymlink, Data: []byte("inner/c.go")},
		"folder.go":   {Mode: fs.ModeSymlink, Data: []byte("inner")},
		"dangling.go": {Mode: fs.ModeSymlink, Data: []byte("nothing")},
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Skip(err)
	}
	if _, err := os.Readlink(filepath.Join(dir, "link.go")); err != nil {
		t.Skip(err)
	}
	files := Files{FS: tree}
	for _, root := range []string{".", filepath.ToSlash(dir)} {
		if got, err := files.ReadDir(root); !slices.Equal(got, []string{"a.go", "b.go", "link.go"}) {
			t.Errorf("%s holds %q (%v)", root, got, err)
		}
	}
	for _, path := range []string{"a.go", "absent", "../inner", filepath.ToSlash(dir) + "/a.go/x"} {
		if _, err := files.ReadDir(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s gave error %v", path, err)
		}
	}
}

func TestManifestHoldsListings(t *testing.T) {
	tree := fstest.MapFS{"k/a.go": {}}
	r := &recorder{files: Files{FS: tree}, outcomes: map[string]string{}}
	_, _ = r.ReadDir("k")
	_, _ = r.ReadFile("k")
	_, _ = r.ReadDir("absent")
	for added, holds := range map[string]bool{"other.go": true, "k/server.log": true, "k/inner/b.go": true, "k/b.go": false, "absent/b.go": false} {
		tree[added] = &fstest.MapFile{}
		if r.manifest().holds(Files{FS: tree}) != holds {
			t.Errorf("with %s, holds is not %v", added, holds)
		}
		delete(tree, added)
	}
}
