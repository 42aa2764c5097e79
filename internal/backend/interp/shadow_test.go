package interp

import "testing"

func TestShadowForgetsEarlierBlocksFirst(t *testing.T) {
	s := newShadow()
	s.limit = 10 * pageSize
	for page := range uint64(100) {
		// The first page stays in use.
		block := page / 3
		s.at(0, 1, block)[0].write.time++
		if s.at(page*pageSize+1, 1, block); s.records > s.limit || s.records != len(s.pages)*pageSize {
			t.Fatalf("it counts %d records in %d pages", s.records, len(s.pages))
		}
	}
	if got := s.at(0, 1, 0)[0].write.time; got != 100 {
		t.Errorf("the first page remembers %d of 100 visits", got)
	}
}
