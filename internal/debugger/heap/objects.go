package heap

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// Class counts the objects of one most derived class.
type Class struct {
	Name  string
	Count uint64
	// Bytes is the block's size for an object or array that starts a block, and the class's size for any other object.
	Bytes uint64
	// Embedded counts those that do not start a block: members, and elements of containers.
	Embedded uint64
	// MayBeFreed counts those in memory that no known allocator vouches for.
	MayBeFreed uint64

	vtables []uint64
}

// Object is one instance of a Class.
type Object struct {
	Address    uint64
	MayBeFreed bool
}

// An instance is a vtable pointer that a scan has met.
type instance struct {
	addr, vtable uint64
	block        *Run // with the State Unwalked outside any
}

// A tally counts the instances of one vtable.
type tally struct {
	Class
	vtable  uint64
	unsized uint64 // objects whose bytes no block accounts for
}

// Classes counts the live objects of polymorphic classes, the most bytes first. threads, unless it
// is nil, limits that to the arenas of those threads.
func (h *Heap) Classes(threads []int) ([]Class, error) {
	var all []map[uint64]*tally
	err := h.scanObjects(threads, func() func(*Window, *instance) {
		tallies := map[uint64]*tally{}
		all = append(all, tallies)
		var recent [256]*tally // saves most lookups in the map
		return func(w *Window, found *instance) {
			slot := &recent[found.vtable/wordSize%uint64(len(recent))]
			if *slot == nil || (*slot).vtable != found.vtable {
				if tallies[found.vtable] == nil {
					tallies[found.vtable] = &tally{vtable: found.vtable}
				}
				*slot = tallies[found.vtable]
			}
			if t := *slot; found.startsLiveBlock() {
				t.Count, t.Bytes = t.Count+1, t.Bytes+found.block.Size
			} else {
				t.add(w, found)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	h.checkSymbols()
	byName := map[string]Class{}
	for _, tallies := range all {
		for vtable, t := range tallies {
			if err := h.addTally(byName, vtable, t); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Class) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Name, b.Name))
	}), nil
}

// checkSymbols notices an executable whose vtables cannot be found. Those of libraries mostly survive stripping.
func (h *Heap) checkSymbols() {
	executable := h.Modules()[0]
	if file, err := executable.Open(); err != nil || len(file.Symbols().Named("main")) == 0 {
		h.stripped = executable.Label
	}
}

func (t *tally) add(w *Window, found *instance) {
	t.Count++
	if found.block.State != Live {
		t.MayBeFreed++
	}
	switch {
	case found.block.State == Unwalked:
		t.unsized++
	case found.addr == found.block.Address():
		t.Bytes += found.block.Size
	default:
		t.Embedded++
		if first, _ := w.Word(found.block.Address()); first != found.vtable {
			t.unsized++
		}
	}
}

func (h *Heap) addTally(byName map[string]Class, vtable uint64, t *tally) error {
	if !h.isPrimary(vtable) {
		return nil
	}
	name, err := h.ClassName(vtable)
	if name == "" || err != nil {
		return err
	}
	if t.unsized > 0 {
		size, err := h.sizeOfClass(vtable)
		if err != nil {
			return err
		}
		t.Bytes += t.unsized * size
	}
	c := byName[name]
	byName[name] = Class{name, c.Count + t.Count, c.Bytes + t.Bytes, c.Embedded + t.Embedded, c.MayBeFreed + t.MayBeFreed, append(c.vtables, vtable)}
	return nil
}

// sizeOfClass counts just the vtable pointer of a class that has no debug information.
func (h *Heap) sizeOfClass(vtable uint64) (uint64, error) {
	t, err := h.DynamicType(vtable)
	if fault.CodeOf(err) == fault.Interrupted {
		return 0, err
	}
	if t != nil {
		if size, err := t.Sizeof(); err == nil {
			return size, nil
		}
	}
	return wordSize, nil
}

// Is reports whether a class is a type. Symbols and debug information spell the arguments of a template differently.
func (h *Heap) Is(class Class, t *ctype.Type) bool {
	template, _, _ := strings.Cut(t.Underlying().Name, "<")
	return strings.Contains(class.Name, template) && slices.ContainsFunc(class.vtables, func(vtable uint64) bool {
		found, _ := h.DynamicType(vtable) // the scan that follows reports an interruption
		return found != nil && value.SameType(found, t)
	})
}

// Objects lists the instances of each of some classes, by address.
func (h *Heap) Objects(classes []Class, threads []int) ([][]Object, error) {
	index := map[uint64]int{}
	for i, class := range classes {
		for _, vtable := range class.vtables {
			index[vtable] = i
		}
	}
	var all [][][]Object
	err := h.scanObjects(threads, func() func(*Window, *instance) {
		lists := make([][]Object, len(classes))
		all = append(all, lists)
		return func(_ *Window, found *instance) {
			if i, wanted := index[found.vtable]; wanted {
				lists[i] = append(lists[i], Object{found.addr, found.block.State != Live})
			}
		}
	})
	objects := make([][]Object, len(classes))
	for i := range objects {
		for _, lists := range all {
			objects[i], lists[i] = append(objects[i], lists[i]...), nil
		}
		slices.SortFunc(objects[i], func(a, b Object) int { return cmp.Compare(a.Address, b.Address) })
	}
	return objects, err
}

// scanObjects passes each word in live memory that points into a vtable to a worker's own function.
func (h *Heap) scanObjects(threads []int, newCounter func() func(*Window, *instance)) error {
	vtables, err := h.Vtables()
	if err != nil {
		return err
	}
	pieces, err := h.objectPieces(threads)
	if err != nil || len(vtables) == 0 {
		return err
	}
	filter := newVtableFilter(vtables)
	return h.scan("counting objects", pieces, func() visitor {
		count, filter := newCounter(), *filter
		var found instance
		var inRun Run
		return func(p *piece, w *Window) bool {
			runs, i := p.walk(w), 0
			for found.addr, found.vtable = range filter.all(w) {
				for i+1 < len(runs) && runs[i+1].Start <= found.addr {
					i++
				}
				found.block = &runs[i]
				if found.block.Count > 1 {
					inRun = found.block.blockAt(found.addr)
					found.block = &inRun
				}
				if found.startsLiveBlock() || p.holdsObject(w, &found) {
					count(w, &found)
				}
			}
			return true
		}
	})
}

func (i *instance) startsLiveBlock() bool {
	return i.block.State == Live && i.addr == i.block.Start+uint64(i.block.Header)
}

func (p *piece) holdsObject(w *Window, found *instance) bool {
	block, addr := found.block, found.addr
	switch {
	case block.State == Free || block.State == Overhead || addr < block.Address():
		return false
	case block.State == Unwalked || addr == block.Address() || p.extent.WasBlock == nil:
		return true
	default:
		return !p.extent.WasBlock(w, addr) || w.heap.isElementOrMember(w, found)
	}
}

// isElementOrMember reports whether debug information explains an object inside a block. What
// looks like a former block's header before it is then the program's own data.
func (h *Heap) isElementOrMember(w *Window, found *instance) bool {
	h.typesLock.Lock()
	defer h.typesLock.Unlock()
	offset := found.addr - found.block.Address()
	// Former blocks are farther apart, by their headers.
	if size, _ := h.sizeOfClass(found.vtable); size <= offset { // the scan reports an interruption
		if previous, _ := w.Word(found.addr - size); previous == found.vtable {
			return true
		}
	}
	first, _ := w.Word(found.block.Address())
	outer, _ := h.DynamicType(first)
	if outer == nil {
		return false
	}
	path, _ := value.PathAt(outer, offset)
	return strings.Contains(path, "._vptr")
}

func (h *Heap) objectPieces(threads []int) ([]piece, error) {
	arenas, err := h.Arenas()
	if err != nil {
		return nil, err
	}
	memory, err := h.populatedWhere(writable)
	if err != nil {
		return nil, err
	}
	pieces, rest, err := h.heapPieces(memory)
	switch {
	case err != nil:
		return nil, err
	case threads == nil && h.HasUnknownAllocator():
		return append(pieces, cut(rest.intersect(h.possibleHeap()), piece{source: h.Target})...), nil
	case threads == nil:
		return pieces, nil
	case len(arenas) == 0:
		return nil, fault.Unsupported.Errorf("tlv does not know the program's allocator, so it cannot tell which thread owns an object; leave out `thread`")
	}
	return slices.DeleteFunc(pieces, func(p piece) bool { return !p.extent.arena.ServesAny(threads) }), nil
}

// possibleHeap returns the writable memory that is no module's, and no thread's TLS or stack in use.
func (h *Heap) possibleHeap() ranges {
	var all, known []backend.Region
	for _, m := range h.mappings {
		if m.Write {
			all = append(all, region(m.Start, m.End))
		}
	}
	for _, m := range h.Modules() {
		known = append(known, segmentsOf(m).within(m.Start, m.End)...)
	}
	for _, t := range h.threads() {
		if t.registers != nil && h.isStackMapping(t) {
			known = append(known, t.stack)
		}
	}
	for _, r := range h.tls {
		known = append(known, r.Region)
	}
	return rangesOf(all).subtract(rangesOf(known))
}
