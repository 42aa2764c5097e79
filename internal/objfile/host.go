package objfile

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/kiln/kiln/driver"
)

const (
	// sectionRetained is SHF_GNU_RETAIN.
	sectionRetained elf.SectionFlag = 0x200000
	relocations                     = elf.SHT_RELA //nolint:misspell // It is ELF's name.
	// tagParameterPack is DW_TAG_GNU_formal_parameter_pack.
	tagParameterPack dwarf.Tag = 0x4108
)

// HostSymbol is a function or a variable that a host's object file defines or uses.
type HostSymbol struct {
	// Symbol is its name in the file, and Name the one in the source.
	Symbol, Name                           string
	Defined, Function, ThreadLocal, Writes bool
	// Retained says that it has the attribute retain.
	Retained bool
	// Align is that of its section, and Offset its place there.
	Size, Align, Offset int
	// Uses are what its code or its value refers to.
	Uses []*HostSymbol
	// Pointed says that something refers to it other than by a call.
	Pointed bool

	section elf.SectionIndex
}

// HostObject is an object file for x86-64 or arm64, with a section for each symbol and with DWARF 4.
type HostObject struct {
	Machine elf.Machine
	Symbols []*HostSymbol

	debug *debugInfo
	// functions has the DWARF of each function, by its section.
	functions map[elf.SectionIndex]*node
}

// ReadHost reads what a compiler has just written. Unlike Read, it trusts the file.
func ReadHost(code []byte) (*HostObject, error) {
	f, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, err
	}
	if f.Machine != elf.EM_X86_64 && f.Machine != elf.EM_AARCH64 || f.Class != elf.ELFCLASS64 {
		return nil, fmt.Errorf("the code is %v for %v, not for x86-64 or arm64", f.Class, f.Machine)
	}
	table, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for _, s := range f.Sections {
		if s.Type == relocations || strings.HasPrefix(s.Name, ".debug_") {
			if contents[s.Name], err = s.Data(); err != nil {
				return nil, err
			}
		}
	}
	o := &HostObject{Machine: f.Machine, functions: map[elf.SectionIndex]*node{}}
	o.link(f, table, contents)
	info := contents[".debug_info"]
	if info == nil { // The file defines nothing.
		return o, nil
	}
	relocate(info, contents[".rela.debug_info"], table)
	if o.debug, err = readDebugInfo(contents[".debug_abbrev"], info, contents[".debug_str"]); err != nil {
		return nil, err
	}
	o.debug.host = true
	for _, n := range o.debug.nodes {
		if address, ok := n.Val(dwarf.AttrLowpc).(uint64); ok && n.Tag == dwarf.TagSubprogram {
			o.functions[elf.SectionIndex(address>>32)] = n
		}
	}
	return o, nil
}

// link makes the symbols, and follows the relocations between them.
func (o *HostObject) link(f *elf.File, table []elf.Symbol, contents map[string][]byte) {
	byIndex, bySection := make([]*HostSymbol, len(table)), map[elf.SectionIndex][]*HostSymbol{}
	for i, s := range table {
		kind, defined := elf.ST_TYPE(s.Info), s.Section != elf.SHN_UNDEF
		if int(s.Section) >= len(f.Sections) || defined && kind != elf.STT_FUNC && kind != elf.STT_OBJECT && kind != elf.STT_TLS {
			continue
		}
		section := f.Sections[s.Section]
		byIndex[i] = &HostSymbol{
			Symbol: s.Name, Name: sourceName(s.Name), Defined: defined, Function: kind == elf.STT_FUNC, ThreadLocal: kind == elf.STT_TLS,
			Writes: section.Flags&elf.SHF_WRITE != 0 && !strings.HasPrefix(section.Name, ".data.rel.ro"), Retained: section.Flags&sectionRetained != 0,
			Size: int(s.Size), Align: int(section.Addralign), Offset: int(s.Value), section: s.Section,
		}
		o.Symbols, bySection[s.Section] = append(o.Symbols, byIndex[i]), append(bySection[s.Section], byIndex[i])
	}
	for _, section := range f.Sections {
		users := bySection[elf.SectionIndex(section.Info)]
		if section.Type != relocations || len(users) == 0 {
			continue
		}
		for entry := range slices.Chunk(contents[section.Name], relocationSize) {
			info := le.Uint64(entry[8:])
			index := int(elf.R_SYM64(info)) - 1
			if index < 0 {
				continue
			}
			used := byIndex[index : index+1]
			if used[0] == nil {
				used = bySection[table[index].Section]
			}
			for _, s := range used {
				s.Pointed = s.Pointed || !isCall(elf.R_TYPE64(info), s.Function, f.Sections[section.Info], le.Uint64(entry))
			}
			for _, user := range users {
				user.Uses = append(user.Uses, used...)
			}
		}
	}
}

// isCall reports whether a relocation at an offset is that of a call. The two machines' numbers do not overlap.
func isCall(kind uint32, function bool, in *elf.Section, offset uint64) bool {
	if kind == uint32(elf.R_X86_64_PC32) && function && offset > 0 && in.Flags&elf.SHF_EXECINSTR != 0 {
		const call = 0xe8
		var opcode [1]byte
		_, err := in.ReadAt(opcode[:], int64(offset)-1)
		return err == nil && opcode[0] == call
	}
	return kind == uint32(elf.R_X86_64_PLT32) || kind == uint32(elf.R_AARCH64_CALL26) || kind == uint32(elf.R_AARCH64_JUMP26)
}

// relocate fills in a section's offsets and addresses. The upper half of an address is the number of its section.
func relocate(data, entries []byte, table []elf.Symbol) {
	for entry := range slices.Chunk(entries, relocationSize) {
		at, info := data[le.Uint64(entry):], le.Uint64(entry[8:])
		if elf.R_SYM64(info) == 0 {
			continue
		}
		s := table[elf.R_SYM64(info)-1]
		switch value := s.Value + le.Uint64(entry[16:]); elf.R_TYPE64(info) {
		case uint32(elf.R_X86_64_32), uint32(elf.R_AARCH64_ABS32):
			le.PutUint32(at, uint32(value))
		case uint32(elf.R_X86_64_64), uint32(elf.R_AARCH64_ABS64):
			le.PutUint64(at, value+uint64(s.Section)<<32)
		}
	}
}

// sourceName leaves out a function's parameters.
func sourceName(symbol string) string {
	tree := parseSymbol(symbol)
	if c, ok := tree.(*demangle.Constraint); ok {
		tree = c.Name
	}
	if typed, ok := tree.(*demangle.Typed); ok {
		tree = typed.Name
	}
	if tree == nil {
		return symbol
	}
	return spell(tree)
}

// MadeByCompiler reports whether a variable is none of the source's.
func (s *HostSymbol) MadeByCompiler() bool {
	return hasAnyPrefix(s.Symbol, compilerData) || strings.HasPrefix(s.Symbol, "_ZG") || strings.Contains(s.Symbol, ".")
}

// Kernel describes a function as a kernel. The path names it from the global namespace,
// which the name of a kernel with C linkage does not.
func (o *HostObject) Kernel(s *HostSymbol) (k driver.Kernel, path string, err error) {
	function := o.functions[s.section]
	if function == nil {
		return k, "", fmt.Errorf("the compiler wrote no debug information for %s", s.Name)
	}
	k = driver.Kernel{Symbol: s.Symbol, Name: s.Name}
	for _, child := range function.children {
		members := []*node{child}
		if child.Tag == tagParameterPack {
			members = child.children
		}
		for _, n := range members {
			if n.Tag == dwarf.TagFormalParameter {
				name, _, _ := strings.Cut(cmp.Or(n.name(), child.name()), "#")
				t := *o.debug.paramType(n)
				t.Const, t.Name = false, strings.TrimSuffix(t.Name, " const")
				k.Params = append(k.Params, driver.Param{Name: name, Type: &t})
			}
		}
	}
	if k.Name != k.Symbol {
		respell(&k)
		return k, k.Name, nil
	}
	if declaration, ok := function.Val(dwarf.AttrSpecification).(dwarf.Offset); ok {
		function = o.debug.nodes[declaration]
	}
	return k, function.scope() + k.Name, nil
}

// respell gives the types the names that the kernel's symbol has for them, and that tell overloads apart.
func respell(k *driver.Kernel) {
	spelled := driver.Kernel{Symbol: k.Symbol, Params: slices.Clone(k.Params)}
	nameKernel(&spelled)
	for i, p := range spelled.Params {
		k.Params[i].Type.Name = p.Type.Name
	}
}

// scope returns the namespaces and classes around an entry, as in "a::b::".
func (n *node) scope() string {
	p := n.parent
	if p == nil || p.Tag == dwarf.TagCompileUnit || p.Tag == dwarf.TagSubprogram {
		return ""
	}
	if p.name() == "" {
		return p.scope()
	}
	return p.scope() + p.name() + "::"
}
