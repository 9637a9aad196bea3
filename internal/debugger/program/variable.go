package program

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// Variable is a variable in a loaded module.
type Variable struct {
	*debuginfo.Variable
	// Module holds the storage that the program uses.
	Module *Module
	// Interposed is the module that was asked, if its own definition is overridden.
	Interposed *Module
	// Ambiguous means that the symbol may belong to another variable than the one that was named.
	Ambiguous bool

	isErrno       bool
	runtimeDetail bool // a private name of the C or C++ runtime
}

// errno is found by the C library's own rules, since musl's has no symbol.
func (p *Program) errno() *Variable {
	return &Variable{isErrno: true, Module: p.modules[0], Variable: &debuginfo.Variable{
		Names:   []debuginfo.Name{{Path: cxxname.Path{{Name: "errno"}}}},
		Type:    &ctype.Type{Kind: ctype.Int, Name: "int", Size: 4, Signed: true},
		Size:    4,
		Storage: debuginfo.ThreadLocal,
	}}
}

// Bind returns the variable that m's code uses for one of m's definitions. When another
// module defines the same symbol, m's own copy is never written.
func (p *Program) Bind(m *Module, found *debuginfo.Variable) (*Variable, error) {
	own := &Variable{Variable: found, Module: m}
	if found.Symbol == nil || !found.Symbol.Preemptible || !found.InMemory() || p.Target.CLibrary == nil {
		return own, nil
	}
	binding, err := p.Target.CLibrary.Binding(m.Module, *found.Symbol)
	if err != nil || binding == m.Module {
		return own, err
	}
	owner := p.byLoaded[binding]
	if owner == nil {
		return nil, fault.NotReady.Errorf("%s is bound to %s, which is still being loaded", found.Path(), binding.Path)
	}
	info, err := owner.Info()
	if err != nil {
		return withoutStorage(own, fmt.Errorf("%s interposes it: %w", owner.Label, err)), nil
	}
	for _, symbol := range info.File.Symbols().Named(found.Symbol.Name) {
		if symbol.Local || symbol.Kind != found.Symbol.Kind {
			continue
		}
		if symbol.Size != found.Symbol.Size && !symbol.Unsized && !found.InCommon {
			// The two modules disagree on its type, so use that of the defining module.
			owned, err := info.Variables.OfSymbol(symbol)
			return &Variable{Variable: owned, Module: owner, Interposed: m}, err
		}
		return &Variable{Variable: info.Variables.Relocated(found, symbol), Module: owner, Interposed: m}, nil
	}
	return withoutStorage(own, fault.Unreadable.Errorf("it is bound to %s, which has no symbol for it", owner.Label)), nil
}

func withoutStorage(v *Variable, reason error) *Variable {
	copied := *v.Variable
	copied.Storage, copied.Reason = debuginfo.Unavailable, reason
	return &Variable{Variable: &copied, Module: v.Module}
}

// declarer returns the module whose debug information names the variable.
func (v *Variable) declarer() *Module { return cmp.Or(v.Interposed, v.Module) }

// sameAs reports whether printing either variable must give the same answer.
func (v *Variable) sameAs(other *Variable) bool {
	switch {
	case v.Storage != other.Storage:
		return false
	case v.InMemory():
		return v.Module == other.Module && v.Offset == other.Offset
	case v.Storage == debuginfo.Computed:
		return v.Module == other.Module && bytes.Equal(v.Location, other.Location)
	case v.IsReshaped() && other.IsReshaped():
		return v.Module == other.Module && v.Entry.Ref == other.Entry.Ref
	default:
		return slices.Equal(v.Path(), other.Path()) && bytes.Equal(v.Const, other.Const)
	}
}
