package program

import (
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// FunctionName names the target of a pointer to a function type. If several functions were folded there, it
// names all that have the type. The type may be nil.
func (p *Program) FunctionName(addr uint64, t *ctype.Type) string {
	m, symbol, ok := p.SymbolAt(addr)
	if !ok {
		return ""
	}
	names := []string{symbol.Name}
	info, _ := m.Info()                                    // it has given the symbol
	candidates, _ := info.Functions.FoldedAt(symbol.Value) // without DWARF, the symbol has to do
	if t != nil {
		typed := slices.DeleteFunc(slices.Clone(candidates), func(c debuginfo.Candidate) bool { return !info.Functions.MayHaveType(c, t) })
		if len(typed) > 0 {
			candidates = typed
		}
	}
	if len(candidates) > 0 {
		names = nil
	}
	for _, c := range candidates {
		names = append(names, c.SymbolName())
	}
	for i, name := range names {
		names[i] = withOffset(name, p.Target.Arch().Offset(addr, m.Bias+symbol.Value))
	}
	slices.Sort(names)
	return debuginfo.AnyOf(slices.Compact(names))
}
