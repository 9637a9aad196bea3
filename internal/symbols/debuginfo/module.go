// Package debuginfo answers questions about one executable or library from its symbols
// and its DWARF: which variables, types and functions a name stands for, and where they
// are. Addresses are the file's own. It knows nothing of processes.
package debuginfo

import (
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Module is the debug information of one file, with a field for each job. A job has its own type,
// files and caches, and holds the jobs that it uses. Nothing is read until it is asked for.
type Module struct {
	File       object.File
	Symbols    *SymbolTable
	Types      *Types
	Classes    *Classes
	Functions  *Functions
	Lines      *Lines
	Code       *TLSCode
	Variables  *Variables
	Guards     *Guards
	Coroutines *Coroutines
	Search     *Search

	dwarf *dwarfReader
}

// New returns the debug information of file.
func New(file object.File, mon *monitor.Monitor) *Module {
	dwarf := &dwarfReader{file: file, monitor: mon}
	symbols := &SymbolTable{file: file, dwarf: dwarf, byName: map[nameKey][]*namedSymbol{}, qualified: map[string][]cxxname.Path{}}
	types := &Types{dwarf: dwarf}
	functions := newFunctions(file, dwarf, symbols, types)
	search := &Search{file: file, dwarf: dwarf, symbols: symbols, inlineAround: map[string]inlineNamespaces{}}
	code := &TLSCode{file: file}
	matcher := &matcher{file: file, types: types, functions: functions, code: code, origins: map[groupAndUnit]origin{}}
	return &Module{
		File: file, Symbols: symbols, Types: types, Functions: functions, Code: code, dwarf: dwarf,
		Search:     search,
		Classes:    newClasses(file, dwarf, types, functions),
		Lines:      &Lines{file: file, dwarf: dwarf, symbols: symbols, types: types, functions: functions},
		Variables:  &Variables{file: file, dwarf: dwarf, symbols: symbols, types: types, matcher: matcher, search: search},
		Coroutines: &Coroutines{functions: functions, byEntry: map[uint64]*Coroutine{}},
		Guards:     &Guards{file: file, dwarf: dwarf, functions: functions, code: code, users: map[*die.Unit][]tlsFunction{}},
	}
}

// Close saves the indexes and the guards that have been found so far.
func (m *Module) Close() {
	if m.dwarf.index != nil {
		m.dwarf.index.Close()
	}
	m.Guards.cache.save()
}

// EntryAt returns the entry at an offset in .debug_info that one of unit's expressions refers to.
func (m *Module) EntryAt(unit *die.Unit, offset uint64) (*die.Entry, error) {
	if unit.IsSplit() {
		return nil, fault.OptimizedOut.Errorf("optimised out")
	}
	return m.dwarf.data.Entry(die.Ref(offset))
}
