package unwind

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
)

// Sections is one file's call-frame information. Any part may be missing. Addresses are the
// file's own, without the load bias.
type Sections struct {
	EHFrame, EHFrameHdr         []byte
	EHFrameAddr, EHFrameHdrAddr uint64
	// DebugFrame is called at most once, when .eh_frame first fails to cover an address. It
	// returns nil if there is no such section.
	DebugFrame func() ([]byte, error)
}

// Table finds the unwinding rules for one file's code. It is safe for concurrent use.
type Table struct {
	ehFrame, debugFrame func() *index

	mu   sync.Mutex
	rows map[uint64]*row // threads mostly wait in the same few places
}

// NewTable parses nothing until an address is asked for.
func NewTable(s Sections) *Table {
	return &Table{
		rows: map[uint64]*row{},
		ehFrame: sync.OnceValue(func() *index {
			entries := newRecords(".eh_frame", s.EHFrame, s.EHFrameAddr)
			header := &section{name: ".eh_frame_hdr", data: s.EHFrameHdr, addr: s.EHFrameHdrAddr, base: s.EHFrameHdrAddr}
			if fromHeader, ok := readIndex(entries, header); ok {
				return fromHeader
			}
			return scanIndex(entries)
		}),
		debugFrame: sync.OnceValue(func() *index {
			if s.DebugFrame == nil {
				return &index{}
			}
			data, err := s.DebugFrame()
			if err != nil {
				return &index{damage: err}
			}
			return scanIndex(newRecords(debugFrameName, data, 0))
		}),
	}
}

var errNotCovered = errors.New("no call-frame information covers it")

// rowAt returns the rules that apply at a file address.
func (t *Table) rowAt(pc uint64) (*row, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known, ok := t.rows[pc]; ok {
		return known, nil
	}
	f, err := t.ehFrame().find(pc)
	if err != nil {
		var debugErr error
		f, debugErr = t.debugFrame().find(pc)
		if debugErr != nil {
			if errors.Is(err, errNotCovered) {
				return nil, debugErr
			}
			return nil, err
		}
	}
	found, err := f.rowAt(pc)
	if err == nil {
		t.rows[pc] = found
	}
	return found, err
}

// index lists a section's FDEs in the order of their code.
type index struct {
	records *records
	count   int
	entry   func(i int) indexEntry
	damage  error // why the list may be incomplete
}

type indexEntry struct{ start, offset uint64 }

func (x *index) find(pc uint64) (fde, error) {
	if after := sort.Search(x.count, func(i int) bool { return x.entry(i).start > pc }); after > 0 {
		if f, err := x.records.fdeAt(x.entry(after - 1).offset); err != nil || f.covers(pc) {
			return f, err
		}
	}
	return fde{}, cmp.Or(x.damage, errNotCovered)
}

// readIndex uses the linker's table in place, if there is one that can be searched.
func readIndex(entries *records, header *section) (*index, bool) {
	c := header.from(0)
	version := c.Fixed(1)
	sectionPointer, countForm, pointers := encoding(c.Fixed(1)), encoding(c.Fixed(1)), encoding(c.Fixed(1))
	c.pointer(sectionPointer, 0)
	count, stride := c.number(countForm), 2*uint64(pointers.size())
	if c.Failed() || version != 1 || stride == 0 || count == 0 || count > uint64(len(c.Data)-c.Pos)/stride {
		return nil, false
	}
	return &index{records: entries, count: int(count), entry: func(i int) indexEntry {
		pair := header.from(uint64(c.Pos) + uint64(i)*stride)
		return indexEntry{start: pair.pointer(pointers, 0), offset: pair.pointer(pointers, 0) - entries.addr}
	}}, true
}

func scanIndex(entries *records) *index {
	var list []indexEntry
	var damage error
	c := entries.from(0)
	for c.More() {
		offset := uint64(c.Pos)
		if !c.record().isFDE {
			continue
		}
		switch f, err := entries.fdeAt(offset); {
		case err != nil:
			damage = cmp.Or(damage, err)
		case f.start != 0 && f.size != 0: // linkers leave a discarded function at address 0
			list = append(list, indexEntry{f.start, offset})
		}
	}
	damage = cmp.Or(damage, c.Err())
	if damage != nil {
		damage = fault.CodeOf(damage).Errorf("the call-frame information is incomplete: %w", damage)
	}
	slices.SortFunc(list, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
	return &index{records: entries, count: len(list), entry: func(i int) indexEntry { return list[i] }, damage: damage}
}
