package elffile

import (
	"io"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/object"
)

// sequential is a large zstd section, which cannot be entered in the middle. A run that needs more than
// the cached excerpts inflates it from the start, into a temporary file that lasts for that run.
type sequential struct {
	excerpted
	whole *inflating
}

var _ object.Streamer = (*sequential)(nil)

func newSequential(file *File, st stream, name string, store *cache.Store) *sequential {
	s := &sequential{whole: newInflating(file, st, name, store)}
	s.whole.temporary = true
	s.excerpted = excerpted{name: name, size: st.size, excerpts: store.Excerpts(name, st.size), add: s.excerpt}
	return s
}

func (s *sequential) excerpt(start, end uint64) error {
	data, err := s.inflated(start, end-start)
	if err != nil {
		return err
	}
	defer s.whole.Release(start, end-start)
	return s.excerpts.Append(start, start, end, data)
}

// inflated drops all excerpts if it meets damage, which may lie anywhere before the place where it showed.
func (s *sequential) inflated(off, n uint64) ([]byte, error) {
	data, err := s.whole.Slice(off, n)
	if err != nil && fault.CodeOf(err) != fault.Interrupted {
		s.excerpts.Discard()
	}
	return data, err
}

func (s *sequential) close() {
	if s.whole.hasFailed() { // perhaps while it ran ahead of the readers
		s.excerpts.Discard()
	}
	s.whole.close()
	s.excerpts.Close()
}

// Stream implements object.Streamer.
func (s *sequential) Stream(off uint64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(readerAtFunc(s.readAt), int64(off), int64(s.size-min(off, s.size))))
}

func (s *sequential) readAt(buf []byte, off int64) (int, error) {
	data, err := s.inflated(uint64(off), uint64(len(buf)))
	defer s.whole.Release(uint64(off), uint64(len(data)))
	return copy(buf, data), err
}
