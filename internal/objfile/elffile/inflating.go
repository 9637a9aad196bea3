package elffile

import (
	"bytes"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/cache"
)

// maxRunAhead bounds the work and the space spent on bytes that nobody has asked for.
const maxRunAhead = 256 << 20

// inflating is a compressed section that is kept whole. Reads are served from what an earlier run left in the
// cache. The first read that this cannot answer starts a goroutine, which inflates from the
// start, and runs ahead of the readers.
type inflating struct {
	file   *File
	stream stream
	name   string
	store  *cache.Store
	// temporary keeps what is inflated from becoming an entry of the cache.
	temporary bool

	cached atomic.Pointer[cache.Entry] // nil if absent or found damaged
	ready  atomic.Pointer[[]byte]      // what this run has inflated; never nil

	mu      sync.Mutex
	started bool
	goal    uint64        // where the inflater pauses until a reader waits for more
	changed chan struct{} // closed and replaced when ready, goal or err changes
	err     error         // why inflating has failed permanently

	// Reading the file and writing the output have a lock each, so that they overlap with one
	// another and with readers. Both are taken before mu, and both are held to set closed.
	reading, writing sync.Mutex
	closed           bool
	output           *cache.Buffer // guarded by writing
}

func newInflating(file *File, st stream, name string, store *cache.Store) *inflating {
	s := &inflating{file: file, stream: st, name: name, store: store, changed: make(chan struct{})}
	s.ready.Store(new([]byte))
	if entry := store.Entry(name); entry != nil && entry.Size() <= st.size {
		s.cached.Store(entry)
	}
	return s
}

func (s *inflating) Size() uint64 { return s.stream.size }

func (s *inflating) Slice(off, n uint64) ([]byte, error) {
	if data, ok := within(*s.ready.Load(), off, n); ok {
		return data, nil
	}
	if off > s.Size() || n > s.Size()-off {
		return nil, fault.Unreadable.Errorf("%d bytes at %#x lie outside %s, which has %d", n, off, s.name, s.Size())
	}
	if entry := s.cached.Load(); entry != nil && off+n <= entry.Size() {
		if data, err := entry.Slice(off, n); err == nil {
			return data, nil
		}
		s.cached.Store(nil)
	}
	ready, err := s.await(off + n)
	if err != nil {
		return nil, err
	}
	return ready[off : off+n : off+n], nil
}

func (s *inflating) CString(off uint64) ([]byte, error) {
	ready := *s.ready.Load()
	if entry := s.cached.Load(); entry != nil && off >= uint64(len(ready)) && off < entry.Size() {
		if text, err := entry.CString(off); err == nil {
			return text, nil
		}
	}
	for from := off; from < s.Size(); from = uint64(len(ready)) {
		if from >= uint64(len(ready)) {
			var err error
			ready, err = s.await(from + 1)
			if err != nil {
				return nil, err
			}
		}
		if n := bytes.IndexByte(ready[from:], 0); n >= 0 {
			end := from + uint64(n)
			return ready[off:end:end], nil
		}
	}
	return nil, fault.Unreadable.Errorf("no string at %#x in %s, which has %d bytes", off, s.name, s.Size())
}

func (s *inflating) Release(off, n uint64) {
	if entry := s.cached.Load(); entry != nil {
		entry.Release(off, n)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.output != nil {
		s.output.Release(off, n)
	}
}

// await returns the inflated bytes once there are at least end of them.
func (s *inflating) await(end uint64) ([]byte, error) {
	monitor := s.file.options.Monitor
	label := "inflating " + s.name + " of " + filepath.Base(s.file.Path())
	defer monitor.EndProgress()
	for {
		ready, changed, err := s.request(end)
		if err != nil || uint64(len(ready)) >= end {
			return ready, err
		}
		if err := monitor.Progress(label, uint64(len(ready)), s.Size()); err != nil {
			s.pause()
			return nil, err
		}
		select {
		case <-changed:
		case <-monitor.Context().Done():
		}
	}
}

// request tells the inflater how far to go, and returns its current state.
func (s *inflating) request(end uint64) (ready []byte, changed <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.goal == 0 {
		s.file.options.Monitor.AddBackground(s.pause)
	}
	if end+maxRunAhead > s.goal {
		s.goal = end + maxRunAhead
		s.broadcast()
	}
	if !s.started && s.err == nil {
		s.started = true
		go s.run()
	}
	return *s.ready.Load(), s.changed, s.err
}

// pause stops the inflater where it is. A reader that still waits wakes and restarts it.
func (s *inflating) pause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.goal = 0
	s.broadcast()
}

func (s *inflating) broadcast() {
	close(s.changed)
	s.changed = make(chan struct{})
}
