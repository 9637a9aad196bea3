package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// lengthPrefix starts the symbol in which gfortran keeps the length of a character(len=:) variable.
const lengthPrefix = "_F."

func isFortran(entry *die.Entry) bool {
	if entry.Unit.Language.IsFortran() {
		return true
	}
	// After link-time optimization, only the declaration's unit is sure to have the language.
	if !entry.Has(dwarf.AttrAbstractOrigin) {
		return false
	}
	declaration, err := entry.Declaration()
	return err == nil && declaration.Unit.Language.IsFortran()
}

// isFortranTemporary reports whether gfortran made a local, such as the length of a string argument.
func isFortranTemporary(entry *die.Entry, name string) bool {
	return (strings.HasPrefix(name, "_") || strings.Contains(name, ".")) && isFortran(entry)
}

// completeFortran adds to a symbol's variable what pairing does not find: the members of a COMMON block, and the
// length of a string.
func (vs *Variables) completeFortran(v *Variable) *Variable {
	switch {
	case v.Entry == nil:
		vs.describeCommon(v)
	case v.Type != nil && v.Type.Fortran && len(v.Names) == 1:
		if !v.Path().InFunction() {
			v.Names[0].Linked = unqualified(v.Path())
		}
		v.Type = dietype.StringArray(v.Type, v.Symbol.Size)
		if v.Type.HasOpenBounds() {
			v.Length = vs.lengthOf(*v.Symbol)
		}
	}
	return v
}

// unqualified returns the name that Fortran code uses. It must match exactly, or else the C library's functions
// would hide variables called time or index.
func unqualified(path cxxname.Path) cxxname.Path { return path[len(path)-1:] }

// lengthOf finds the hidden variable with a string's length. On aarch64, DWARF does not lead to it.
func (vs *Variables) lengthOf(text object.Symbol) *Variable {
	stem, _ := cxxname.Stem(text.Name)
	near := func(linkage string) []*namedSymbol {
		return slices.DeleteFunc(vs.symbols.linkedAs(linkage), func(s *namedSymbol) bool {
			return s.Kind != text.Kind || !cxxname.IsFortran(stem) && s.Group != text.Group
		})
	}
	lengths := near(lengthPrefix + strings.TrimPrefix(stem, "__"))
	if len(lengths) != 1 || len(near(stem)) != 1 {
		return nil
	}
	length := symbolVariable(vs.file, lengths[0])
	length.Names = []Name{lengths[0].name()}
	return length
}

// UseAssociated returns the qualified name of the module variable that a USE statement of the call's procedure
// makes known as name. It returns nil if there is none.
func (c Call) UseAssociated(name string) (cxxname.Path, error) {
	for _, block := range slices.Backward(c.Scopes) {
		if !isFortran(block) {
			break
		}
		declaration, err := block.Declaration()
		// An OpenMP region and a contained procedure also see what their hosts use.
		for depth := 0; declaration != nil && err == nil && depth < maxScopeDepth; depth++ {
			if path, err := importedAs(declaration, name); path != nil || err != nil {
				return path, err
			}
			declaration, err = declaration.Parent()
			if declaration != nil && declaration.Tag == dwarf.TagCompileUnit {
				break
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func importedAs(scope *die.Entry, name string) (cxxname.Path, error) {
	for child, err := range scope.Children() {
		if err != nil {
			return nil, err
		}
		if child.Tag == dwarf.TagImportedModule && scope.Tag != child.Tag {
			if path, err := importedWith(child, name); path != nil || err != nil {
				return path, err
			}
		}
		if child.Tag != dwarf.TagImportedDeclaration {
			continue
		}
		variable, err := child.Follow(dwarf.AttrImport)
		if err != nil {
			return nil, err
		}
		named := child
		if !child.Has(dwarf.AttrName) {
			named = variable
		}
		if variable != nil && variable.Tag == dwarf.TagVariable && named.String(dwarf.AttrName) == name {
			where, err := scopeOf(variable)
			return where.path, err
		}
	}
	return nil, nil
}

// importedWith looks among the renames of a USE statement without ONLY, and then in its module, if the unit has that.
func importedWith(use *die.Entry, name string) (cxxname.Path, error) {
	if path, err := importedAs(use, name); path != nil || err != nil {
		return path, err
	}
	module, err := use.Follow(dwarf.AttrImport)
	if module == nil {
		return nil, err
	}
	variables, err := variablesBelow(module)
	for _, variable := range variables {
		if variable.String(dwarf.AttrName) == name {
			where, err := scopeOf(variable)
			return where.path, err
		}
	}
	return nil, err
}
