package logs

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestSetting(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	count := func(text string) [2]int {
		return [2]int{strings.Count(text, "kiln: step"), strings.Count(text, `msg="kiln: full" dir=cache`)}
	}
	// Each has the steps and the warnings in the program's logger, then on standard error.
	for setting, want := range map[string][2][2]int{
		"": {{0, 1}}, "unknown": {{0, 1}}, "off": {}, "OFF": {}, "error": {}, "warn": {1: {0, 1}}, "debug": {1: {1, 1}},
	} {
		t.Setenv("KILN_LOG", setting)
		var own strings.Builder
		slog.SetDefault(slog.New(slog.NewTextHandler(&own, nil)))
		file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
		if err != nil {
			t.Fatal(err)
		}
		os.Stderr = file
		Debug("step")
		var once Once
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() { once.Warn("full", "dir", "cache") })
		}
		callers.Wait()
		file.Close()
		stderr, _ := os.ReadFile(file.Name())
		if got := [2][2]int{count(own.String()), count(string(stderr))}; got != want {
			t.Errorf("KILN_LOG=%s gives %v, want %v", setting, got, want)
		}
	}
}
