package main

import (
	"cmp"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressPeriod is the time between drawings, so work that is done sooner shows nothing.
const progressPeriod = 500 * time.Millisecond

// progress shows, on a terminal only, how much work is done.
type progress struct {
	done atomic.Int64
	// note, if it is set, follows the time.
	note        atomic.Pointer[string]
	quit, ended chan struct{}
}

func startProgress(doing string, total int) *progress {
	p := &progress{quit: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
			p.draw(doing, total)
		}
	}()
	return p
}

func (p *progress) draw(doing string, total int) {
	bar := progressbar.NewOptions(total,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20), progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish())
	defer func() { _ = bar.Clear() }()
	start, ticks := time.Now(), time.Tick(progressPeriod)
	for {
		select {
		case <-p.quit:
			return
		case <-ticks:
			bar.Describe(doing + " for " + time.Since(start).Round(time.Second).String() + *cmp.Or(p.note.Load(), new("")))
			_ = bar.Set64(p.done.Load())
		}
	}
}

// stop erases the bar.
func (p *progress) stop() {
	close(p.quit)
	<-p.ended
}
