package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Candidate is one of several functions that the compiler or the linker folded into one piece of code.
// They leave different traces:
//
//	gcc's -fipa-icf  a symbol for each; only one entry has an address, and only that function has lines
//	lld              a symbol and lines for each; only one entry has an address
//	gold             an entry with the address, and lines, for each; no symbol for a static one
type Candidate struct {
	Name string
	// symbol may have no name, and entry may be nil.
	symbol object.Symbol
	entry  *die.Entry
	// placed means that the entry has the code's address.
	placed bool
	// wrapper means that the function's own code only jumps here.
	wrapper bool
}

// maxDescribed is the most functions at one address whose entries are looked for. An empty function can have thousands.
const maxDescribed = 64

// AnyOf joins names with "or", and cuts a long list short.
func AnyOf(names []string) string {
	const maxShown = 16
	if len(names) > maxShown {
		names = append(names[:maxShown:maxShown], fmt.Sprintf("%d more", len(names)-maxShown))
	}
	return strings.Join(names, " or ")
}

// SymbolName returns the candidate's symbol, or its name if the linker dropped that.
func (c Candidate) SymbolName() string { return cmp.Or(c.symbol.Name, c.Name) }

// Placed reports whether the candidate's entry has the addresses of its blocks and calls.
func (c Candidate) Placed() bool { return c.placed }

// CandidateNames returns the names of candidates, each once.
func CandidateNames(candidates []Candidate) []string {
	names := make([]string, len(candidates))
	for i, c := range candidates {
		names[i] = c.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FoldedAt returns the functions that share the code at pc, or none if it belongs to one function.
func (fs *Functions) FoldedAt(pc uint64) ([]Candidate, error) {
	symbol, ok := fs.file.Symbols().At(pc)
	if !ok || symbol.Kind != object.Function {
		return nil, nil
	}
	start := symbol.Value
	if candidates, known := fs.folded[start]; known {
		return candidates, nil
	}
	candidates, err := fs.findFolded(start, distinctFunctions(fs.file.Symbols().AllAt(pc)))
	if err != nil {
		return nil, err
	}
	if len(candidates) < 2 {
		candidates = nil
	}
	fs.folded[start] = candidates
	return candidates, nil
}

// NamesAt names the function at pc from symbols alone, or each C++ or Rust function that was folded there.
func (fs *Functions) NamesAt(pc uint64) []string {
	names := []string{fs.symbols.FunctionAt(pc).String()}
	for _, s := range distinctFunctions(fs.file.Symbols().AllAt(pc)) {
		if name := cxxname.ParseSymbol(s.Name).Path.String(); cxxname.IsMangled(s.Name) && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ltoCopy tells apart the static functions of one name that link-time optimization has put together.
var ltoCopy = regexp.MustCompile(`\.(lto_priv|llvm)\.\d+`)

// distinctFunctions drops the symbols that are just other names: the variants of a constructor, and a library's internal aliases.
func distinctFunctions(symbols []object.Symbol) (distinct []object.Symbol) {
	byName := map[string][]object.Symbol{}
	for i, s := range symbols {
		name := sourceName(s.Name) + ltoCopy.FindString(s.Name)
		same := func(other object.Symbol) bool { return other.Group == s.Group || !other.Local || !s.Local }
		reserved := strings.HasPrefix(s.Name, "_") && !cxxname.IsMangled(s.Name)
		if i == 0 || !reserved && !slices.ContainsFunc(byName[name], same) {
			distinct, byName[name] = append(distinct, s), append(byName[name], s)
		}
	}
	return distinct
}

// sourceName demangles a function's symbol, without the suffix of a clone.
func sourceName(symbol string) string { return cxxname.Demangle(sourceSymbol(symbol)) }

func sourceSymbol(symbol string) string {
	name, _, _ := strings.Cut(symbol, ".")
	if strings.Contains(symbol, "..") { // Rust's legacy spelling of "::"
		return symbol
	}
	return name
}

func (fs *Functions) folding() object.Folding {
	if linked, ok := fs.file.(object.Linked); ok {
		return linked.Folding()
	}
	return object.NeverFolds
}

func (fs *Functions) findFolded(start uint64, symbols []object.Symbol) ([]Candidate, error) {
	if len(symbols) < 2 && fs.folding() != object.FoldsAndDropsLocals {
		return nil, nil
	}
	var candidates []Candidate
	if len(symbols) > maxDescribed {
		for _, s := range symbols {
			candidates = append(candidates, candidateOf(s))
		}
		return candidates, nil
	}
	var home *die.Unit
	if fs.file.DebugPath() != "" {
		var err error
		home, candidates, err = fs.placedAt(start)
		if err != nil {
			return nil, err
		}
	}
	described := len(candidates) > 0
	var rest []object.Symbol
	for _, s := range symbols {
		if i := slices.IndexFunc(candidates, func(c Candidate) bool { return c.symbol.Name == "" && defines(c.entry, s) }); i >= 0 {
			candidates[i].symbol = s
		} else {
			rest = append(rest, s)
		}
	}
	for _, s := range rest {
		// One symbol of each placed entry may be spelled beyond recognition.
		unnamed := slices.IndexFunc(candidates, func(c Candidate) bool { return c.symbol.Name == "" })
		c, err := fs.unplaced(s, home, candidates)
		switch {
		case err != nil:
			return nil, err
		case c.entry == nil && unnamed >= 0:
			candidates[unnamed].symbol = s
		case c.entry == nil && described && fs.isDestructorAlias(s, home):
		case c.entry != nil, cxxname.IsMangled(s.Name), !described && fs.folding() != object.NeverFolds:
			candidates = append(candidates, c)
		}
	}
	return candidates, nil
}

// isDestructorAlias reports whether a symbol that has no entry is a destructor that only calls its base's.
// clang gives such a one no code, and the base's does run.
func (fs *Functions) isDestructorAlias(symbol object.Symbol, home *die.Unit) bool {
	searched := fs.folding() == object.NeverFolds || fs.dwarf.data.Size() <= maxSearchedDWARF
	return searched && strings.Contains(home.Producer, "clang") && strings.HasPrefix(cxxname.ParseSymbol(symbol.Name).Identifier, "~")
}

// placedAt returns the unit that covers an address, and the distinct functions that DWARF puts there.
func (fs *Functions) placedAt(start uint64) (home *die.Unit, candidates []Candidate, err error) {
	first, err := fs.functionAt(start)
	if first == nil {
		return nil, nil, err
	}
	units := []*die.Unit{first.Unit}
	if fs.folding() == object.FoldsAndDropsLocals {
		units, err = fs.appendUnitsAt(units, start)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, unit := range units {
		if table := fs.byUnit[unit]; table == nil || !table.deep {
			fs.byUnit[unit], err = listFunctions(unit, true)
			if err != nil {
				return nil, nil, err
			}
		}
		for _, r := range fs.byUnit[unit].ranges {
			if r.start != start || len(candidates) == maxDescribed || slices.ContainsFunc(candidates, func(c Candidate) bool { return oneFunction(c.entry, r.function) }) {
				continue
			}
			name, err := fs.nameOf(r.function)
			if err != nil {
				return nil, nil, err
			}
			candidates = append(candidates, Candidate{Name: name, entry: r.function, placed: true})
		}
	}
	return first.Unit, candidates, nil
}

func candidateOf(symbol object.Symbol) Candidate {
	return Candidate{Name: cmp.Or(cxxname.ParseSymbol(symbol.Name).Path.String(), cxxname.Demangle(symbol.Name)), symbol: symbol}
}

// unplaced returns the candidate of a symbol, with the definition that lost its address if that can be found.
// A mere alias has none.
func (fs *Functions) unplaced(symbol object.Symbol, home *die.Unit, taken []Candidate) (Candidate, error) {
	c := candidateOf(symbol)
	if home == nil {
		return c, nil
	}
	for entries, err := range fs.definitionsFor(symbol, home) {
		if err != nil {
			return c, err
		}
		entries = slices.DeleteFunc(entries, func(e *die.Entry) bool {
			return slices.ContainsFunc(taken, func(other Candidate) bool { return other.entry != nil && oneFunction(e, other.entry) })
		})
		if len(entries) == 1 {
			c.entry = entries[0]
			c.Name, err = fs.nameOf(c.entry)
		}
		if len(entries) > 0 {
			return c, err
		}
	}
	return c, nil
}

// defines reports whether an entry can be that of a symbol's function. gcc gives private functions no linkage name.
func defines(function *die.Entry, symbol object.Symbol) bool {
	merged, err := function.Merged()
	if err != nil {
		return false
	}
	if declaration, err := function.Declaration(); err != nil || !merged.Flag(dwarf.AttrExternal) && !mayComeFrom(symbol, declaration.Unit) {
		return false
	}
	if linkage := merged.LinkageName(); linkage != "" {
		return sourceName(linkage) == sourceName(symbol.Name)
	}
	if name := sourceSymbol(symbol.Name); !cxxname.IsMangled(name) {
		return name == merged.String(dwarf.AttrName)
	}
	where, err := scopeOf(function)
	return err == nil && outline(where.path) == outline(cxxname.ParseSymbol(symbol.Name).Path)
}

// oneFunction reports whether two entries, perhaps of different units, stand for one function.
func oneFunction(a, b *die.Entry) bool {
	if DeclarationRef(a) == DeclarationRef(b) {
		return true
	}
	first, errFirst := a.Merged()
	second, errSecond := b.Merged()
	if errFirst != nil || errSecond != nil || !first.Flag(dwarf.AttrExternal) || !second.Flag(dwarf.AttrExternal) {
		return false
	}
	return sourceName(linkedAs(first)) == sourceName(linkedAs(second)) && (first.LinkageName() != "" || a.Unit != b.Unit)
}

// linkedAs returns the symbol of a merged entry, as far as that tells.
func linkedAs(function *die.Entry) string {
	return cmp.Or(function.LinkageName(), function.String(dwarf.AttrName))
}
