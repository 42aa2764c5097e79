package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// This file reads ELF tables in place. Package debug/elf does not check that
// they lie within the file, and copies or inflates whatever they name.

var le = binary.LittleEndian

// Sizes of the 64-bit ELF structures.
const (
	headerSize  = 64
	sectionSize = 64
	segmentSize = 56
	symbolSize  = 24
)

// NVIDIA's section types for memory that has no bytes in the file. Linked
// cubins mostly use SHT_NOBITS instead.
const (
	sectionGlobal         elf.SectionType = 0x70000007
	sectionLocal          elf.SectionType = 0x70000009
	sectionShared         elf.SectionType = 0x7000000a
	sectionReservedShared elf.SectionType = 0x70000015
)

type section struct {
	name string
	kind elf.SectionType
	link uint32
	info uint32
	// size is that in memory, which some sections have with no data.
	size uint64
	data []byte
}

type symbol struct {
	name  string
	kind  elf.SymType
	local bool
	other byte
	size  uint64
	// section is the name of the section that defines the symbol, if one does.
	section string
}

// elfFile is a cubin whose sections and segments all lie within it.
type elfFile struct {
	code     []byte
	sections []section
	byName   map[string][]byte
	// known is the result of symbols.
	known []symbol
	// budget is how many more bytes of names and attributes may be read. It
	// keeps the work linear when many entries point at the same bytes.
	budget int
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the cubin is truncated or damaged: "+format, args...)
}

func machineOf(code []byte) elf.Machine {
	if len(code) < 20 || !bytes.HasPrefix(code, []byte(elf.ELFMAG)) {
		return elf.EM_NONE
	}
	return elf.Machine(le.Uint16(code[18:]))
}

func isCubin(code []byte) bool { return machineOf(code) == elf.EM_CUDA }

// openELF takes a cubin or an AMD code object.
func openELF(code []byte) (f *elfFile, err error) {
	if f, err = readTables(code); err != nil && isHSACO(code) {
		err = errors.New(strings.Replace(err.Error(), "cubin", "code object", 1))
	}
	return f, err
}

// CheckWhole fails if a cubin lacks some of what its tables list. Package debug/elf would refuse the version of those from CUDA 12.
func CheckWhole(cubin []byte) error {
	_, err := openELF(cubin)
	return err
}

func readTables(code []byte) (*elfFile, error) {
	if err := checkHeader(code); err != nil {
		return nil, err
	}
	f := &elfFile{code: code, budget: 8 * len(code)}
	if err := f.readSections(); err != nil {
		return nil, err
	}
	return f, f.checkSegments()
}

func checkHeader(code []byte) error {
	switch {
	case !bytes.HasPrefix(code, []byte(elf.ELFMAG)):
		return errors.New("this is not a cubin")
	case len(code) < headerSize:
		return damaged("it has %d bytes, and its header alone takes %d", len(code), headerSize)
	case !isCubin(code) && !isHSACO(code):
		var order binary.ByteOrder = le
		if elf.Data(code[elf.EI_DATA]) == elf.ELFDATA2MSB {
			order = binary.BigEndian
		}
		kinds := map[elf.Type]string{elf.ET_REL: "object file", elf.ET_EXEC: "program", elf.ET_DYN: "program or shared library"}
		kind, ok := kinds[elf.Type(order.Uint16(code[16:]))]
		if !ok {
			kind = "file"
		}
		machine := strings.TrimPrefix(elf.Machine(order.Uint16(code[18:])).String(), "EM_")
		return fmt.Errorf("this is an ELF %s for %s, not a cubin", kind, machine)
	case elf.Class(code[elf.EI_CLASS]) == elf.ELFCLASS32:
		return errors.New("this is a 32-bit cubin: compile it for 64 bits")
	case elf.Class(code[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(code[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return damaged("its header names no valid word size and byte order")
	}
	return nil
}

// span returns count entries of a size, if the file has them at offset.
func (f *elfFile) span(offset, count, size uint64) ([]byte, bool) {
	end := uint64(len(f.code))
	if offset > end || count > (end-offset)/size {
		return nil, false
	}
	return f.code[offset : offset+count*size], true
}

func (f *elfFile) pastEnd(what string) error {
	return damaged("%s runs past the end of its %d bytes", what, len(f.code))
}

func (f *elfFile) spend(n int) error {
	if f.budget -= n; f.budget < 0 {
		return damaged("its tables overlap")
	}
	return nil
}

// name reads an entry of a string table.
func (f *elfFile) name(table []byte, offset uint32) (string, error) {
	name, _, ended := bytes.Cut(table[min(uint64(offset), uint64(len(table))):], []byte{0})
	if !ended {
		return "", damaged("a name lies outside its string table")
	}
	return string(name), f.spend(len(name))
}

func (f *elfFile) readSections() error {
	offset, count, names := le.Uint64(f.code[40:]), uint64(le.Uint16(f.code[60:])), uint32(le.Uint16(f.code[62:]))
	if offset < headerSize || le.Uint16(f.code[58:]) != sectionSize {
		return damaged("it has no valid section table")
	}
	// Numbers too large for the header are kept in section 0.
	if first, ok := f.span(offset, 1, sectionSize); ok {
		if count == 0 {
			count = le.Uint64(first[32:])
		}
		if names == uint32(elf.SHN_XINDEX) {
			names = le.Uint32(first[40:])
		}
	}
	table, ok := f.span(offset, count, sectionSize)
	if !ok {
		return f.pastEnd("the section table")
	}
	if uint64(names) >= count {
		return damaged("it has no table of section names")
	}
	f.sections = make([]section, count)
	for i := range f.sections {
		header, s := table[i*sectionSize:], &f.sections[i]
		s.kind, s.size, s.link = elf.SectionType(le.Uint32(header[4:])), le.Uint64(header[32:]), le.Uint32(header[40:])
		s.info = le.Uint32(header[44:])
		switch s.kind {
		case elf.SHT_NULL, elf.SHT_NOBITS, sectionGlobal, sectionLocal, sectionShared, sectionReservedShared:
			continue
		}
		if s.data, ok = f.span(le.Uint64(header[24:]), s.size, 1); !ok {
			return f.pastEnd(fmt.Sprintf("section %d", i))
		}
		if uint64(s.link) >= count {
			return damaged("section %d links to section %d, of %d", i, s.link, count)
		}
	}
	f.byName = make(map[string][]byte, count)
	for i := range f.sections {
		name, err := f.name(f.sections[names].data, le.Uint32(table[i*sectionSize:]))
		if err != nil {
			return err
		}
		f.sections[i].name, f.byName[name] = name, f.sections[i].data
	}
	return nil
}

func (f *elfFile) checkSegments() error {
	count := uint64(le.Uint16(f.code[56:]))
	if count == 0 {
		return nil
	}
	if le.Uint16(f.code[54:]) != segmentSize {
		return damaged("it has no valid program header table")
	}
	table, ok := f.span(le.Uint64(f.code[32:]), count, segmentSize)
	if !ok {
		return f.pastEnd("the program header table")
	}
	for i := range count {
		header := table[i*segmentSize:]
		if _, ok := f.span(le.Uint64(header[8:]), le.Uint64(header[32:]), 1); !ok {
			return f.pastEnd(fmt.Sprintf("segment %d", i))
		}
	}
	return nil
}

func (f *elfFile) firstOfKind(kind elf.SectionType) section {
	for _, s := range f.sections {
		if s.kind == kind {
			return s
		}
	}
	return section{}
}

func (f *elfFile) symbols() ([]symbol, error) {
	if f.known != nil {
		return f.known, nil
	}
	table, wide := f.firstOfKind(elf.SHT_SYMTAB), f.firstOfKind(elf.SHT_SYMTAB_SHNDX).data
	if len(table.data) == 0 || len(table.data)%symbolSize != 0 {
		return nil, damaged("it has no valid symbol table")
	}
	symbols := make([]symbol, len(table.data)/symbolSize)
	for i := range symbols {
		entry := table.data[i*symbolSize:]
		name, err := f.name(f.sections[table.link].data, le.Uint32(entry))
		if err != nil {
			return nil, err
		}
		index := uint64(le.Uint16(entry[6:]))
		switch {
		case index == uint64(elf.SHN_XINDEX) && 4*i+4 <= len(wide):
			index = uint64(le.Uint32(wide[4*i:]))
		case index >= uint64(elf.SHN_LORESERVE):
			index = 0
		}
		if index >= uint64(len(f.sections)) {
			return nil, damaged("symbol %d is in section %d, of %d", i, index, len(f.sections))
		}
		symbols[i] = symbol{name, elf.ST_TYPE(entry[4]), elf.ST_BIND(entry[4]) == elf.STB_LOCAL, entry[5], le.Uint64(entry[16:]), f.sections[index].name}
	}
	f.known = symbols
	return symbols, nil
}
