package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Call is a function that is active at an address. With inlining there are several.
type Call struct {
	// Function is empty if nothing names the code.
	Function cxxname.Path
	// Name spells the function for people.
	Name string
	// File and Line are the current position in the function. Either may be unknown.
	File string
	Line int
	// Scopes holds the function's entry and the blocks around the address, outermost first.
	// It is empty for code without DWARF.
	Scopes []*die.Entry
}

// CallsAt returns the functions that are active at pc, innermost first. The last is the one that was not inlined.
// There is always at least one: after an error, it is made from the symbol table.
func (fs *Functions) CallsAt(pc uint64) ([]Call, error) {
	if calls, ok := fs.calls[pc]; ok {
		return calls, nil
	}
	calls, err := fs.findCalls(pc)
	if err != nil {
		function := fs.symbols.FunctionAt(pc)
		return []Call{{Function: function, Name: function.String()}}, err
	}
	fs.calls[pc] = calls
	return calls, nil
}

func (fs *Functions) findCalls(pc uint64) ([]Call, error) {
	scopes, err := fs.ScopesAt(pc)
	if err != nil {
		return nil, err
	}
	var row die.Row
	unit, err := fs.dwarf.unitAt(pc)
	if unit != nil {
		row, _, err = unit.LineAt(pc)
	}
	if err != nil {
		return nil, err
	}
	return fs.callsOf(scopes, row, pc)
}

// callsOf returns the calls among the scopes at pc, given the row of the innermost.
func (fs *Functions) callsOf(scopes []*die.Entry, row die.Row, pc uint64) ([]Call, error) {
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
		spelled, err := fs.spell(entry, name)
		if err != nil {
			return nil, err
		}
		calls = append(calls, Call{Function: name, Name: spelled, File: file, Line: line, Scopes: scopes[i:]})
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
		outermost.Function = fs.symbols.FunctionAt(pc)
		outermost.Name = outermost.Function.String()
	}
	return calls, nil
}

// spell returns the text of a function's name, with lambdas named as they are in types.
func (fs *Functions) spell(entry *die.Entry, name cxxname.Path) (string, error) {
	if text := name.String(); !dietype.MentionsLambda(text) {
		return text, nil
	}
	return fs.types.loader().FunctionName(entry)
}

func (fs *Functions) nameOf(entry *die.Entry) (string, error) {
	name, err := functionName(entry)
	if err != nil {
		return "", err
	}
	return fs.spell(entry, name)
}

func functionName(entry *die.Entry) (cxxname.Path, error) {
	declared, err := scopeOf(entry)
	if err != nil {
		return nil, err
	}
	name, own := declared.path, cxxname.NewPart(declared.merged.String(dwarf.AttrName))
	if own.Name != "" && name.Last() != own.Name {
		name = append(name, own) // a closure, which paths leave out
	}
	// With -g1, only the linkage name has the namespaces and classes.
	if linkage := declared.merged.LinkageName(); len(name) == 1 && cxxname.IsMangled(linkage) {
		if linked := cxxname.ParseSymbol(linkage).Path; len(linked) > 1 {
			name = linked
		}
	}
	return name, declared.merged.Err()
}

// InPrologue reports whether pc is in a function's prologue, where its frame is not set up yet.
func InPrologue(function *die.Entry, pc uint64) (bool, error) {
	ranges, err := function.Ranges()
	if len(ranges) == 0 || !covers(ranges[:1], pc) {
		return false, err
	}
	lines, err := function.Unit.Lines()
	if err != nil {
		return false, err
	}
	rows := slices.DeleteFunc(slices.Clone(rowsIn(lines, ranges[0][0], ranges[0][1])), func(row die.Row) bool { return row.EndSequence })
	// clang mostly marks the end. Otherwise the second statement starts there.
	end := slices.IndexFunc(rows, func(row die.Row) bool { return row.PrologueEnd })
	if end < 0 && len(rows) > 0 {
		rows = rows[1:]
		end = slices.IndexFunc(rows, startsStatement)
	}
	return end >= 0 && pc < rows[end].Address, nil
}
