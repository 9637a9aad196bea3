// Package debuginfo answers questions about one executable or library from its symbols
// and its DWARF: which variables, types and functions a name stands for, and where they
// are. Addresses are the file's own. It knows nothing of processes.
package debuginfo

import (
	"errors"
	"iter"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Module is the debug information of one file. It reads nothing until it is asked.
type Module struct {
	File object.File
	// Elsewhere, if set, finds a type that this file only declares.
	Elsewhere func(name string) (*ctype.Type, error)

	monitor *monitor.Monitor
	dwarf   *dwarfParts
	noDWARF error

	threadLocals []*Variable
	located      []*description
	functions    map[*die.Unit]*functionTable
	called       map[calledKey][]*namedSymbol
	ties         map[groupAndUnit]tie
	code         *access.Scanner
	accesses     []access.Access
	uses         []access.Use
	guards       map[string][]object.Symbol
	users        map[*die.Unit][]function

	calls map[uint64][]Call
	// These go by unqualified name.
	threadLocalGroups map[string][]*namedSymbol
	qualified         map[string][]cxxname.Path
}

type dwarfParts struct {
	data     *die.Data
	index    *dieindex.Index
	types    *dietype.Loader
	verdicts verdicts
}

// New returns the debug information of file.
func New(file object.File, mon *monitor.Monitor) *Module {
	return &Module{
		File: file, monitor: mon,
		functions: map[*die.Unit]*functionTable{}, called: map[calledKey][]*namedSymbol{}, ties: map[groupAndUnit]tie{}, users: map[*die.Unit][]function{},
		calls: map[uint64][]Call{}, qualified: map[string][]cxxname.Path{},
	}
}

// Close saves what has been indexed so far.
func (m *Module) Close() {
	if m.dwarf != nil {
		m.dwarf.index.Close()
		m.dwarf.verdicts.save()
	}
}

// open fails with fault.MissingFile if the module has no DWARF.
func (m *Module) open() (*dwarfParts, error) {
	if m.dwarf != nil || m.noDWARF != nil {
		return m.dwarf, m.noDWARF
	}
	sections, err := m.File.DWARF()
	if errors.Is(err, fault.MissingFile) {
		m.noDWARF = err
	}
	if err != nil {
		return nil, err
	}
	data, err := die.Open(sections, m.monitor)
	if err != nil {
		return nil, err
	}
	m.dwarf = &dwarfParts{
		data:     data,
		index:    dieindex.New(data, sections.Store(), m.monitor),
		types:    dietype.New(data, m.complete),
		verdicts: verdicts{store: sections.Store()},
	}
	return m.dwarf, nil
}

// unlessAbsent returns an error of open, unless it only says that there is no DWARF.
func (m *Module) unlessAbsent(err error) error {
	if m.noDWARF != nil {
		return nil
	}
	return err
}

// entries yields the entries of one kind that have a name, a unit at a time. A module
// without DWARF has none.
func (m *Module) entries(kind dieindex.Kind, name string) iter.Seq2[[]*die.Entry, error] {
	return func(yield func([]*die.Entry, error) bool) {
		parts, err := m.open()
		if err != nil {
			if m.unlessAbsent(err) != nil {
				yield(nil, err)
			}
			return
		}
		for refs, err := range parts.index.Lookup(kind, name) {
			batch := make([]*die.Entry, len(refs))
			for i := 0; i < len(refs) && err == nil; i++ {
				batch[i], err = parts.data.Entry(refs[i])
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// TypeOf returns the type of a variable, parameter or function result of this module.
func (m *Module) TypeOf(entry *die.Entry) (*ctype.Type, error) {
	return m.dwarf.types.TypeOf(entry)
}
