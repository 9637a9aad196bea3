package elffile

import (
	"bytes"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/cache"
)

// excerptUnit is what reads are rounded to, since the next one is often close by.
const excerptUnit = 2 << 10

// excerpted serves the reads of a large compressed section, of which the cache keeps only what was read.
type excerpted struct {
	name     string
	size     uint64
	excerpts *cache.Excerpts

	mu sync.Mutex // held while add runs
	// add inflates an excerpt that covers the bytes from start to end.
	add func(start, end uint64) error
}

func (s *excerpted) Size() uint64 { return s.size }

func (s *excerpted) Slice(off, n uint64) ([]byte, error) {
	if off > s.Size() || n > s.Size()-off {
		return nil, fault.Unreadable.Errorf("%d bytes at %#x lie outside %s, which has %d", n, off, s.name, s.Size())
	}
	if data, ok := s.excerpts.Slice(off, n); ok {
		return data, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for { // a second round finds what the first has added
		if data, ok := s.excerpts.Slice(off, n); ok {
			return data, nil
		}
		if err := s.add(off-off%excerptUnit, min(alignUp(off+n, excerptUnit), s.Size())); err != nil {
			return nil, err
		}
	}
}

func (s *excerpted) CString(off uint64) ([]byte, error) {
	for n := excerptUnit - off%excerptUnit; off < s.Size(); n = 2*n + excerptUnit - n%excerptUnit {
		data, err := s.Slice(off, min(n, s.Size()-off))
		if err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return data[:end:end], nil
		} else if n >= s.Size()-off {
			break
		}
	}
	return nil, fault.Unreadable.Errorf("no string at %#x in %s, which has %d bytes", off, s.name, s.Size())
}

func (s *excerpted) Release(off, n uint64) { s.excerpts.Release(off, n) }
