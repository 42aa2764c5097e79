package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// FuzzEntry holds that whatever is written over an entry, it is a miss or the same, and that a variant's name leads nowhere.
func FuzzEntry(f *testing.F) {
	f.Add("../../x", []byte("code"), []byte{}, uint16(40))
	f.Add("", []byte{}, []byte("damage"), uint16(0))
	f.Fuzz(func(t *testing.T, variant string, data, patch []byte, at uint16) {
		dir := filepath.Join(t.TempDir(), "cache")
		d, err := OpenDisk(dir, 1<<30, false)
		if err == nil {
			err = d.Put(Key{}, variant, data)
		}
		files, _ := filepath.Glob(d.path(Key{}, "-*"+entrySuffix))
		if err != nil || len(files) != 1 {
			t.Fatal(files, err)
		}
		whole, _ := os.ReadFile(files[0])
		start := min(int(at), len(whole))
		for _, content := range [][]byte{whole, whole[:start], slices.Concat(whole[:start], patch, whole[min(start+len(patch), len(whole)):])} {
			if err := os.WriteFile(files[0], content, 0o600); err != nil {
				t.Fatal(err)
			}
			got := slices.Collect(d.Variants(Key{}))
			if (len(got) == 1) != bytes.Equal(content, whole) || len(got) == 1 && !bytes.Equal(got[0], data) {
				t.Errorf("%q gives %q", content, got)
			}
		}
	})
}
