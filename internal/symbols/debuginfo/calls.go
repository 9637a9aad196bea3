package debuginfo

import (
	"debug/dwarf"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Call is one function that is running at an address. Inlining makes several.
type Call struct {
	// Function is empty if nothing names the code.
	Function cxxname.Path
	// File and Line say how far it has come. Either may be unknown.
	File string
	Line int
	// Scopes holds the function's entry and the blocks around the address, outermost first.
	// It is empty for code without DWARF.
	Scopes []*die.Entry
}

// LineAt returns the row of the line table that covers pc, or false if there is none.
func (m *Module) LineAt(pc uint64) (die.Row, bool, error) {
	unit, err := m.UnitAt(pc)
	if unit == nil {
		return die.Row{}, false, err
	}
	return unit.LineAt(pc)
}

// CallsAt returns the functions that are running at pc, the innermost first. The last is
// the one that was not inlined. There is always one, even with an error: what the symbols tell.
func (m *Module) CallsAt(pc uint64) ([]Call, error) {
	if calls, ok := m.calls[pc]; ok {
		return calls, nil
	}
	calls, err := m.findCalls(pc)
	if err != nil {
		return []Call{{Function: m.SymbolNameAt(pc)}}, err
	}
	m.calls[pc] = calls
	return calls, nil
}

func (m *Module) findCalls(pc uint64) ([]Call, error) {
	scopes, err := m.ScopesAt(pc)
	if err != nil {
		return nil, err
	}
	row, _, err := m.LineAt(pc)
	if err != nil {
		return nil, err
	}
	var calls []Call
	file, line := row.File, row.Line
	for i, entry := range slices.Backward(scopes) {
		if !isFunction(entry) {
			continue
		}
		name, err := functionName(entry)
		if err != nil {
			return nil, err
		}
		calls = append(calls, Call{Function: name, File: file, Line: line, Scopes: scopes[i:]})
		callLine, _ := entry.Uint(dwarf.AttrCallLine)
		file, line, scopes = entry.File(dwarf.AttrCallFile), int(callLine), scopes[:i]
		if err := entry.Err(); err != nil {
			return nil, err
		}
	}
	if len(calls) == 0 {
		calls = []Call{{File: file, Line: line}}
	}
	if outermost := &calls[len(calls)-1]; outermost.Function.Last() == "" {
		outermost.Function = m.SymbolNameAt(pc)
	}
	return calls, nil
}

func functionName(entry *die.Entry) (cxxname.Path, error) {
	merged, err := entry.Merged()
	if err != nil {
		return nil, err
	}
	declared, err := scopeOf(entry)
	if err != nil {
		return nil, err
	}
	name, own := declared.path, cxxname.NewPart(merged.String(dwarf.AttrName))
	if own.Name != "" && name.Last() != own.Name {
		name = append(name, own) // a closure, which paths leave out
	}
	// With -g1, the linkage name is all that tells of namespaces and classes.
	if linkage := merged.LinkageName(); len(name) == 1 && cxxname.IsMangled(linkage) {
		if linked := cxxname.ParseSymbol(linkage).Path; len(linked) > 1 {
			name = linked
		}
	}
	return name, merged.Err()
}

// SymbolNameAt returns the name of the function whose symbol covers pc, or nil. It reads no DWARF.
func (m *Module) SymbolNameAt(pc uint64) cxxname.Path {
	symbol, ok := m.File.Symbols().At(pc)
	if !ok || symbol.Kind != object.Function {
		return nil
	}
	if cxxname.IsMangled(symbol.Name) {
		if name := cxxname.ParseSymbol(symbol.Name).Path; len(name) > 0 {
			return name
		}
	}
	return cxxname.Path{{Name: cxxname.Demangle(symbol.Name), Function: true}}
}

// InPrologue reports whether a function has yet to set up its frame at pc.
func InPrologue(function *die.Entry, pc uint64) (bool, error) {
	ranges, err := function.Ranges()
	if len(ranges) == 0 || !covers(ranges[:1], pc) {
		return false, err
	}
	lines, err := function.Unit.Lines()
	if err != nil {
		return false, err
	}
	from := func(address uint64) int {
		return sort.Search(len(lines.Rows), func(i int) bool {
			row := lines.Rows[i]
			return row.Address > address || row.Address == address && !row.EndSequence
		})
	}
	rows := lines.Rows[from(ranges[0][0]):from(ranges[0][1])]
	if len(rows) == 0 {
		return false, nil
	}
	// clang mostly marks the end. Otherwise the second statement starts there.
	end := slices.IndexFunc(rows, func(row die.Row) bool { return row.PrologueEnd })
	if end < 0 {
		rows = rows[1:]
		end = slices.IndexFunc(rows, func(row die.Row) bool { return row.IsStmt && row.Line != 0 && !row.EndSequence })
	}
	return end >= 0 && pc < rows[end].Address, nil
}
