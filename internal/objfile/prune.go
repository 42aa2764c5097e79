package objfile

import (
	"debug/elf"
	"slices"
	"strings"
)

const relocationSize = 24

// Prune hides variables that no code refers to from the driver, which spends
// some microseconds on each whenever it loads the cubin. Their symbols become
// nameless labels, and their slots in the table of addresses stay empty.
//
// It changes the cubin in place. One that has a second, portable copy of its
// tables, as from sm_100 on, is left alone.
func Prune(cubin []byte, dead map[string]bool) {
	f, err := openELF(cubin)
	if err != nil || slices.ContainsFunc(f.sections, func(s section) bool { return strings.HasPrefix(s.name, ".nv.merc") }) {
		return
	}
	symbols, err := f.symbols()
	at := slices.IndexFunc(f.sections, func(s section) bool { return s.name == ".rela.nv.constant4" })
	if err != nil || at < 0 {
		return
	}
	table := f.firstOfKind(elf.SHT_SYMTAB).data
	relocations := f.sections[at].data
	kept := relocations[:0]
	for entry := range slices.Chunk(relocations, relocationSize) {
		index := int(elf.R_SYM64(le.Uint64(entry[8:])))
		if !dead[symbols[index].name] {
			kept = append(kept, entry...)
			continue
		}
		symbol := table[index*symbolSize:]
		le.PutUint32(symbol, 0)
		symbol[4] = elf.ST_INFO(elf.ST_BIND(symbol[4]), elf.STT_NOTYPE)
		le.PutUint64(symbol[16:], 0)
	}
	header := cubin[le.Uint64(cubin[40:])+uint64(at)*sectionSize:]
	le.PutUint64(header[32:], uint64(len(kept)))
}
