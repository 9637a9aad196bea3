package wasm

import (
	"encoding/binary"
	"errors"

	"github.com/tlv/tlv/internal/base/fault"
)

// wasi-libc keeps each thread's record in a thread-local, and links the records in a ring.
const (
	recordName = "__wasilibc_pthread_self"
	recordSize = 24 // as far as tlv reads it
	mainTID    = 0x3fffffff

	maxThreads = 1 << 16
	scanStep   = 1 << 20
)

type record struct {
	address, base    uint64
	self, prev, next uint64
	tid              uint32
}

// readRecord returns a record with only its address if there is no memory at address.
func readRecord(memory Memory, address uint64) (record, error) {
	var data [recordSize]byte
	if address+recordSize > memory.Size() {
		return record{address: address}, nil
	}
	err := memory.ReadMemory(address, data[:])
	word := func(offset int) uint64 { return uint64(binary.LittleEndian.Uint32(data[offset:])) }
	return record{address: address, self: word(0), prev: word(4), next: word(8), tid: uint32(word(20))}, err
}

// linkedRecord reports whether address holds a record of a ring. Testing self alone would
// also match the head of a list within each record.
func linkedRecord(memory Memory, address uint64) (record, bool, error) {
	r, err := readRecord(memory, address)
	exited := r.next == address && r.tid == 0
	if err != nil || r.self != address || exited {
		return r, false, err
	}
	next, err := readRecord(memory, r.next)
	return r, err == nil && next.self == r.next && next.prev == address, err
}

// search returns the records of rings that lie between two addresses.
func (g *Guest) search(memory Memory, start, end uint64) ([]record, error) {
	defer g.options.Monitor.EndProgress()
	var records []record
	start, end = (start+3)&^3, min(end, memory.Size())&^3
	buffer := make([]byte, scanStep)
	for at := start; at < end; at += scanStep {
		chunk := buffer[:min(scanStep, end-at)]
		if err := errors.Join(memory.ReadMemory(at, chunk), g.options.Monitor.Progress("finding threads", at-start, end-start)); err != nil {
			return nil, err
		}
		for i := 0; i < len(chunk); i += 4 {
			if address := at + uint64(i); uint64(binary.LittleEndian.Uint32(chunk[i:])) == address {
				r, linked, err := linkedRecord(memory, address)
				if err != nil {
					return nil, err
				}
				if linked {
					records = append(records, r)
				}
			}
		}
		if len(records) > maxThreads {
			return nil, errTooMany
		}
	}
	return records, nil
}

var errTooMany = fault.Unsupported.Errorf("the memory seems to hold more than %d threads", maxThreads)

// dwarfRecordOffset returns the record's offset in a block, if libc has DWARF.
func (g *Guest) dwarfRecordOffset() (uint64, bool) {
	if g.recordOffset == nil && g.options.Offset != nil {
		if offset, ok := g.options.Offset(g.File, recordName); ok {
			g.recordOffset = &offset
		}
	}
	if g.recordOffset == nil {
		return 0, false
	}
	return *g.recordOffset, true
}

// ringAt returns the ring that the thread with a block is in.
func (g *Guest) ringAt(memory Memory, block uint64) ([]record, error) {
	offset, described := g.dwarfRecordOffset()
	if !described {
		found, err := g.search(memory, block, block+g.module.TLSSize)
		if len(found) != 1 {
			return nil, err
		}
		offset = found[0].address - block
	}
	var records []record
	for address := block + offset; len(records) <= maxThreads; {
		r, err := readRecord(memory, address)
		if err != nil {
			return nil, err
		}
		// The links back rule out a cycle that misses the first record.
		if n := len(records); r.self != address || address <= offset || n > 0 && r.prev != records[n-1].address {
			if n > 0 {
				g.options.Monitor.Warnf("wasi-libc's list of threads is broken at %#x, so some may be missing", address)
			}
			return records, nil
		}
		r.base = address - offset
		records, address = append(records, r), r.next
		if address == block+offset {
			return records, nil
		}
	}
	return nil, errTooMany
}

// allRings returns the records in all of memory.
func (g *Guest) allRings(memory Memory) ([]record, error) {
	offset, described := g.dwarfRecordOffset()
	if !described {
		g.options.Monitor.Warnf("cooperative threads are found through wasi-libc's %s, which the DWARF does not describe", recordName)
		return nil, nil
	}
	records, err := g.search(memory, offset, memory.Size())
	for i := range records {
		records[i].base = records[i].address - offset
	}
	return records, err
}
