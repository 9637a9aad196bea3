package loaded

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	maxModules    = 1 << 16
	maxNamespaces = 256 // glibc has 16
)

// Debug is the loader's r_debug: the head of one namespace's list.
type Debug struct {
	First      uint64 // the first link map, or 0
	Breakpoint uint64 // the function that the loader calls around each change
	removing   bool   // r_state is RT_DELETE
	next       uint64
}

// LinkMap is the public part of one entry in the loader's list.
type LinkMap struct {
	Addr      uint64 // of the entry itself
	Bias      uint64
	Name      uint64 // the address of the path
	Dynamic   uint64
	Namespace int
}

// ReadDebug reads the r_debug at addr.
func ReadDebug(memory backend.Memory, addr uint64) (Debug, error) {
	const nextOffset = 40 // present from version 2
	const removing = 2
	var fields [4]uint64
	if err := read(memory, addr, fields[:]); err != nil {
		return Debug{}, fmt.Errorf("reading r_debug: %w", err)
	}
	debug := Debug{First: fields[1], Breakpoint: fields[2], removing: uint32(fields[3]) == removing}
	if version := uint32(fields[0]); version < 2 {
		return debug, nil
	}
	var err error
	debug.next, err = Word(memory, addr+nextOffset)
	return debug, err
}

// ReadLinkMap reads one entry, and returns the address of the next.
func ReadLinkMap(memory backend.Memory, addr uint64, namespace int) (entry LinkMap, next uint64, err error) {
	var fields [4]uint64
	if err := read(memory, addr, fields[:]); err != nil {
		return LinkMap{}, 0, fmt.Errorf("reading the link map: %w", err)
	}
	return LinkMap{Addr: addr, Bias: fields[0], Name: fields[1], Dynamic: fields[2], Namespace: namespace}, fields[3], nil
}

// IsLinked reports whether an entry is still in its list. A freed one can look intact.
func IsLinked(memory backend.Memory, addr uint64) bool {
	const nextOffset, previousOffset, attempts = 24, 32, 4
	for range attempts { // in a running process, the previous entry may be freed between the two reads
		previous, err := Word(memory, addr+previousOffset)
		if err != nil || previous == 0 {
			return err == nil
		}
		if next, err := Word(memory, previous+nextOffset); err == nil && next == addr {
			return true
		}
	}
	return false
}

// Walk lists the entries of all namespaces, given the address of r_debug and that of glibc's
// _rtld_global, or 0. With an error it returns the entries read before it.
func Walk(memory backend.Memory, debugAddr, global uint64) ([]LinkMap, error) {
	const namespaceOffset = 48 // l_ns
	heads, headsErr := namespaces(memory, debugAddr, global)
	var entries []LinkMap
	seen := map[uint64]bool{}
	for i, addr := range heads {
		var namespace uint64
		if i > 0 && addr != 0 {
			var err error
			namespace, err = Word(memory, addr+namespaceOffset)
			if err != nil {
				return entries, fmt.Errorf("reading the link map: %w", err)
			}
		}
		for addr != 0 {
			if seen[addr] {
				return entries, fault.Unreadable.Errorf("the link map is damaged: it has a cycle at %#x", addr)
			}
			if len(entries) == maxModules {
				return entries, fault.Unreadable.Errorf("the link map is damaged: it lists more than %d modules", maxModules)
			}
			seen[addr] = true
			entry, next, err := ReadLinkMap(memory, addr, int(namespace))
			if err != nil {
				return entries, err
			}
			entries, addr = append(entries, entry), next
		}
	}
	return entries, headsErr
}

// Appended returns the entries after last, in glibc's list that had count entries up to that one. It reports false
// unless there is one namespace, nothing is being removed, and the loader's own count agrees with the sum.
func Appended(memory backend.Memory, debugAddr, global, last uint64, count int) (entries []LinkMap, ok bool) {
	var first [2]uint64 // _ns_loaded and _ns_nloaded
	debug, err := ReadDebug(memory, debugAddr)
	if err != nil || debug.removing || global == 0 || read(memory, global, first[:]) != nil || first[0] != debug.First {
		return nil, false
	}
	if heads, err := namespaces(memory, debugAddr, global); err != nil || len(heads) != 1 {
		return nil, false
	}
	added := min(int(uint32(first[1])), maxModules) - count
	_, next, err := ReadLinkMap(memory, last, 0)
	for err == nil && next != 0 && len(entries) < added {
		var entry LinkMap
		entry, next, err = ReadLinkMap(memory, next, 0)
		entries = append(entries, entry)
	}
	return entries, err == nil && next == 0 && len(entries) == added
}

// namespaces returns the first link map of each namespace.
func namespaces(memory backend.Memory, addr, global uint64) (heads []uint64, err error) {
	var debug Debug
	for ; addr != 0; addr = debug.next {
		if len(heads) == maxNamespaces {
			return heads[:1], fault.Unreadable.Errorf("the link map is damaged: it has more than %d namespaces", maxNamespaces)
		}
		debug, err = ReadDebug(memory, addr)
		if err != nil {
			return heads, err
		}
		heads = append(heads, debug.First)
	}
	if len(heads) == 1 && global != 0 && debug.Breakpoint != 0 {
		heads = append(heads, unchainedNamespaces(memory, global, debug.Breakpoint)...)
	}
	return heads, nil
}

// unchainedNamespaces handles glibc before 2.35, which does not link its r_debug records together.
// _rtld_global starts with an array of namespaces, each of which starts with its first link map
// and ends with an r_debug.
func unchainedNamespaces(memory backend.Memory, global, breakpoint uint64) (heads []uint64) {
	const count, maxWords = 16, 20
	var words [count * maxWords]uint64
	if read(memory, global, words[:]) != nil {
		return nil
	}
	for i := maxWords; i < len(words); i++ {
		// An r_debug keeps pointing to its first map after the namespace is emptied.
		version, first := uint32(words[i-2]), words[i-1]
		if words[i] == breakpoint && version == 1 && first != 0 && slices.Contains(words[i-maxWords:i-2], first) {
			heads = append(heads, first)
		}
	}
	return heads
}
