package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Local is a parameter of a function, or a variable that is declared in it.
type Local struct {
	Name      string
	Entry     *die.Entry // merged with its abstract origin
	Parameter bool
	// Shadowed means that an inner block declares the same name.
	Shadowed bool
}

// Locals returns what is in scope in a call, the outermost block's first.
func (c Call) Locals() ([]Local, error) {
	var locals []Local
	for _, block := range c.Scopes {
		entries, err := declaredIn(block)
		if err != nil {
			return nil, err
		}
		outer := len(locals)
		for _, entry := range entries {
			local := Local{Name: entry.String(dwarf.AttrName), Entry: entry, Parameter: entry.Tag == dwarf.TagFormalParameter}
			madeUp := entry.Flag(dwarf.AttrArtificial) && strings.HasPrefix(local.Name, "__")
			if local.Name != "" && !madeUp && (local.Parameter || !c.isYetToDeclare(entry)) {
				for i := range locals[:outer] {
					locals[i].Shadowed = locals[i].Shadowed || locals[i].Name == local.Name
				}
				locals = append(locals, local)
			}
			if err := entry.Err(); err != nil {
				return nil, err
			}
		}
	}
	return locals, nil
}

// isYetToDeclare reports whether a variable's slot still holds what some earlier call left
// there. A location list needs no such check, since it says itself where it applies.
func (c Call) isYetToDeclare(variable *die.Entry) bool {
	line, _ := variable.Uint(dwarf.AttrDeclLine)
	return c.Line != 0 && int(line) > c.Line && HasFixedSlot(variable) && variable.DeclFile() == c.File
}

// declaredIn returns a block's variables, merged. Those that only its abstract origin has
// are statics, constants, or optimised out.
func declaredIn(block *die.Entry) ([]*die.Entry, error) {
	entries, err := variablesBelow(block)
	if err != nil {
		return nil, err
	}
	origin, err := block.Follow(dwarf.AttrAbstractOrigin)
	if err != nil {
		return nil, err
	}
	if origin != nil {
		abstract, err := variablesBelow(origin)
		if err != nil {
			return nil, err
		}
		entries = inOrderOf(abstract, entries)
	}
	for i, entry := range entries {
		if entries[i], err = entry.Merged(); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// inOrderOf puts each concrete entry in the place of its abstract one, since gcc reverses
// the parameters of an inlined call.
func inOrderOf(abstract, concrete []*die.Entry) []*die.Entry {
	place := map[die.Ref]int{}
	for i, entry := range abstract {
		place[DeclarationRef(entry)] = i
	}
	for _, entry := range concrete {
		if i, ok := place[DeclarationRef(entry)]; ok {
			abstract[i] = entry
		} else {
			abstract = append(abstract, entry)
		}
	}
	return abstract
}

func variablesBelow(block *die.Entry) ([]*die.Entry, error) {
	var entries []*die.Entry
	for child, err := range block.Children() {
		if err != nil {
			return nil, err
		}
		switch {
		case child.Tag == dwarf.TagFormalParameter, child.Tag == dwarf.TagVariable && !isExtern(child):
			entries = append(entries, child)
		case child.Tag == die.TagGNUFormalParameterPack && block.Tag != child.Tag:
			packed, err := variablesBelow(child)
			if err != nil {
				return nil, err
			}
			entries = append(entries, packed...)
		}
	}
	return entries, nil
}

// isExtern reports whether a variable in a block only names one that is defined elsewhere.
func isExtern(variable *die.Entry) bool {
	if variable.Has(dwarf.AttrAbstractOrigin) {
		origin, err := variable.Follow(dwarf.AttrAbstractOrigin)
		return err == nil && origin.Flag(dwarf.AttrDeclaration)
	}
	return variable.Flag(dwarf.AttrDeclaration)
}

// StaticOf returns the variable that a local is if it has static or thread storage and a
// symbol, and otherwise nil.
func (m *Module) StaticOf(local Local) (*Variable, error) {
	if _, single := local.Entry.Block(dwarf.AttrLocation); local.Parameter || !single && local.Entry.Has(dwarf.AttrLocation) {
		return nil, nil
	}
	d, err := m.describe(local.Entry)
	if err != nil || d.claim.kind == claimsComputed {
		return nil, err
	}
	if v, err := m.threadLocalOf(d); v != nil || err != nil || d.claim.kind != claimsAddress {
		return v, err
	}
	symbol, ok := m.File.Symbols().At(d.claim.value)
	if !ok || symbol.Kind != object.Data || symbol.Value != d.claim.value {
		return nil, nil
	}
	if err := m.detail(d); err != nil {
		return nil, err
	}
	v := m.storedAs(&namedSymbol{Symbol: symbol})
	v.Names, v.Type, v.Entry = []Name{d.name(d.entry)}, d.typ, d.entry
	v.Location, v.Located = d.claim.expression, true
	return v, nil
}

// threadLocalOf goes by the symbols, since on aarch64 a function's thread-local has no
// location, just like a local that was optimised out.
func (m *Module) threadLocalOf(d *description) (*Variable, error) {
	symbols := m.threadLocalsCalled(d.identifier)
	if len(symbols) == 0 {
		return nil, nil
	}
	if err := m.detail(d); err != nil || d.function == nil {
		return nil, err
	}
	variables, err := m.ofSymbols(symbols)
	if err != nil {
		return nil, err
	}
	own := d.name(d.entry)
	for _, v := range variables {
		switch {
		case len(v.Names) > 1 && slices.ContainsFunc(v.Names, func(name Name) bool { return name.Function == own.Function }):
			return &Variable{Names: []Name{own}, Type: d.typ, Entry: d.entry, Storage: Lost, Refusal: fault.Ambiguous.Errorf(
				"the file does not tell which symbol holds it; `tls %s` lists them", d.identifier)}, nil
		case v.Entry != nil && d.describes(v):
			return v, nil
		}
	}
	return nil, nil
}

// describes also recognises the static of an inline function as another unit declares it.
func (d *description) describes(v *Variable) bool {
	if DeclarationRef(v.Entry) == DeclarationRef(d.entry) {
		return true
	}
	line, _ := d.entry.Uint(dwarf.AttrDeclLine)
	otherLine, _ := v.Entry.Uint(dwarf.AttrDeclLine)
	prefix := d.localPrefix()
	return prefix != "" && d.function.Flag(dwarf.AttrExternal) && strings.HasPrefix(v.Symbol.Name, prefix) && line == otherLine
}

// HasThreadLocal reports whether a thread-local's symbol has an unqualified name.
func (m *Module) HasThreadLocal(name string) bool { return len(m.threadLocalsCalled(name)) > 0 }

func (m *Module) threadLocalsCalled(name string) []*namedSymbol {
	if m.threadLocalGroups == nil {
		m.threadLocalGroups = map[string][]*namedSymbol{}
		for _, group := range m.threadLocalSymbols() {
			m.threadLocalGroups[group[0].path.Last()] = group
		}
	}
	return m.threadLocalGroups[name]
}

// QualifiedNames returns the names of the variables that have an unqualified name and a
// symbol. It reads no DWARF.
func (m *Module) QualifiedNames(name string) []cxxname.Path {
	names, known := m.qualified[name]
	if !known {
		for _, symbol := range m.symbolsCalled(name, false) {
			names = append(names, symbol.path)
		}
		m.qualified[name] = names
	}
	return names
}
