package tls

import (
	"errors"
	"fmt"
)

const (
	// An entry of glibc's DTV is two words. Entry 0 holds the generation, and entry -1 the highest id.
	glibcEntrySize = 16
	unallocated    = ^uint64(0)

	// The values of l_tls_offset that are not offsets.
	offsetUndecided = 0
	offsetDynamic   = -1
)

// glibc reads the GNU C library. Its layouts differ from build to build, and are found
// when first needed.
type glibc struct {
	target
	fields   *linkMapFields
	slotList uint64 // the address of the variable _dl_tls_dtv_slotinfo_list
	pthread  *pthreadLayout
}

// slot is the loader's record of which module has an id, and since when.
type slot struct{ generation, linkMap uint64 }

func (g *glibc) place(m Module) (Placement, error) {
	if err := g.findLinkMapFields(m); err != nil {
		return Placement{}, err
	}
	id, err := g.word(m.LinkMap+g.fields.moduleID, "the module's id")
	if err != nil {
		return Placement{}, err
	}
	word, err := g.word(m.LinkMap+g.fields.offset, "the module's static offset")
	if err != nil {
		return Placement{}, err
	}
	generation, err := g.generationOf(m, id)
	if err != nil {
		return Placement{}, err
	}
	p := Placement{ModuleID: id, Generation: generation}
	switch offset := int64(word); {
	case offset == offsetUndecided:
		p.unused = true
	case offset == offsetDynamic:
	case offset < 0:
		return Placement{}, fmt.Errorf("%w: the module's static offset is %d", errors.ErrUnsupported, offset)
	case g.abi.Variant1:
		p.Static, p.Offset = true, offset
	default:
		p.Static, p.Offset = true, -offset
	}
	return p, nil
}

// generationOf also makes sure that the module is loaded: dlopen fills in its slot only
// after relocating it, and dlclose empties the slot before unmapping it.
func (g *glibc) generationOf(m Module, id uint64) (uint64, error) {
	own, err := g.slot(id)
	if err != nil {
		return 0, err
	}
	loaded := own.linkMap == m.LinkMap
	if loaded && own.generation == 0 {
		// dlopen reserves a reused id with generation 0, which is older even than start-up.
		first, err := g.slot(1)
		if err != nil {
			return 0, err
		}
		loaded = first.generation == 0
	}
	if !loaded {
		return 0, fmt.Errorf("%w: the module is being loaded or unloaded", ErrNotReady)
	}
	return own.generation, nil
}

// slot follows a list whose nodes are {length, next, slots...}. An id beyond it has an empty slot.
func (g *glibc) slot(id uint64) (slot, error) {
	const what = "the loader's table of TLS modules"
	if err := g.findSlotList(); err != nil {
		return slot{}, err
	}
	node, err := g.word(g.slotList, what)
	if err != nil {
		return slot{}, err
	}
	for node != 0 {
		header, err := g.words(node, 2, what)
		if err != nil {
			return slot{}, err
		}
		length, next := header[0], header[1]
		if length == 0 || id > maxModules {
			return slot{}, fmt.Errorf("%w: %s is damaged", errors.ErrUnsupported, what)
		}
		if id < length {
			words, err := g.words(node+(id+1)*glibcEntrySize, 2, what)
			if err != nil {
				return slot{}, err
			}
			return slot{generation: words[0], linkMap: words[1]}, nil
		}
		id, node = id-length, next
	}
	return slot{}, nil
}

// dtv is the header of a thread's table.
type dtv struct{ addr, highestID, generation uint64 }

// dtvField returns the address of the TCB's pointer to the DTV.
func (t target) dtvField(tp uint64) uint64 {
	if t.abi.Variant1 {
		return tp
	}
	return tp + wordSize
}

func (g *glibc) dtv(tp uint64) (dtv, error) {
	addr, err := g.word(g.dtvField(tp), "the thread control block")
	if err != nil {
		return dtv{}, err
	}
	header, err := g.words(addr-glibcEntrySize, 3, "the thread's DTV")
	if err != nil {
		return dtv{}, err
	}
	if header[0] == 0 {
		return dtv{}, errZeroedDTV(addr)
	}
	if header[0] > maxModules {
		return dtv{}, fmt.Errorf("%w: the DTV at %#x claims %d entries", errors.ErrUnsupported, addr, header[0])
	}
	return dtv{addr: addr, highestID: header[0], generation: header[2]}, nil
}

func (g *glibc) lookUp(tp uint64, p Placement) (Block, error) {
	if p.unused {
		return Block{}, fmt.Errorf("%w: no thread has used the module's thread-locals", ErrNotAllocated)
	}
	table, err := g.dtv(tp)
	if err != nil {
		return Block{}, err
	}
	block := Block{DTV: table.addr, Generation: table.generation}
	errUnused := func() error {
		return fmt.Errorf("%w: this thread has not used the module's thread-locals", ErrNotAllocated)
	}
	if p.ModuleID > table.highestID || table.generation < p.Generation {
		return block, errUnused()
	}
	block.Slot = table.addr + p.ModuleID*glibcEntrySize
	entry, err := g.word(block.Slot, "the thread's DTV")
	if err != nil {
		return block, err
	}
	if entry == 0 || entry == unallocated {
		return block, errUnused()
	}
	block.Address = entry
	return block, nil
}

// starting tells start-up from a later dlopen, which r_state reports alike, by the
// generation: the loader sets it once it has copied the images.
func (g *glibc) starting(tp uint64) (bool, error) {
	state, err := g.word(g.debug+debugState, "r_debug")
	if err != nil || uint32(state) == 0 {
		return false, err
	}
	table, err := g.dtv(tp)
	return err == nil && table.generation == 0, err
}

// AllocationSlot returns the word that glibc writes next on its way to allocating a thread's
// block: the module's entry in the DTV, or if the DTV must grow first, the pointer to the DTV.
// It returns 0 if the block exists, and for a library that does not allocate on first use.
func (r *Runtime) AllocationSlot(tp uint64, p Placement) (uint64, error) {
	if _, err := r.Block(tp, p); !errors.Is(err, ErrNotAllocated) {
		return 0, err
	}
	thread, err := r.Thread(tp)
	if err != nil || thread.Library != "glibc" {
		return 0, err
	}
	if slot := thread.DTVStart + glibcEntrySize*(p.ModuleID+1); slot < thread.DTVEnd {
		return slot, nil
	}
	return r.dtvField(tp), nil
}
