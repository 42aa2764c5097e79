package scratch

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestOnlyAbandonedFoldersAreRemoved(t *testing.T) {
	place, longAgo := t.TempDir(), time.Now().Add(-abandoned-time.Minute)
	left, err := Make(place)
	inUse, inUseErr := Make(place)
	users := filepath.Join(place, prefix+"mine")
	err = errors.Join(err, inUseErr, os.Mkdir(users, 0o700), os.WriteFile(filepath.Join(left, "source"), nil, 0o600),
		os.Chtimes(left, longAgo, longAgo), os.Chtimes(users, longAgo, longAgo))
	if err != nil {
		t.Fatal(err)
	}
	tidy(place)
	for dir, want := range map[string]bool{left: false, inUse: true, users: true} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s gives %v", dir, err)
		}
	}
}

func TestPlacesWithoutRoomComeLast(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("XDG_CACHE_HOME", "/proc") // It has no blocks.
	if runtime.GOOS != "linux" || !Cramped(temp, math.MaxUint64) {
		t.Skip("the room of a folder is not known")
	}
	roomy, cramped := slices.Collect(places(1)), slices.Collect(places(math.MaxUint64))
	if roomy[0] != temp || slices.Index(cramped, temp) < slices.Index(cramped, "/proc") {
		t.Errorf("the order is %q with room, and %q without", roomy, cramped)
	}
}

func ExampleFolder() {
	dir, err := Folder(func(dir string) error { return os.WriteFile(filepath.Join(dir, "source.c"), nil, 0o600) })
	fmt.Println(err, os.RemoveAll(dir))
	// Output: <nil> <nil>
}
