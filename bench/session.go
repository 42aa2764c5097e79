package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// session is a running process of one contestant's version of a program.
type session struct {
	*program
	who   string
	began time.Time
	// The end of its input lets a peer go on from its first round.
	*child
	// printed holds the lines so far, and written is the path of the output.
	printed, written string
	client           *client
	// watchdog ends a process that lives too long.
	watchdog *time.Timer
}

// start runs a version, to time either its start or its steady state.
func (p *program) start(b *bench, who string, cold, steady bool) (*session, error) {
	binary, err := b.tool(p.name)
	command, owner := []string{binary}, p.title+" in "+who
	if who != us {
		command = []string{*python, "peers/programs/" + scripts[who], p.name}
		if steady {
			command = append(command, "-tuned", "-gate")
		}
	}
	command = slices.Concat(command, p.flags)
	if steady && p.repeatFlag != "" {
		command = append(command, p.repeatFlag, strconv.Itoa(p.repeats))
	}
	// Compilers are given these paths, and some do not quote them.
	owner = regexp.MustCompile(`\W+`).ReplaceAllString(owner, "-")
	s := &session{program: p, who: who, written: filepath.Join(b.home(owner), p.output)}
	if p.output != "" {
		command = append(command, "-out", s.written)
	}
	if cold {
		err = cmp.Or(err, b.empty(owner))
	}
	if err != nil {
		return nil, err
	}
	// By default JAX takes most of the GPU's memory, and keeps only what was slow to compile. Several of PyTorch compile at once.
	cmd := with(b.command(command[0], command[1:]...), append(b.caches(owner), "XLA_PYTHON_CLIENT_PREALLOCATE=false",
		"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0", "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES=-1", "TORCHINDUCTOR_COMPILE_THREADS=1")...)
	s.began = time.Now()
	if s.child, err = spawn(cmd); err != nil {
		return nil, err
	}
	s.watchdog = time.AfterFunc(patience, s.stop)
	return s, nil
}

// patience is the longest that a process may live without a break.
const patience = 2 * time.Minute

func (s *session) stop() { _ = s.cmd.Process.Kill() } // It may have ended.

// await returns the rest of the next line that has some words.
func (s *session) await(words string) (string, error) {
	for s.lines.Scan() {
		s.printed += s.lines.Text() + "\n"
		if _, rest, found := strings.Cut(s.lines.Text(), words); found {
			return rest, nil
		}
	}
	return "", io.ErrUnexpectedEOF
}

// round returns the seconds of the next round of work. After a failure the process has ended.
func (s *session) round() (seconds float64, err error) {
	defer func() {
		if err != nil {
			s.stop()
			err = errors.Join(err, s.cmd.Wait())
		}
	}()
	if s.queries == nil {
		text, err := s.await("took ")
		took, parseErr := time.ParseDuration(text)
		return took.Seconds(), cmp.Or(err, parseErr)
	}
	if s.client == nil {
		url, err := s.await("listening on ")
		if err != nil {
			return 0, err
		}
		s.client = newClient(url)
	}
	start := time.Now()
	err = s.client.ask(s.queries)
	return time.Since(start).Seconds(), err
}

// finish waits for the process to end. A server is told to.
func (s *session) finish() (err error) {
	defer s.watchdog.Stop()
	if s.client != nil {
		s.client.CloseIdleConnections()
		err = s.cmd.Process.Signal(os.Interrupt)
	}
	for s.lines.Scan() {
		s.printed += s.lines.Text() + "\n"
	}
	return cmp.Or(err, s.cmd.Wait())
}

// check compares a peer's result with Kiln's latest.
func (s *session) check() error {
	got, err := s.read(s)
	if s.who == us {
		s.reference = got
	}
	if err != nil {
		return err
	}
	if len(got) != len(s.reference) || len(got) == 0 {
		return fmt.Errorf("its result has %d numbers, and Kiln's %d", len(got), len(s.reference))
	}
	for i, want := range s.reference {
		if !(max(got[i]-want, want-got[i]) <= s.tolerance) {
			return fmt.Errorf("number %d of its result is %v, and of Kiln's %v", i, got[i], want)
		}
	}
	return nil
}
