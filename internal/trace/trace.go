// Package trace writes spans of time in the JSON of Chrome's trace events, which Perfetto opens, and sums them up.
package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kiln/kiln/internal/clock"
)

// Span is something that took time.
type Span struct {
	Kind, Name string
	Start      time.Time
	Took       time.Duration
	Bytes      int64
	// Detail is for the trace only.
	Detail string
}

// Total sums up the spans of one kind and name on one device.
type Total struct {
	Device string `json:"device"`
	// Kind is "kernel", "library", "copy", "compile", "load" or "range".
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Count int    `json:"count"`
	// Time is that of all together.
	Time     time.Duration `json:"time"`
	Shortest time.Duration `json:"shortest"`
	Longest  time.Duration `json:"longest"`
	// Bytes is what the copies moved.
	Bytes int64 `json:"bytes"`
}

// Log takes spans from any goroutine.
type Log struct {
	start time.Time

	mu sync.Mutex
	// out is nil once the log is closed. Its first error sticks.
	out    *bufio.Writer
	events int
	// numbered counts the processes and the threads together, since Perfetto takes a thread of a process's number for its main one.
	numbered int
	totals   map[[3]string]*Total
}

// NewLog returns one whose time starts now.
func NewLog(w io.Writer) *Log {
	l := &Log{start: clock.Now(), out: bufio.NewWriter(w), totals: map[[3]string]*Total{}}
	_, _ = l.out.WriteString(start) // Flush reports errors.
	return l
}

// Track is a line of the picture, whose spans do not overlap.
type Track struct {
	device, name    string
	process, thread int
	// end is that of its last span.
	end time.Time
}

// Device starts a group of tracks, and returns a function that makes them.
func (l *Log) Device(name string) func(track string) *Track {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.numbered++
	process := l.numbered
	l.write(event{Phase: "M", Name: "process_name", Process: process, Thread: process, Args: details{Name: name}})
	return func(track string) *Track { return &Track{device: name, name: track, process: process} }
}

type event struct {
	Phase   string `json:"ph"`
	Kind    string `json:"cat,omitempty"`
	Name    string `json:"name"`
	Process int    `json:"pid"`
	Thread  int    `json:"tid"`
	// These are in microseconds.
	Start float64 `json:"ts"`
	Took  float64 `json:"dur"`
	Args  details `json:"args,omitzero"`
}

type details struct {
	Name   string `json:"name,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
	Detail string `json:"detail,omitempty"`
}

func (l *Log) write(e event) {
	if l.out == nil {
		return
	}
	var text bytes.Buffer
	if l.events++; l.events > 1 {
		text.WriteByte(',')
	}
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e)
	// The writer gets only whole events, since Perfetto refuses a file that ends within one.
	if text.Len() > l.out.Available() {
		_ = l.out.Flush()
	}
	_, _ = text.WriteTo(l.out)
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// Add moves a span to after the track's last, which a device's rounding may have put it before.
func (l *Log) Add(t *Track, s Span) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil {
		return
	}
	if t.thread == 0 {
		l.numbered++
		t.thread, t.end = l.numbered, l.start
		l.write(event{Phase: "M", Name: "thread_name", Process: t.process, Thread: t.thread, Args: details{Name: t.name}})
	}
	if s.Start.Before(t.end) {
		s.Start = t.end
	}
	t.end = s.Start.Add(s.Took + time.Nanosecond)
	l.write(event{"X", s.Kind, s.Name, t.process, t.thread, microseconds(s.Start.Sub(l.start)), microseconds(s.Took), details{Bytes: s.Bytes, Detail: s.Detail}})

	key := [...]string{t.device, s.Kind, s.Name}
	total := l.totals[key]
	if total == nil {
		total = &Total{Device: t.device, Kind: s.Kind, Name: s.Name, Shortest: s.Took}
		l.totals[key] = total
	}
	total.Count, total.Time, total.Bytes = total.Count+1, total.Time+s.Took, total.Bytes+s.Bytes
	total.Shortest, total.Longest = min(total.Shortest, s.Took), max(total.Longest, s.Took)
}

// Totals lists the kinds in the order of Total.Kind, and in each the most time first.
func (l *Log) Totals() (list []Total) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, total := range l.totals {
		list = append(list, *total)
	}
	rank := func(t Total) int {
		return slices.Index([]string{"kernel", "library", "copy", "compile", "load", "range"}, t.Kind)
	}
	slices.SortFunc(list, func(a, b Total) int {
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// Flush writes all the events so far.
func (l *Log) Flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil {
		return nil
	}
	return l.out.Flush()
}

// Close ends the list of events. Later spans are dropped.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	out := l.out
	if out == nil {
		return nil
	}
	l.out = nil
	_, _ = out.WriteString(end)
	return out.Flush()
}

const start, end = "[", "]\n"
