package debuginfo

import (
	"errors"
	"iter"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
)

// A dwarfReader opens a file's DWARF on first use, and finds entries by name or address.
type dwarfReader struct {
	file    object.File
	monitor *monitor.Monitor

	absent bool // the file has no DWARF
	data   *die.Data
	index  *dieindex.Index
	store  object.Store

	typesExpected bool
}

// open reports whether the DWARF can be read. It is no error if the file has none.
func (r *dwarfReader) open() (bool, error) {
	if r.data != nil || r.absent {
		return !r.absent, nil
	}
	sections, err := r.file.DWARF()
	if errors.Is(err, fault.MissingFile) {
		r.absent = true
		return false, nil
	} else if err != nil {
		return false, err
	}
	data, err := die.Open(sections, r.monitor)
	if err != nil {
		return false, err
	}
	r.data, r.store, r.index = data, sections.Store(), dieindex.New(data, sections.Store(), r.monitor)
	if r.typesExpected {
		r.index.ExpectTypes()
	}
	return true, nil
}

// expectTypes opens nothing.
func (r *dwarfReader) expectTypes() {
	r.typesExpected = true
	if r.index != nil {
		r.index.ExpectTypes()
	}
}

// entries yields the entries of one kind that have a name, a unit at a time. A module
// without DWARF has none.
func (r *dwarfReader) entries(kind dieindex.Kind, name string) iter.Seq2[[]*die.Entry, error] {
	return func(yield func([]*die.Entry, error) bool) {
		if ok, err := r.open(); !ok {
			if err != nil {
				yield(nil, err)
			}
			return
		}
		for refs, err := range r.index.Lookup(kind, name) {
			batch := make([]*die.Entry, len(refs))
			for i := 0; i < len(refs) && err == nil; i++ {
				batch[i], err = r.data.Entry(refs[i])
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// each yields entries one at a time. It skips missing split units with a warning.
func (r *dwarfReader) each(kind dieindex.Kind, name string) iter.Seq2[*die.Entry, error] {
	return func(yield func(*die.Entry, error) bool) {
		for entries, err := range r.entries(kind, name) {
			if errors.Is(err, fault.MissingFile) {
				r.monitor.Warnf("%v", err)
				continue
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// unitAt returns the unit whose code covers pc, or nil.
func (r *dwarfReader) unitAt(pc uint64) (*die.Unit, error) {
	if ok, err := r.open(); !ok {
		return nil, err
	}
	return r.data.UnitAt(pc)
}
