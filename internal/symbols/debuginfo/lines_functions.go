package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Site is an address at which to stop for a function or a line.
type Site struct {
	Address uint64
	// SkippedInlines counts the inlined calls that begin at Address, inside the function that was asked for.
	SkippedInlines int
	// File and Line are set if a line was asked for, since several can share an address.
	File string
	Line int
	// Indirect means that the code here is an ifunc's resolver, and not the function itself.
	Indirect bool
}

// FunctionSites returns where the body starts in each overload, instance and inlined copy of a
// function. If files is not empty, the function must come from them.
func (l *Lines) FunctionSites(query cxxname.Query, files []string) ([]Site, error) {
	matches := func(name Name) bool { return name.Match(query) != cxxname.NoMatch && name.DeclaredIn(files...) }
	var sites []Site
	for batch, err := range l.dwarf.entries(dieindex.Functions, query.Path.Last()) {
		for i := 0; i < len(batch) && err == nil; i++ {
			var name Name
			name, err = l.nameOfFunction(batch[i])
			if err == nil && matches(name) {
				sites, err = l.appendSite(sites, batch[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	// Symbols add aliases, and the code that has no DWARF.
	symbols := l.symbols.named(query.Path.Last(), true)
	symbols = slices.DeleteFunc(symbols, func(s *namedSymbol) bool { return !matches(s.name()) || isFragment(s.Name) })
	if len(query.Path) == 1 && len(files) == 0 {
		for _, symbol := range l.file.Symbols().Named(query.Path.Last()) {
			symbols = append(symbols, &namedSymbol{Symbol: symbol})
		}
	}
	for _, symbol := range symbols {
		if symbol.Kind != object.Function {
			continue
		}
		site, err := l.BodySite(symbol.Value)
		if err != nil {
			return nil, err
		}
		site.Indirect = symbol.Indirect
		sites = append(sites, site)
	}
	return distinct(sites), nil
}

func distinct(sites []Site) []Site {
	slices.SortStableFunc(sites, func(a, b Site) int { return cmp.Compare(a.Address, b.Address) })
	return slices.CompactFunc(sites, func(a, b Site) bool { return a.Address == b.Address && a.Indirect == b.Indirect })
}

// isFragment reports whether a symbol is a piece that gcc split off a function, where no call begins.
func isFragment(symbol string) bool {
	return strings.Contains(symbol, ".cold") || strings.Contains(symbol, ".part.")
}

func (l *Lines) nameOfFunction(entry *die.Entry) (Name, error) {
	found, err := scopeOf(entry)
	if err != nil {
		return Name{}, err
	}
	name := found.name(found.merged)
	if linkage := found.merged.LinkageName(); cxxname.IsMangled(linkage) {
		name.Linked = cxxname.ParseSymbol(linkage).Path
		name.Path = name.Path.WithDetailsOf(name.Linked)
	} else {
		name.Path[len(name.Path)-1].Params, err = l.types.parameters(entry)
	}
	if err == nil && dietype.MentionsLambda(name.Path.String()) {
		var shown string
		shown, err = l.functions.nameOf(entry)
		name.Linked = cxxname.Split(shown)
	}
	return name, cmp.Or(err, found.merged.Err())
}

func (l *Lines) appendSite(sites []Site, function *die.Entry) ([]Site, error) {
	ranges, err := function.Ranges()
	if len(ranges) == 0 {
		return sites, err
	}
	start := ranges[0][0]
	if function.Tag == dwarf.TagSubprogram {
		if symbol, ok := l.file.Symbols().At(start); ok && isFragment(symbol.Name) {
			return sites, nil
		}
		site, err := l.BodySite(start)
		return append(sites, site), err
	}
	if entry, ok := function.Uint(dwarf.AttrEntrypc); ok && covers(ranges, entry) {
		start = entry
	}
	calls, err := l.functions.functionsAt(start)
	site := Site{Address: start}
	if i := slices.IndexFunc(calls, func(e *die.Entry) bool { return e.Ref == function.Ref }); i >= 0 {
		site.SkippedInlines = len(calls) - 1 - i
	}
	return append(sites, site), err
}

// BodySite returns the end of the prologue of the function that starts at entry. From there on, the locations of
// its arguments are valid. Without a line table, it returns entry itself.
func (l *Lines) BodySite(entry uint64) (Site, error) {
	calls, err := l.functions.functionsAt(entry)
	if len(calls) == 0 {
		return Site{Address: entry}, err
	}
	ranges, err := calls[0].Ranges()
	if err != nil {
		return Site{}, err
	}
	table, err := calls[0].Unit.Lines()
	if err != nil {
		return Site{}, err
	}
	body := entry
	// An assembly file has a row per instruction, so its second row does not mark a prologue's end.
	const assembly die.Language = 0x8001
	if len(ranges) > 0 && ranges[0][0] == entry && calls[0].Unit.Language != assembly {
		body = prologueEnd(rowsIn(table, entry, ranges[0][1]), entry)
	}
	calls, err = l.functions.functionsAt(body)
	return Site{Address: body, SkippedInlines: max(len(calls)-1, 0)}, err
}

// prologueEnd uses clang's prologue_end flag. gcc sets none, but starts a second statement after the prologue,
// which in optimized code is at the entry itself.
func prologueEnd(rows []die.Row, entry uint64) uint64 {
	if i := slices.IndexFunc(rows, func(row die.Row) bool { return row.PrologueEnd }); i >= 0 {
		return rows[i].Address
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row die.Row) bool { return !row.IsStmt || row.EndSequence })
	if len(rows) < 2 {
		return entry
	}
	return rows[1].Address
}

func rowsIn(table *die.LineTable, start, end uint64) []die.Row {
	position := func(addr uint64) int {
		i, _ := slices.BinarySearchFunc(table.Rows, addr, func(row die.Row, at uint64) int { return cmp.Compare(row.Address, at) })
		return i
	}
	return table.Rows[position(start):position(end)]
}

func startsStatement(row die.Row) bool { return row.IsStmt && !row.EndSequence && row.Line > 0 }
