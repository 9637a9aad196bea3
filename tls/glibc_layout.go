package tls

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// loaderDataReach is how far from r_debug the loader's other variables are looked for.
// All of its data takes about 10 KiB.
const loaderDataReach = 32 << 10

// linkMapFields holds the offsets of l_tls_offset and l_tls_modid.
type linkMapFields struct{ offset, moduleID uint64 }

// descriptor reads one of the records of 32-bit words that glibc keeps for libthread_db.
func (g *glibc) descriptor(name string, index uint64) (uint64, bool) {
	var buf [4]byte
	addr, ok := g.Symbol("_thread_db_" + name)
	if !ok || g.ReadMemory(addr+index*uint64(len(buf)), buf[:]) != nil {
		return 0, false
	}
	return uint64(binary.LittleEndian.Uint32(buf[:])), true
}

// fieldOffset reads the descriptor of a field: {bits, count, offset}.
func (g *glibc) fieldOffset(name string) (uint64, bool) { return g.descriptor(name, 2) }

func (g *glibc) findLinkMapFields(sample Module) error {
	if g.fields != nil {
		return nil
	}
	offset, hasOffset := g.fieldOffset("link_map_l_tls_offset")
	moduleID, hasID := g.fieldOffset("link_map_l_tls_modid")
	if !hasOffset || !hasID {
		// The copy of the header is followed by l_tls_firstbyte_offset and then by these two.
		segment, err := g.findSegment(sample)
		if err != nil {
			return err
		}
		offset, moduleID = segment+5*wordSize, segment+6*wordSize
	}
	g.fields = &linkMapFields{offset: offset, moduleID: moduleID}
	return nil
}

func (g *glibc) findSlotList() error {
	if g.slotList != 0 {
		return nil
	}
	if offset, ok := g.fieldOffset("rtld_global__dl_tls_dtv_slotinfo_list"); ok {
		if global, ok := g.Symbol("_rtld_global"); ok {
			g.slotList = global + offset
			return nil
		}
	}
	first, err := g.moduleWithFirstID()
	if err != nil {
		return err
	}
	// Look for a pointer to a node {length, next, slot 0, slot 1} whose slot 1 names that module.
	start := g.debug - loaderDataReach
	for i, node := range slices.Backward(g.window(start, loaderDataReach+pageSize)) {
		if node < pageSize || node%wordSize != 0 {
			continue
		}
		words, err := g.words(node, 6, "memory")
		if err == nil && words[0] > 1 && words[0] <= maxModules && words[2] == 0 && words[5] == first {
			g.slotList = start + uint64(i)*wordSize
			return nil
		}
	}
	return fmt.Errorf("%w: glibc's table of TLS modules was not found in the loader's data", errors.ErrUnsupported)
}

// moduleWithFirstID returns the link map of module 1, which was loaded at start-up and so stays.
func (g *glibc) moduleWithFirstID() (uint64, error) {
	link := g.debug + debugFirstMap
	for range maxModules {
		linkMap, err := g.word(link, "the link map")
		if err != nil {
			return 0, err
		}
		if linkMap == 0 {
			break
		}
		if id, err := g.word(linkMap+g.fields.moduleID, "the link map"); err != nil || id == 1 {
			return linkMap, err
		}
		link = linkMap + linkMapNext
	}
	return 0, fmt.Errorf("%w: no module in glibc's link map has TLS id 1", errors.ErrUnsupported)
}
