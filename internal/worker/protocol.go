// Package worker runs any back end's compiler in other processes, where a
// crash or an endless compile can be ended without harm to the caller.
//
// The two sides exchange gob values. The caller sends a request; the worker
// answers with replies, each of which asks for a file or ends the job.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/kiln/kiln/driver"
)

// request is a job, or the answer to a reply that asked for a file.
type request struct {
	Driver   string
	Language driver.Language
	Identity string
	Job      *driver.Job

	Text    string
	Missing bool
	Failure string
}

// reply asks for a file, or ends the job in one of three ways.
type reply struct {
	Read string

	Image   *driver.Image
	Refusal *driver.CompileError
	Failure string
}

// Serve compiles the jobs that arrive on in, until it ends. That also ends a running job.
func Serve(in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	s := &server{requests: make(chan request), encoder: gob.NewEncoder(out)}
	go func() {
		defer close(s.requests)
		for decoder := gob.NewDecoder(in); ; {
			var r request
			if err := decoder.Decode(&r); err != nil {
				cancel(err)
				return
			}
			s.requests <- r
		}
	}()
	for r := range s.requests {
		var result reply
		image, err := s.compile(ctx, r)
		if result.Image = image; err != nil && !errors.As(err, &result.Refusal) {
			result.Failure = err.Error()
		}
		if ctx.Err() != nil {
			break
		}
		if err := s.encoder.Encode(result); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type server struct {
	requests chan request
	encoder  *gob.Encoder
	reading  sync.Mutex
}

func (s *server) compile(ctx context.Context, r request) (*driver.Image, error) {
	if family, ok := driver.Lookup(r.Driver); ok && r.Job != nil {
		for _, compiler := range family.Compilers() {
			if compiler.Language() != r.Language {
				continue
			}
			toolchain, err := compiler.Toolchain()
			if err != nil {
				return nil, err
			}
			if toolchain.Identity != r.Identity {
				return nil, errors.New("the worker is of another version of Kiln than this program, or finds another toolkit")
			}
			return compiler.Compile(ctx, r.Job, s)
		}
	}
	return nil, fmt.Errorf("the worker cannot compile %s for %s", r.Language, r.Driver)
}

// ReadFile asks the caller, who alone has the source's file system.
func (s *server) ReadFile(path string) (string, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if err := s.encoder.Encode(reply{Read: path}); err != nil {
		return "", err
	}
	switch answer, ok := <-s.requests; {
	case !ok:
		return "", io.ErrUnexpectedEOF
	case answer.Missing:
		return "", &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case answer.Failure != "":
		return "", errors.New(answer.Failure)
	default:
		return answer.Text, nil
	}
}
