package heap

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
)

// A piece is the memory that one worker reads and scans at a time.
type piece struct {
	start, end uint64
	source     backend.Memory
	// optional means that the piece comes from a file, and that a failure to read it is no loss.
	optional bool
	// extent is nil outside the heap. Only a block's header says where the next block starts, so
	// each piece of an extent tells the next one, through these channels, where to go on.
	extent   *Extent
	from, to chan uint64
}

func cut(memory ranges, like piece) (pieces []piece) {
	for _, r := range memory {
		for like.start = r.Start; like.start < r.End; like.start = like.end {
			like.end = min(like.start&^(windowSize-1)+windowSize, r.End)
			pieces = append(pieces, like)
		}
	}
	return pieces
}

// heapPieces cuts up the part of some memory that belongs to arenas, and returns the rest too.
func (h *Heap) heapPieces(memory ranges) (pieces []piece, rest ranges, err error) {
	for _, arenas := range h.arenas {
		var all []*Extent
		for _, arena := range arenas {
			if bounds := arena.Bounds; bounds.End != 0 && len(memory.within(bounds.Start, bounds.End)) == 0 {
				continue
			}
			extents, err := arena.load()
			if err != nil {
				return nil, nil, err
			}
			all = append(all, extents...)
		}
		for _, e := range all {
			next := make(chan uint64, 1)
			next <- e.Start
			for _, p := range cut(memory.within(e.Start, e.End), piece{source: h.Target, extent: e}) {
				p.from, p.to = next, make(chan uint64, 1)
				pieces, next = append(pieces, p), p.to
			}
		}
		memory = memory.subtract(extentRanges(all))
	}
	return pieces, memory, nil
}

// A visitor scans one piece, which is in the window. It calls either walk or skip, once.
// It returns false to end the scan. Pieces that have been started are still finished.
type visitor func(p *piece, w *Window) bool

// scan reads pieces on all processors. Reading and scanning overlap; only walking the headers takes turns.
func (h *Heap) scan(label string, pieces []piece, newVisitor func() visitor) error {
	var total uint64
	for _, p := range pieces {
		total += p.end - p.start
	}
	ctx, progress := h.Monitor.Context(), h.startProgress(label, total)
	defer progress.end()
	var workers sync.WaitGroup
	var taken, unread atomic.Uint64
	var done atomic.Bool
	for range min(runtime.GOMAXPROCS(0), len(pieces)) {
		visit, w := newVisitor(), h.newWindow(windowSize)
		workers.Go(func() {
			defer monitor.Protect()()
			for !done.Load() && ctx.Err() == nil {
				i := taken.Add(1) - 1
				if i >= uint64(len(pieces)) {
					return
				}
				p := &pieces[i]
				if w.load(p.source, p.start, p.end) != nil && !p.optional {
					unread.Add(p.end - p.start)
				}
				if !visit(p, w) {
					done.Store(true)
				}
				progress.add(p.end - p.start)
			}
		})
	}
	workers.Wait()
	h.unread = unread.Load()
	return ctx.Err()
}

// walk returns the runs that cover the piece. Outside the heap, that is one which is Unwalked.
func (p *piece) walk(w *Window) []Run {
	if p.extent == nil {
		return append(w.runs[:0], Run{Start: p.start, Size: p.end - p.start, Count: 1, State: Unwalked})
	}
	return p.walkFrom(w, <-p.from)
}

// skip only finds where the next piece's walk starts.
func (p *piece) skip(w *Window) {
	if p.extent == nil {
		return
	}
	from := <-p.from
	if e := p.extent; e.Skip != nil && (e.damage == nil || from < e.walkedTo) {
		from = e.Skip(w, from, p.end)
	}
	p.walkFrom(w, from)
}

func (p *piece) walkFrom(w *Window, from uint64) []Run {
	w.runs = p.extent.runs(w, from, p.end, w.runs)
	last := w.runs[len(w.runs)-1]
	next := last.End()
	if next > p.end {
		next = last.blockAt(p.end).Start
	}
	p.to <- next
	return w.runs
}

// progress reports bytes to the monitor, but not so often that it costs time.
type progress struct {
	monitor *monitor.Monitor
	label   string
	total   uint64
	done    atomic.Uint64
}

func (h *Heap) startProgress(label string, total uint64) *progress {
	return &progress{monitor: h.Monitor, label: label, total: total}
}

func (p *progress) add(bytes uint64) {
	const step = 16 << 20
	if done := p.done.Add(bytes); done/step != (done-bytes)/step {
		_ = p.monitor.Progress(p.label, done, p.total) // the loops check for an interruption themselves
	}
}

func (p *progress) end() { p.monitor.EndProgress() }
