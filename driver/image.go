package driver

// Format says what an image's bytes are.
type Format string

// The formats of NVIDIA GPUs.
const (
	PTX   Format = "ptx"
	Cubin Format = "cubin"
)

// Image is compiled code with a description of what it holds. It is not changed once made.
type Image struct {
	Format    Format     `json:"format"`
	Code      []byte     `json:"-"`
	Kernels   []Kernel   `json:"kernels"`
	Variables []Variable `json:"variables,omitempty"`
	// Log holds the compiler's warnings.
	Log string `json:"log,omitempty"`
}

// Kernel describes an entry point.
type Kernel struct {
	// Symbol is the name in the compiled code.
	Symbol string `json:"symbol"`
	// Name is the name in the source, with namespaces and template arguments.
	// Overloads share it.
	Name string `json:"name"`
	// Aliases are the spellings under which Job.Instances asked for the kernel.
	Aliases []string `json:"aliases,omitempty"`
	Params  []Param  `json:"params,omitempty"`
	// Block is the only block shape that the kernel accepts, or zero.
	Block [3]int `json:"block,omitzero"`
}

// Param is a kernel's parameter. Its name is empty where it is not known.
type Param struct {
	Name string `json:"name,omitempty"`
	Type *Type  `json:"type"`
}

// Layout returns where each argument lies in Call.Args, and the total size.
func (k *Kernel) Layout() (offsets []int, size int) {
	offsets = make([]int, len(k.Params))
	for i, p := range k.Params {
		align := max(p.Type.Align, 1)
		offsets[i] = (size + align - 1) / align * align
		size = offsets[i] + p.Type.Size
	}
	return offsets, size
}

// Variable describes device memory that belongs to a loaded image and may
// change: from the host, or from kernels too. An image that lists none may be
// shared between unrelated users.
type Variable struct {
	// Symbol, Name and Aliases are as in Kernel.
	Symbol  string   `json:"symbol"`
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
	// Constant says that kernels only read the variable.
	Constant bool `json:"constant,omitempty"`
}
