package build

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cache"
)

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// stem makes a file name that people can recognise, and that is only a name.
func stem(source string, key cache.Key) string {
	base := unsafeInName.ReplaceAllString(path.Base(source), "_")
	return base[:min(len(base), 64)] + "-" + key.String()[:12]
}

// save keeps a source that failed to compile, and returns its path, or "" if there is nowhere to write.
func (b *Builder[S]) save(key cache.Key, job *driver.Job) string {
	if b.config.DumpDir != "" {
		name := stem(job.Name, key) + ".cu"
		if b.write(name, []byte(job.Text)) == nil {
			return filepath.Join(b.config.DumpDir, name)
		}
	}
	if disk := b.disk(); disk != nil {
		if saved, err := disk.SaveText(key, ".cu", job.Text); err == nil {
			return saved
		}
	}
	return ""
}

// dump writes a program's source, options, signatures and code for people to read.
func (b *Builder[S]) dump(r *Request, e *Entry[S]) {
	if b.config.DumpDir == "" {
		return
	}
	job, err := r.withText()
	source, name := job.Text, stem(job.Name, e.Key)
	job.Text = ""
	facts, _ := json.MarshalIndent(struct {
		Job   driver.Job    `json:"job"`
		Image *driver.Image `json:"image"`
	}{job, e.Image}, "", "\t")
	err = errors.Join(err, b.write(name+".cu", []byte(source)), b.write(name+".json", facts),
		b.write(name+"."+string(e.Image.Format), e.Image.Code))
	if err != nil {
		b.warnings.Warn("cannot write to the KILN_DUMP folder", "cause", err)
	}
}

func (b *Builder[S]) write(name string, data []byte) error {
	if err := os.MkdirAll(b.config.DumpDir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.config.DumpDir, name), data, 0o666)
}
