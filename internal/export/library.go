package export

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/entry"
)

// section holds a description, as JSON and a NUL. A linker joins those of its objects.
const section = ".kiln"

// description is what Kiln needs to load an exported library again.
type description struct {
	Convention string            `json:"convention"`
	Language   driver.Language   `json:"language"`
	Kernels    []driver.Kernel   `json:"kernels"`
	Variables  []driver.Variable `json:"variables,omitempty"`
}

// convention stands for how kernels are called.
func convention() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(entry.Header)))[:16] }

func (m *module) description() string {
	text, _ := json.Marshal(description{convention(), m.language, m.image.Kernels, m.image.Variables}) // It holds nothing that JSON refuses.
	var b strings.Builder
	fmt.Fprintf(&b, "__attribute__((used, section(%q))) static const char kilnx_description[] =", section)
	for line := range slices.Chunk(text, 1024) {
		b.WriteString("\n\t" + quote(string(line)))
	}
	return b.String() + ";\n"
}

// Detect reports whether code is an ELF file for a CPU that kernels are exported for.
func Detect(code []byte) bool {
	const machineAt = 18
	return len(code) > machineAt+1 && bytes.HasPrefix(code, []byte(elf.ELFMAG)) && code[machineAt+1] == 0 &&
		slices.Contains([]elf.Machine{elf.EM_X86_64, elf.EM_AARCH64}, elf.Machine(code[machineAt]))
}

// Read describes a shared library that was made from the code of one call of [Wrap].
func Read(code []byte) (*driver.Image, driver.Language, error) {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, "", fmt.Errorf("the library is damaged: %w", err)
	}
	s := file.Section(section)
	switch {
	case s == nil:
		return nil, "", errors.New("this is code for a CPU, but not a library from 'kiln build', so its kernels are not known")
	case file.Type != elf.ET_DYN:
		return nil, "", errors.New("this is not a shared library; only those of 'kiln build --emit shared' can be loaded")
	}
	text, err := s.Data()
	if text = bytes.Trim(text, "\x00"); bytes.Contains(text, []byte{0}) {
		return nil, "", errors.New("the library is linked from several exports; only one of 'kiln build --emit shared' can be loaded")
	}
	var d description
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	if err == nil && d.Convention != convention() {
		return nil, "", errors.New("the library is from a version of Kiln that calls kernels in another way; build it again")
	}
	if err == nil && !whole(d.Kernels) {
		err = errors.New("a parameter has no type")
	}
	if err != nil {
		return nil, "", fmt.Errorf("the library's description is damaged: %w", err)
	}
	return &driver.Image{Format: driver.Shared, Code: code, Kernels: d.Kernels, Variables: d.Variables}, d.Language, nil
}

// whole reports whether every type has the parts that its kind promises.
func whole(kernels []driver.Kernel) bool {
	var lacking func(t *driver.Type) bool
	lacking = func(t *driver.Type) bool {
		if t == nil || t.Size < 0 {
			return true
		}
		hasElem := t.Elem != nil || t.Kind == driver.Address || t.Kind == driver.Slice || t.Kind == driver.Array
		return hasElem && lacking(t.Elem) || slices.ContainsFunc(t.Fields, func(f driver.Field) bool { return lacking(f.Type) })
	}
	return !slices.ContainsFunc(kernels, func(k driver.Kernel) bool {
		return slices.ContainsFunc(k.Params, func(p driver.Param) bool { return lacking(p.Type) })
	})
}
