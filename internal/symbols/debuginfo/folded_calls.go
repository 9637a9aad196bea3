package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// CallsIn is CallsAt for folded code that is known to run as one of its candidates.
func (fs *Functions) CallsIn(chosen Candidate, all []Candidate, pc uint64) ([]Call, error) {
	call := Call{Name: chosen.Name, Function: cxxname.ParseSymbol(chosen.symbol.Name).Path}
	if chosen.entry == nil {
		return []Call{call}, nil
	}
	scopes, err := scopesWithin(chosen.entry, pc)
	if err != nil {
		return nil, err
	}
	if chosen.placed {
		row, err := rowOf(scopes, chosen.entry.Unit, nil, pc)
		if err != nil {
			return nil, err
		}
		return fs.callsOf(scopes, row, pc)
	}
	// The entry's blocks and inlined calls have no addresses either, so it serves only if it has none here.
	shared, err := fs.functionsAt(pc)
	if err != nil {
		return nil, err
	}
	if len(shared) == 1 {
		row, err := rowOf(scopes, chosen.entry.Unit, all, pc)
		if err != nil {
			return nil, err
		}
		call.File, call.Line = row.File, row.Line
	}
	call.Scopes = scopes[:1]
	for child, err := range chosen.entry.Children() {
		if err != nil {
			return nil, err
		}
		if child.Tag == dwarf.TagLexDwarfBlock {
			call.Scopes = nil
		}
	}
	call.Function, err = functionName(chosen.entry)
	return []Call{call}, err
}

// rowOf picks, among the rows that folded functions have for an address, that of the innermost function in scopes.
// It is the first after the function's declaration, unless one of the others is declared in between.
func rowOf(scopes []*die.Entry, unit *die.Unit, others []Candidate, pc uint64) (best die.Row, err error) {
	rows, err := unit.LinesAt(pc)
	if len(rows) == 1 && others == nil {
		return rows[0], nil
	}
	functions := slices.DeleteFunc(slices.Clone(scopes), func(e *die.Entry) bool { return !isFunction(e) })
	innermost := functions[len(functions)-1]
	if closure, _ := classOf(innermost); closure != nil && !closure.Has(dwarf.AttrName) {
		innermost = closure // gcc gives a lambda's body no line
	}
	for _, row := range rows {
		first, inside := startsBefore(innermost, row)
		taken := slices.ContainsFunc(others, func(other Candidate) bool {
			if other.entry == nil {
				return false
			}
			line, inside := startsBefore(other.entry, row)
			return inside && line > first
		})
		if inside && !taken && (best.Line == 0 || row.Line < best.Line) {
			best = row
		}
	}
	return best, err
}

// Callee returns the candidate that a call site calls. The site may be in another module.
func Callee(site CallSite, candidates []Candidate) (Candidate, bool, error) {
	called, err := site.among(candidates)
	if len(called) != 1 {
		return Candidate{}, false, err
	}
	if called[0].placed && site.Unit == called[0].entry.Unit && slices.ContainsFunc(candidates, func(c Candidate) bool { return c.wrapper }) {
		return Candidate{}, false, nil
	}
	// If the candidates make tail calls to one another, any of them can be running by now.
	for _, c := range candidates {
		if !c.placed || len(candidates) > maxDescribed && c.entry != called[0].entry {
			continue
		}
		_, loops, err := findCallSite(c.entry, 0, func(inner CallSite) bool {
			if !inner.isTail() {
				return false
			}
			next, err := inner.among(candidates)
			return len(next) > 0 || err != nil
		})
		if loops || err != nil {
			return Candidate{}, false, err
		}
	}
	return called[0], true, nil
}

// among returns the candidates that a call site may name.
func (s CallSite) among(candidates []Candidate) ([]Candidate, error) {
	origin, err := s.Follow(s.either(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin))
	if origin == nil {
		return nil, err
	}
	merged, err := origin.Merged()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool {
		if c.entry != nil && c.entry.Unit == origin.Unit {
			return !oneFunction(origin, c.entry)
		}
		return sourceName(linkedAs(merged)) != sourceName(c.symbol.Name) || !merged.Flag(dwarf.AttrExternal) && !defines(origin, c.symbol)
	}), merged.Err()
}

// ClassOf returns the class of a candidate that is a virtual function, and otherwise nil.
func (fs *Functions) ClassOf(c Candidate) (*ctype.Type, error) {
	if c.entry == nil {
		return nil, nil
	}
	merged, err := c.entry.Merged()
	if err != nil || !merged.Flag(dwarf.AttrVirtuality) {
		return nil, err
	}
	class, err := classOf(c.entry)
	if class == nil {
		return nil, err
	}
	return fs.types.loader().Type(class)
}

// MayHaveType reports whether a pointer to a function type can lead to a candidate without a cast.
func (fs *Functions) MayHaveType(c Candidate, function *ctype.Type) bool {
	if c.entry == nil {
		return true
	}
	merged, err := c.entry.Merged()
	if err != nil {
		return true
	}
	result, errResult := fs.types.Of(merged)
	parameters, errParameters := fs.types.parameters(c.entry)
	if errResult != nil || errParameters != nil {
		return true
	}
	spell := func(t *ctype.Type) string { return t.Underlying().WithoutAliases().String() }
	wanted := ""
	for _, parameter := range function.Params {
		wanted += spell(parameter) + ","
	}
	return cxxname.Canonical(spell(result)) == cxxname.Canonical(spell(function.Elem)) &&
		(function.Variadic || parameters == cxxname.Canonical("("+wanted+")"))
}
