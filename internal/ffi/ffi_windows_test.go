package ffi

import (
	"runtime"
	"strings"
	"testing"
)

func function(t *testing.T, library, name string) Func {
	t.Helper()
	l, err := Open(library)
	if err != nil {
		t.Fatal(err)
	}
	return l.Func(name)
}

func TestCalls(t *testing.T) {
	var arena Arena
	defer arena.Release()
	text := make([]byte, 64)
	function(t, "msvcrt.dll", "sprintf").Call(Slice(&arena, text), arena.String("%s %d %d %d %d %d %d %d %d %d %d"), arena.String("ten"), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	if runtime.GC(); Text(text) != "ten 1 2 3 4 5 6 7 8 9 10" {
		t.Errorf("got %q", text)
	}
	if function(t, "msvcrt.dll", "no such function") != 0 {
		t.Error("a missing function is not zero")
	}
	if _, err := Open("absent.dll"); err == nil || !strings.Contains(err.Error(), "absent.dll") {
		t.Errorf("got %v", err)
	}
}

func TestSpawnGivesTheLargestStack(t *testing.T) {
	limits, size := function(t, "kernel32.dll", "GetCurrentThreadStackLimits"), make(chan uintptr)
	err := Spawn(1<<30, func() {
		var arena Arena
		defer arena.Release()
		var low, high uintptr
		limits.Call(Ref(&arena, &low), Ref(&arena, &high))
		size <- high - low
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := <-size; got < largestStack-1<<20 {
		t.Errorf("the stack has %d bytes", got)
	}
}
