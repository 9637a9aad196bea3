package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Functions finds the functions, inlined calls and blocks at an address.
type Functions struct {
	file    object.File
	dwarf   *dwarfReader
	symbols *SymbolTable
	types   *Types

	byUnit map[*die.Unit]*functionTable
	calls  map[uint64][]Call

	folded         map[uint64][]Candidate // by the start of the code
	unplacedByUnit map[*die.Unit]map[string][]*die.Entry
	unitRanges     []unitRanges
	jumps          map[*die.Unit]map[uint64][]uint64
}

func newFunctions(file object.File, reader *dwarfReader, symbols *SymbolTable, types *Types) *Functions {
	return &Functions{
		file: file, dwarf: reader, symbols: symbols, types: types,
		byUnit: map[*die.Unit]*functionTable{}, calls: map[uint64][]Call{},
		folded: map[uint64][]Candidate{}, unplacedByUnit: map[*die.Unit]map[string][]*die.Entry{},
		jumps: map[*die.Unit]map[uint64][]uint64{},
	}
}

// A functionTable lists the functions of one unit by address.
type functionTable struct {
	ranges []functionRange
	// deep means that the table has the functions defined inside classes and functions too.
	deep bool
}

type functionRange struct {
	start, end uint64
	function   *die.Entry
}

func compareStart(r functionRange, address uint64) int { return cmp.Compare(r.start, address) }

// ScopesAt returns the function whose code covers pc, followed by the inlined calls and
// lexical blocks that do, outermost first. It returns none for code without DWARF.
func (fs *Functions) ScopesAt(pc uint64) ([]*die.Entry, error) {
	function, err := fs.functionAt(pc)
	if err != nil {
		return nil, err
	}
	return scopesWithin(function, pc)
}

func scopesWithin(function *die.Entry, pc uint64) (scopes []*die.Entry, err error) {
	for err == nil && function != nil && len(scopes) < maxScopeDepth {
		scopes = append(scopes, function)
		function, err = innerScopeAt(function, pc)
	}
	return scopes, err
}

func innerScopeAt(outer *die.Entry, pc uint64) (*die.Entry, error) {
	for child, err := range outer.Children() {
		if err != nil {
			return nil, err
		}
		if child.Tag != dwarf.TagLexDwarfBlock && child.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		if ranges, err := child.Ranges(); err != nil || covers(ranges, pc) {
			return child, err
		}
	}
	return nil, nil
}

func (fs *Functions) functionAt(pc uint64) (*die.Entry, error) {
	unit, err := fs.dwarf.unitAt(pc)
	if unit == nil {
		return nil, err
	}
	// Most of a C++ unit is classes, and few functions are defined inside them.
	for _, deep := range []bool{false, true} {
		if table := fs.byUnit[unit]; table == nil || deep && !table.deep {
			fs.byUnit[unit], err = listFunctions(unit, deep)
			if err != nil {
				return nil, err
			}
		}
		ranges := fs.byUnit[unit].ranges
		after, _ := slices.BinarySearchFunc(ranges, pc+1, compareStart)
		if after > 0 && pc < ranges[after-1].end {
			return ranges[after-1].function, nil
		}
	}
	return nil, nil
}

func listFunctions(unit *die.Unit, deep bool) (*functionTable, error) {
	choose := func(shape *die.Abbrev) (action die.Action) {
		if shape.Tag == dwarf.TagSubprogram && (shape.Has(dwarf.AttrLowpc) || shape.Has(dwarf.AttrRanges)) {
			action = die.Visit
		}
		if deep || shape.Tag == dwarf.TagNamespace || shape.Tag == unit.Root.Tag || shape.Tag == dwarf.TagCompileUnit {
			action |= die.Descend
		}
		return action
	}
	table := &functionTable{deep: deep}
	err := unit.Scan(choose, func(visited *die.Entry, _ []die.Ancestor) error {
		ranges, err := visited.Ranges()
		if len(ranges) == 0 {
			return err
		}
		function := *visited
		for _, r := range ranges {
			table.ranges = append(table.ranges, functionRange{r[0], r[1], &function})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(table.ranges, func(a, b functionRange) int { return cmp.Compare(a.start, b.start) })
	return table, nil
}

func covers(ranges [][2]uint64, address uint64) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}

// functionsAt returns the function whose code covers pc and the inlined calls that do, outermost first.
func (fs *Functions) functionsAt(pc uint64) ([]*die.Entry, error) {
	scopes, err := fs.ScopesAt(pc)
	return slices.DeleteFunc(scopes, func(e *die.Entry) bool { return !isFunction(e) }), err
}
