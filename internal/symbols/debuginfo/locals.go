package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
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
			generated := entry.Flag(dwarf.AttrArtificial) && strings.HasPrefix(local.Name, "__") || isFortranTemporary(entry, local.Name)
			if local.Name != "" && !generated && (local.Parameter || !c.declaredLater(entry)) {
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

// Choose returns the local that a name means, of which there must be one. clang lists the statics of all blocks under
// their function, so there can be several, and only those that are declared further down can be ruled out.
func (c Call) Choose(locals []Local, name string) (Local, error) {
	named := slices.DeleteFunc(slices.Clone(locals), func(local Local) bool { return local.Name != name || local.Shadowed })
	var reached []Local
	var lines []uint64
	for _, local := range named {
		line, _ := local.Entry.Uint(dwarf.AttrDeclLine)
		if (c.Line == 0 || int(line) <= c.Line) && !slices.Contains(lines, line) {
			reached, lines = append(reached, local), append(lines, line)
		}
	}
	switch len(reached) {
	case 0:
		return named[0], nil
	case 1:
		return reached[0], nil
	default:
		return Local{}, fault.Ambiguous.Errorf("%s is declared in lines %d and %d, and the debug information does not say which is in scope; "+
			"`locals` shows both", name, lines[0], lines[1])
	}
}

// declaredLater reports whether a variable's declaration is still ahead, so that its stack slot holds stale data.
// A location list needs no such check, since it gives its own address ranges.
func (c Call) declaredLater(variable *die.Entry) bool {
	line, _ := variable.Uint(dwarf.AttrDeclLine)
	return c.Line != 0 && int(line) > c.Line && HasFixedSlot(variable) && variable.DeclFile() == c.File
}

// declaredIn returns a block's variables, merged with their abstract origins. Those that only the abstract block
// has are statics, constants, or optimized out.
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
		entries[i], err = entry.Merged()
		if err != nil {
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
		case (child.Tag == die.TagGNUFormalParameterPack || child.Tag == dwarf.TagCommonDwarfBlock) && block.Tag != child.Tag:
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
