package debuginfo

import (
	"debug/dwarf"
	"regexp"
	"slices"
	"strconv"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// clang reshapes a static whose address is never taken. One that only ever has two values is shrunk to a flag that
// says which, and a struct or array is split into its members, "name.0" and so on. The location is then a formula
// over those symbols, if there is a location at all.

// A storagePart is an address or TLS offset that a computed location reads.
type storagePart struct {
	kind  object.SymbolKind
	value uint64
}

// partsOf returns the storage that an expression reads.
func partsOf(expression []byte, unit *die.Unit) (parts []storagePart) {
	var constant uint64
	open := false // the last part's address is on top of the stack
	for op, err := range dwarfeval.Decode(expression, FormatOf(unit)) {
		if err != nil {
			return nil
		}
		switch {
		case op.Opcode == dwarfeval.OpAddr:
			parts, open = append(parts, storagePart{object.Data, op.Operands[0]}), true
		case op.Opcode == dwarfeval.OpFormTLSAddress, op.Opcode == dwarfeval.OpGNUPushTLSAddress:
			parts, open = append(parts, storagePart{object.ThreadLocal, constant}), true
		case op.Opcode == dwarfeval.OpPlusUconst && open:
			parts[len(parts)-1].value += op.Operands[0]
		case op.Opcode == dwarfeval.OpStackValue && open: // the address is the value
			parts, open = parts[:len(parts)-1], false
		case op.Opcode == dwarfeval.OpConst4u, op.Opcode == dwarfeval.OpConst8u:
			constant, open = op.Operands[0], false
		default:
			open = false
		}
	}
	return parts
}

// reads reports whether a computed location uses a symbol's storage.
func (l staticLocation) reads(symbol *namedSymbol) bool {
	return slices.Contains(l.parts, storagePart{symbol.Kind, symbol.Value})
}

var clangVersion = regexp.MustCompile(`clang version (\d+)`)

// reshapesThreadLocals reports whether the variable's compiler reshapes thread-locals too.
func (d *variableDIE) reshapesThreadLocals() bool {
	const lastVersion = 15
	match := clangVersion.FindStringSubmatch(d.entry.Unit.Producer)
	if match == nil {
		return false
	}
	version, _ := strconv.Atoi(match[1])
	return version <= lastVersion
}

// mayBeFlag reports whether a thread-local of one byte that has no location may have been shrunk, which leaves its
// size as it was. A flag starts as 0, and optimized code only loads and stores it.
func (m *matcher) mayBeFlag(d *variableDIE, symbol *namedSymbol) (bool, error) {
	block := m.file.TLS()
	if symbol.Kind != object.ThreadLocal || symbol.Size != 1 || d.location.kind != noLocation || !symbol.Local ||
		block == nil || symbol.Value < uint64(len(block.Image)) || !d.reshapesThreadLocals() {
		return false, nil
	}
	optimized := false
	for _, a := range m.code.Accesses() {
		if !a.Reaches(symbol.Symbol) {
			continue
		}
		scopes, err := m.functions.ScopesAt(a.PC)
		if err != nil || !a.Exact {
			return false, err
		}
		// Only optimized functions describe their calls.
		const attrGNUAllCallSites = 0x2117
		optimized = optimized || len(scopes) > 0 && (scopes[0].Flag(dwarf.AttrCallAllCalls) || scopes[0].Flag(attrGNUAllCallSites))
	}
	return optimized, nil
}

// whyReshaped explains why a symbol does not hold a value of its variable's type.
func whyReshaped(d *variableDIE, symbol *namedSymbol) error {
	if d.size == symbol.Size {
		return fault.OptimizedOut.Errorf("this version of clang may have replaced it with a flag that says whether it has changed; "+
			"`print '%s@%#x'` reads that byte", symbol.Name, symbol.Value)
	}
	return fault.OptimizedOut.Errorf("the compiler reshaped it: its type has %d bytes, and its symbol %s has %d", d.size, symbol.Name, symbol.Size)
}

// IsReshaped reports whether a variable has a symbol that does not hold it as its type says.
func (v *Variable) IsReshaped() bool { return v.Symbol != nil && v.Entry != nil && !v.InMemory() }

// rawStorage returns a reshaped variable's symbol as a variable of its own, with no type.
func (vs *Variables) rawStorage(symbol *namedSymbol) *Variable {
	v := symbolVariable(vs.file, symbol)
	v.Names = []Name{symbol.name()}
	if symbol.numbered {
		v.Names[0].Path = cxxname.Path{{Name: symbol.Name}}
	}
	return v
}

// withoutRepeats keeps a variable that was split once, and not once for each piece.
func withoutRepeats(variables []*Variable) []*Variable {
	seen := map[die.Ref]bool{}
	return slices.DeleteFunc(variables, func(v *Variable) bool {
		if !v.IsReshaped() {
			return false
		}
		repeated := seen[v.Entry.Ref]
		seen[v.Entry.Ref] = true
		return repeated
	})
}
