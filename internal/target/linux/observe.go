package linux

import (
	"cmp"
	"slices"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/tls"
)

const (
	// listAttempts is how often a list that changes is followed before a thread counts as missing from it.
	listAttempts = 3
	// The search for a way into the lists reads the end of each mapping first, and maxLiveSearch in all.
	mappingEnd    = 64 << 10
	maxLiveSearch = 256 << 20
	// restFactor keeps looking for threads that have no record to about a tenth of the time.
	restFactor = 10
)

// observation is what is known of the threads of a process that is never stopped.
type observation struct {
	innerIDs map[int]int
	// The latest look that failed covered these threads. It is not repeated for them until restUntil.
	covered   map[int]bool
	restUntil time.Time
}

// observedPointer returns the pointer at which the C library's record has the thread's id now.
func (p *program) observedPointer(tid int) (uint64, error) {
	if err := p.prepare(); err != nil {
		return 0, err
	}
	o := &p.observation
	if tp, ok := p.runtime.PointerOf(o.innerIDs[tid], 0); ok {
		return tp, nil
	}
	delete(o.innerIDs, tid)
	id, robustList, err := p.observer.Identify(tid)
	if err != nil {
		return 0, err
	}
	found := func() bool {
		_, ok := p.runtime.PointerOf(id, robustList)
		return ok
	}
	if resting := o.covered[tid] && time.Now().Before(o.restUntil); !found() && !resting {
		if err := p.lookForRecord(tid, found); err != nil {
			return 0, err
		}
	}
	tp, ok := p.runtime.PointerOf(id, robustList)
	if !ok {
		_, _, err := p.observer.Identify(tid)
		return 0, cmp.Or(err, fault.Unsupported.Errorf("the pointer of thread %d cannot be vouched for with --nonblocking, since no record "+
			"of glibc or musl was found with its id: it is starting or ending, or a raw clone, io_uring or another runtime made it", tid))
	}
	if o.innerIDs == nil || len(o.innerIDs) == maxRememberedThreads {
		o.innerIDs = map[int]int{}
	}
	o.innerIDs[tid] = id
	return tp, nil
}

// lookForRecord follows the C library's lists of threads, and if it has no way into them, searches memory for one.
func (p *program) lookForRecord(tid int, found func() bool) error {
	start := time.Now()
	p.runtime.ListThreads()
	if found() {
		return nil
	}
	if _, _, err := p.observer.Identify(tid); err != nil {
		return err
	}
	threads, err := p.process.Threads()
	if err != nil {
		return err
	}
	complete := false
	for attempt := 1; attempt < listAttempts && !found(); attempt++ {
		complete = p.runtime.ListThreads() || complete
	}
	if !complete && !found() {
		if err := p.searchForLists(found); err != nil {
			return err
		}
	}
	if !found() {
		o := &p.observation
		o.covered, o.restUntil = map[int]bool{}, time.Now().Add(restFactor*time.Since(start))
		for _, thread := range threads {
			o.covered[thread.ID] = true
		}
	}
	return nil
}

// searchForLists looks through the pages in use for living threads' records, and follows the list from each.
func (p *program) searchForLists(found func() bool) error {
	defer p.options.Monitor.EndProgress()
	mappings, err := p.observer.Mappings()
	if err != nil {
		return err
	}
	mappings = slices.DeleteFunc(mappings, func(m backend.Mapping) bool { return !m.Write || m.Shared })
	slices.SortStableFunc(mappings, func(a, b backend.Mapping) int { return cmp.Compare(a.End-a.Start, b.End-b.Start) })
	hasTLS := slices.ContainsFunc(p.modules, func(m *module) bool { return m.TLSSize > 0 })
	ended := false
	enter := func(tp uint64, thread tls.Thread) {
		// musl's loader leaves behind a first record of the main thread, with an empty DTV.
		abandoned := hasTLS && thread.DTVEnd-thread.DTVStart <= 8
		if _, known := p.runtime.PointerOf(thread.ID, 0); !ended && !known && !abandoned && thread.ID > 0 {
			ended = p.runtime.ListThreads(tp) || found()
		}
	}
	buf, done := make([]byte, searchChunk), uint64(0)
	for _, reach := range []uint64{mappingEnd, maxLiveSearch} {
		for _, mapping := range mappings {
			regions, _ := p.observer.Populated(mapping) // it may have been unmapped since
			for _, r := range regions {
				for addr := max(r.Start, mapping.End-min(reach, mapping.End)); addr < r.End; addr += searchChunk {
					if err := p.options.Monitor.Progress("finding the C library's threads", done, maxLiveSearch); err != nil {
						return err
					}
					chunk := buf[:min(searchChunk, r.End-addr)]
					if p.process.ReadMemory(addr, chunk) == nil {
						p.runtime.FindThreads(addr, chunk, enter)
					}
					done += uint64(len(chunk))
					if ended || done >= maxLiveSearch {
						return nil
					}
				}
			}
		}
	}
	return nil
}

// checkedThreadData gives no answer from a thread that ended while it was read.
type checkedThreadData struct{ *target }

func (t checkedThreadData) Specific(tid int, key uint32) (backend.Key, error) {
	answer, err := t.target.Specific(tid, key)
	return answer, t.orEnded(tid, err)
}

func (t checkedThreadData) Keys(tid int) ([]backend.Key, error) {
	answer, err := t.target.Keys(tid)
	return answer, t.orEnded(tid, err)
}

func (t checkedThreadData) Accessor(tid int, entry uint64) (backend.Returned, error) {
	answer, err := t.target.Accessor(tid, entry)
	return answer, t.orEnded(tid, err)
}

func (t checkedThreadData) Block(tid int, m *backend.Module, trail *backend.Trail) (uint64, error) {
	answer, err := t.target.Block(tid, m, trail)
	return answer, t.orEnded(tid, err)
}

func (t checkedThreadData) Emulated(tid int, m *backend.Module, control uint64, trail *backend.Trail) (uint64, error) {
	answer, err := t.target.Emulated(tid, m, control, trail)
	return answer, t.orEnded(tid, err)
}

func (t checkedThreadData) orEnded(tid int, err error) error {
	_, ended := t.ThreadPointer(tid)
	return cmp.Or(ended, err)
}
