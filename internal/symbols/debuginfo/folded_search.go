package debuginfo

import (
	"debug/dwarf"
	"iter"
	"path"
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// maxSearchedDWARF is the most DWARF in which other units are searched for the entries of folded functions.
// Nothing leads to them, so all units must be read.
const maxSearchedDWARF = 64 << 20

// sourceOf returns the name of the file that a local symbol comes from, or "" if it is not known.
func sourceOf(symbol object.Symbol) string {
	if extension := path.Ext(symbol.File); extension == "" || extension == ".o" {
		return ""
	}
	return path.Base(symbol.File)
}

// mayComeFrom reports whether a unit can be the one that defines a symbol.
func mayComeFrom(symbol object.Symbol, unit *die.Unit) bool {
	return sourceOf(symbol) == "" || unit.Name == "" || path.Base(unit.Name) == sourceOf(symbol)
}

// otherUnits yields all units but one, unless there are too many to search.
func (fs *Functions) otherUnits(home *die.Unit) iter.Seq2[*die.Unit, error] {
	return func(yield func(*die.Unit, error) bool) {
		if fs.dwarf.data.Size() > maxSearchedDWARF {
			return
		}
		for unit, err := range fs.dwarf.data.Units() {
			if interrupted := fs.dwarf.monitor.Context().Err(); interrupted != nil {
				yield(nil, interrupted)
				return
			}
			// A unit that cannot be read only leaves a candidate without its entry.
			if err == nil && unit != home && unit.Root.Tag != dwarf.TagTypeUnit && !yield(unit, nil) {
				return
			}
		}
	}
}

// appendUnitsAt appends the other units whose ranges cover the code at an address.
func (fs *Functions) appendUnitsAt(units []*die.Unit, address uint64) ([]*die.Unit, error) {
	const maxUnits = 16 // more are copies of an inline function
	if fs.unitRanges == nil {
		all := []unitRanges{}
		for unit, err := range fs.otherUnits(nil) {
			if err != nil {
				return nil, err
			}
			ranges, err := unit.Ranges()
			if err != nil {
				return nil, err
			}
			all = append(all, unitRanges{unit, ranges})
		}
		fs.unitRanges = all
	}
	for _, u := range fs.unitRanges {
		if u.unit != units[0] && len(units) < maxUnits && covers(u.ranges, address) {
			units = append(units, u.unit)
		}
	}
	return units, nil
}

type unitRanges struct {
	unit   *die.Unit
	ranges [][2]uint64
}

// definitionsFor yields, unit by unit, the definitions without an address that can be a symbol's.
func (fs *Functions) definitionsFor(symbol object.Symbol, home *die.Unit) iter.Seq2[[]*die.Entry, error] {
	name := cxxname.ParseSymbol(sourceSymbol(symbol.Name)).Identifier
	within := func(unit *die.Unit) ([]*die.Entry, error) {
		byName, err := fs.unplacedIn(unit)
		return slices.DeleteFunc(slices.Clone(byName[name]), func(e *die.Entry) bool { return !defines(e, symbol) }), err
	}
	return func(yield func([]*die.Entry, error) bool) {
		// After link-time optimization, the definitions are in other units than the code.
		if !yield(within(home)) || fs.folding() == object.NeverFolds && home.Name != "<artificial>" {
			return
		}
		for unit, err := range fs.otherUnits(home) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(within(unit)) {
				return
			}
		}
	}
}

// unplacedIn returns a unit's definitions of functions that have no address, by name.
func (fs *Functions) unplacedIn(unit *die.Unit) (map[string][]*die.Entry, error) {
	if byName, known := fs.unplacedByUnit[unit]; known {
		return byName, nil
	}
	choose := func(shape *die.Abbrev) die.Action {
		if shape.Tag == dwarf.TagSubprogram && !shape.Has(dwarf.AttrDeclaration) {
			return die.Visit | die.Descend
		}
		return die.Descend
	}
	byName := map[string][]*die.Entry{}
	err := unit.Scan(choose, func(visited *die.Entry, _ []die.Ancestor) error {
		if ranges, err := visited.Ranges(); len(ranges) > 0 || err != nil {
			return err
		}
		text, err := visited.Name()
		function, name := *visited, cxxname.NewPart(string(text)).Name
		// Of an inline function's entries, the concrete one tells more.
		i := slices.IndexFunc(byName[name], func(e *die.Entry) bool { return DeclarationRef(e) == DeclarationRef(&function) })
		if i < 0 {
			byName[name] = append(byName[name], &function)
		} else if function.Has(dwarf.AttrLowpc) {
			byName[name][i] = &function
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	fs.unplacedByUnit[unit] = byName
	return byName, nil
}
