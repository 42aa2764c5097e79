// This is the main file beside the programs when the Go compiler builds them. It
// reads launches from standard input, and writes their outcomes to standard output.
package main

import (
	"encoding/gob"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"unsafe"
)

type launch struct {
	Body    string
	Threads int
	Input   struct {
		Scalars []int64
		Views   []struct{ Offset, Len, Stride int }
		Memory  []byte
	}
}

type outcome struct {
	Memory   []byte
	Failures map[int]string
}

func main() {
	var launches []launch
	if err := gob.NewDecoder(os.Stdin).Decode(&launches); err != nil {
		log.Fatal(err)
	}
	var outcomes []outcome
	for _, l := range launches {
		o := outcome{l.Input.Memory, map[int]string{}}
		for id := range l.Threads {
			if failure := l.run(id); failure != "" {
				o.Failures[id] = failure
			}
		}
		outcomes = append(outcomes, o)
	}
	if err := gob.NewEncoder(os.Stdout).Encode(outcomes); err != nil {
		log.Fatal(err)
	}
}

func (l *launch) run(id int) (failure string) {
	body := reflect.ValueOf(bodies[l.Body])
	args := []reflect.Value{reflect.ValueOf(id), reflect.New(body.Type().In(1).Elem())}
	for i := range l.Input.Scalars {
		args = append(args, reflect.NewAt(body.Type().In(len(args)), unsafe.Pointer(&l.Input.Scalars[i])).Elem())
	}
	for _, v := range l.Input.Views {
		element := body.Type().In(len(args)).Elem()
		start := &l.Input.Memory[v.Offset+id*v.Stride*int(element.Size())]
		args = append(args, reflect.SliceAt(element, unsafe.Pointer(start), v.Len-(l.Threads-1)*v.Stride))
	}
	defer func() {
		if cause := recover(); cause != nil {
			failure = place() + ": " + strings.TrimPrefix(fmt.Sprint(cause), "runtime error: ")
		}
	}()
	body.Call(args)
	return ""
}

// place returns the line that is panicking.
func place() string {
	stack := make([]uintptr, 32)
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack)])
	for {
		if frame, more := frames.Next(); !more || strings.HasPrefix(frame.Function, "main.") {
			return fmt.Sprint(filepath.Base(frame.File), ":", frame.Line)
		}
	}
}
