package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/driver"
)

// variableName is what may be put in a probe's source: a name, with any namespaces.
var variableName = regexp.MustCompile(`^(::)?[\pL_][\pL\pN_]*(::[\pL_][\pL\pN_]*)*$`)

// variableType asks the compiler for a variable's type, through a kernel that points to one.
func variableType(ctx context.Context, dev *kiln.Device, file, name string, options []kiln.Option) (*driver.Type, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if !variableName.MatchString(name) || strings.ContainsAny(path, "\"\r\n") {
		return nil, errors.New("its name, or its file's, cannot be spelt in C++")
	}
	probe := fmt.Sprintf("#include \"%s\"\n__global__ void kiln_probe(decltype(%s)*) {}\n", filepath.ToSlash(path), name)
	module, err := dev.Compile(ctx, kiln.Text("probe.cu", probe), options...)
	if failure, ok := errors.AsType[*kiln.CompileError](err); ok {
		return nil, errors.New(failure.Message)
	}
	if err != nil {
		return nil, err
	}
	defer module.Close()
	kernel, err := module.Kernel("kiln_probe")
	if err != nil {
		return nil, err
	}
	return kernel.Params()[0].Type.Elem, nil
}

// setVariable writes a value of a type to the start of a variable's memory.
func (c *call) setVariable(ctx context.Context, memory *kiln.Buffer[byte], t *driver.Type, given assignment) (err error) {
	converter := c.converter(ctx, given.name)
	a := &hostArray{elem: t}
	if t.Kind == driver.Array || t.Size == 0 {
		a, err = converter.array(innermost(t), &given.value, "")
	} else {
		a.data = make([]byte, t.Size)
		err = converter.encode(a.data, t, &given.value, "")
	}
	if err != nil {
		return err
	}
	if len(a.data) > memory.Len() {
		return fmt.Errorf("it has %d bytes, and the value has %d", memory.Len(), len(a.data))
	}
	if memory, err = memory.Slice(0, len(a.data)); err != nil {
		return err
	}
	c.buffers = append(c.buffers, &buffer{names: []string{given.name}, initial: a, memory: memory, writable: true, variable: true})
	return memory.Write(ctx, a.data)
}
