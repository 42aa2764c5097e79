package build

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cache"
)

// Request asks for a source's compiled form.
type Request struct {
	// Driver names the family that Compiler belongs to.
	Driver   string
	Compiler driver.Compiler
	Job      driver.Job
	Files    Files
	// Generate, if set, makes Job.Text when it is needed, and Key stands for that text.
	Generate func() (string, error)
	Key      string
	// OnDisk says that Job.Name is a file that people can open.
	OnDisk bool
}

// entryFormat is part of every key, so that Kilns with unlike entries share a folder in peace.
const entryFormat = "kiln entry 1"

// key covers all of the request but its files, and so must list every field of driver.Job.
func (r *Request) key() cache.Key {
	job := &r.Job
	input := make([]byte, 0, 512)
	input = appendStrings(input, entryFormat, r.Driver, string(r.Compiler.Language()), r.Key,
		job.Name, job.Text, job.Arch, string(job.Format), job.Standard)
	for _, list := range [...][]string{job.IncludeDirs, job.Defines, job.Instances, job.Flags} {
		input = appendStrings(input, list...)
	}
	for _, set := range [...]bool{r.Generate != nil, job.Debug, job.LineInfo, job.FastMath, job.ParamNames} {
		if input = append(input, 0); set {
			input[len(input)-1] = 1
		}
	}
	return sha256.Sum256(input)
}

func appendStrings(b []byte, list ...string) []byte {
	b = binary.AppendUvarint(b, uint64(len(list)))
	for _, s := range list {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b
}

// withText returns the job with its text, generating that if need be.
func (r *Request) withText() (driver.Job, error) {
	job := r.Job
	if r.Generate == nil {
		return job, nil
	}
	text, err := r.Generate()
	if err == nil {
		job.Text, err = Clean(job.Name, text)
	}
	return job, err
}
