package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/cache"
)

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

func stem(source string, key cache.Key) string { return plain(source) + "-" + key.String()[:12] }

// plain makes a file name that people can recognise, and that is only a name.
func plain(source string) string {
	base := unsafeInName.ReplaceAllString(path.Base(source), "_")
	return base[:min(len(base), 64)]
}

// save keeps a source that failed to compile, or of several the file at fault.
// It returns the path, or "" if there is nothing to keep or nowhere to write.
func (b *Builder[S]) save(key cache.Key, r *Request, atFault string) string {
	text, extension := r.Job.Text, languages[r.Compiler.Language()].extension
	if len(r.Job.Paths) > 0 {
		var err error
		if text, err = r.Files.ReadFile(atFault); err != nil {
			return ""
		}
	}
	if b.config.DumpDir != "" {
		name := stem(r.Job.Name, key) + extension
		if b.write(name, []byte(text)) == nil {
			return filepath.Join(b.config.DumpDir, name)
		}
	}
	if disk := b.disk(); disk != nil {
		if saved, err := disk.SaveText(key, extension, text); err == nil {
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
	extension := languages[e.Language].extension
	if len(job.Paths) == 0 {
		err = errors.Join(err, b.write(name+extension, []byte(source)))
	} else {
		for i, read := range e.Reads {
			file := string(read.Path)
			if text, missing := r.Files.ReadFile(file); missing == nil && strings.EqualFold(path.Ext(file), extension) {
				err = errors.Join(err, b.write(fmt.Sprintf("%s-%d-%s%s", name, i, plain(file), extension), []byte(text)))
			}
		}
	}
	err = errors.Join(err, b.write(name+".json", facts), b.write(name+"."+string(e.Image.Format), e.Image.Code))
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
