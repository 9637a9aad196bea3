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
