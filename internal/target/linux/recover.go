package linux

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/tls"
)

const (
	// maxSearchBytes bounds the search for thread pointers. They lie at the tops of stacks and
	// in small mappings, which are searched first.
	maxSearchBytes = 4 << 30
	maxStackSearch = 8 << 20
	searchChunk    = 256 << 10
)

// recoverPointer is for cores that do not record thread pointers.
func (p *program) recoverPointer(tid int) (uint64, error) {
	if p.recovered == nil {
		s, err := p.newSearch()
		if err != nil {
			return 0, err
		}
		if err := s.run(); err != nil {
			return 0, err
		}
		p.recovered = s.found
	}
	if tp := p.recovered[p.process.InnerID(tid)]; tp != 0 {
		return tp, nil
	}
	code := fault.Unreadable
	if threads, err := p.process.Threads(); err == nil && len(threads) == 1 && len(p.recovered) == 0 && p.linkErr == nil {
		code = fault.NotReady
	}
	return 0, code.Errorf("the core has no %s for thread %d, and holds no record of the thread by the C library",
		p.process.Arch().ThreadPointer, tid)
}

// search looks through memory for each thread's struct pthread. A thread that has ended is
// never mistaken for a living one, since its id there has been cleared.
type search struct {
	*program
	ranges  []backend.Region
	missing map[int]bool // by inner id
	found   map[int]uint64
}

func (p *program) newSearch() (*search, error) {
	if err := p.prepare(); err != nil {
		return nil, err
	}
	threads, err := p.process.Threads()
	if err != nil {
		return nil, err
	}
	mappings, err := p.process.Mappings()
	if err != nil {
		return nil, err
	}
	s := &search{program: p, missing: map[int]bool{}, found: map[int]uint64{}}
	for i, thread := range threads {
		s.missing[p.process.InnerID(thread.ID)] = true
		if registers, err := p.process.Registers(thread.ID); err == nil && i > 0 {
			s.ranges = append(s.ranges, addressSpace(mappings).stackAbove(registers.Arch.Untagged(registers.SP()), maxStackSearch))
		}
	}
	bySize := slices.SortedStableFunc(slices.Values(mappings), func(a, b backend.Mapping) int { return cmp.Compare(a.Present, b.Present) })
	for _, mapping := range bySize {
		if mapping.Write {
			s.ranges = append(s.ranges, backend.Region{Start: mapping.Start, End: mapping.Start + mapping.Present})
		}
	}
	return s, nil
}

func (s *search) run() error {
	defer s.options.Monitor.EndProgress()
	var done, total uint64
	for _, r := range s.ranges {
		total = min(total+min(r.End-r.Start, maxSearchBytes), maxSearchBytes)
	}
	buf := make([]byte, searchChunk)
	for _, r := range s.ranges {
		for addr := r.Start; addr < r.End && done < total && len(s.missing) > 0; {
			if err := s.options.Monitor.Progress("recovering thread pointers", done, total); err != nil {
				return err
			}
			chunk := buf[:min(searchChunk, r.End-addr)]
			if s.process.ReadMemory(addr, chunk) != nil {
				break // a truncated core ends here
			}
			s.runtime.FindThreads(addr, chunk, s.add)
			addr, done = addr+uint64(len(chunk)), done+uint64(len(chunk))
		}
	}
	return nil
}

func (s *search) add(tp uint64, thread tls.Thread) {
	if !s.missing[thread.ID] {
		return
	}
	s.found[thread.ID] = tp
	// musl's loader leaves behind a first record of the main thread, with an empty DTV.
	if thread.DTVEnd-thread.DTVStart > 8 {
		delete(s.missing, thread.ID)
	}
}
