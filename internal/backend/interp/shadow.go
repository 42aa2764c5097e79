package interp

import "maps"

const (
	pageSize = 1024
	// maxRecords bounds a shadow, to about 1 GiB.
	maxRecords = 16 << 20
)

// visit is one access by one thread. Its time is that of its block, and is never 0.
type visit struct {
	// thread is the block's number, and then the thread's slot.
	thread uint64
	time   uint32
	// access is the step's number among the accesses.
	access uint32
}

func (v visit) block() uint64 { return v.thread >> slotBits }

func (v visit) lane() lane { return lane(v.thread % (1 << slotBits)) }

// record is what the debugger remembers of a few bytes.
type record struct {
	write, atomic visit
	// reads are two since the write, as far apart as were seen.
	reads [2]visit
}

// page has a record for each grain of its bytes. The grain is the size of the smallest access so far.
type page struct {
	grain   uint64
	records []record
	// block is the last one to come here.
	block uint64
}

// shadow holds the records of one space of memory.
type shadow struct {
	pages map[uint64]*page
	// records counts those of all pages. It is kept near limit.
	records, limit int
	// recent is the page of the last access, and number its key.
	recent *page
	number uint64
	// published holds what has been fenced before the atomic updates of an address.
	published map[uint64]*clock
}

func newShadow() shadow {
	return shadow{pages: map[uint64]*page{}, limit: maxRecords, published: map[uint64]*clock{}}
}

// reset forgets everything.
func (s *shadow) reset() {
	for _, p := range s.pages {
		clear(p.records)
	}
	clear(s.published)
}

// at returns the records of an access. Its address is a multiple of its size.
func (s *shadow) at(address, size, block uint64) []record {
	if number := address / pageSize; s.recent == nil || s.number != number {
		s.recent, s.number = s.page(number, size, block), number
	}
	p := s.recent
	if p.block = block; size < p.grain {
		finer := make([]record, 0, pageSize/size)
		for _, r := range p.records {
			for range p.grain / size {
				finer = append(finer, r)
			}
		}
		s.records += len(finer) - len(p.records)
		p.grain, p.records = size, finer
	}
	offset := address % pageSize
	return p.records[offset/p.grain : (offset+size)/p.grain]
}

func (s *shadow) page(number, grain, block uint64) *page {
	if s.pages[number] == nil {
		if s.records >= s.limit {
			s.forget(block)
		}
		s.pages[number] = &page{grain: grain, records: make([]record, pageSize/grain)}
		s.records += int(pageSize / grain)
	}
	return s.pages[number]
}

// forget makes room: it drops the pages that the present block has not used, and then more if that is too few.
func (s *shadow) forget(block uint64) {
	drop := func(p *page, wanted bool) bool {
		if wanted {
			s.records -= len(p.records)
		}
		return wanted
	}
	maps.DeleteFunc(s.pages, func(_ uint64, p *page) bool { return drop(p, p.block != block) })
	maps.DeleteFunc(s.pages, func(_ uint64, p *page) bool { return drop(p, s.records > s.limit/2) })
}
