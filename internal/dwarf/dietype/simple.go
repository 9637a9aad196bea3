package dietype

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// The values of DW_AT_encoding.
const (
	encodingAddress      = 0x01
	encodingBoolean      = 0x02
	encodingComplex      = 0x03
	encodingFloat        = 0x04
	encodingSigned       = 0x05
	encodingSignedChar   = 0x06
	encodingUnsigned     = 0x07
	encodingUnsignedChar = 0x08
	encodingUTF          = 0x10
)

const (
	maxIntegerSize = 16
	bigEndian      = 1 // a value of DW_AT_endianity
)

func (r reader) base(e *die.Entry) (*ctype.Type, error) {
	name, err := e.Name()
	if err != nil {
		return nil, err
	}
	t := &ctype.Type{Name: string(name), Rust: r.language.IsRust(), Fortran: r.language.IsFortran()}
	if e.Tag == dwarf.TagUnspecifiedType {
		if t.Name == "decltype(nullptr)" {
			t.Kind, t.Size, t.Elem = ctype.Pointer, uint64(e.Unit.AddressSize), r.void
		}
		return t, nil
	}
	t.Size, _ = e.Uint(dwarf.AttrByteSize)
	encoding, _ := e.Uint(dwarf.AttrEncoding)
	t.Signed = encoding == encodingSigned || encoding == encodingSignedChar
	t.Kind = scalarKind(encoding, t.Name)
	if endianity, _ := e.Uint(dwarf.AttrEndianity); endianity == bigEndian && t.Size > 1 {
		t.Kind = ctype.Void
	}
	switch {
	case t.Size == 0: // Rust's () and !
		t.Kind, t.Define = ctype.Struct, func() (*ctype.Definition, error) { return new(ctype.Definition), nil }
	case t.Kind == ctype.Void || t.Size > maxIntegerSize && t.Kind != ctype.Complex:
		// It must not keep the other members of a struct from being read.
		t.Kind, t.Define = ctype.Struct, func() (*ctype.Definition, error) {
			return nil, fault.Unsupported.Errorf("values of type %s cannot be decoded; examine their bytes", t.Name)
		}
	}
	return t, nil
}

func scalarKind(encoding uint64, name string) ctype.Kind {
	switch encoding {
	case encodingBoolean:
		return ctype.Bool
	case encodingComplex:
		return ctype.Complex
	case encodingFloat:
		return ctype.Float
	case encodingSignedChar, encodingUnsignedChar, encodingUTF:
		return ctype.Char
	case encodingSigned, encodingUnsigned, encodingAddress:
		if name == "wchar_t" {
			return ctype.Char
		}
		return ctype.Int
	default:
		return ctype.Void
	}
}

// derived builds a type from the one that its DW_AT_type names.
func (r reader) derived(e *die.Entry) (loaded, error) {
	elem, err := r.follow(e, dwarf.AttrType)
	if err != nil {
		return loaded{}, err
	}
	t := loaded{&ctype.Type{Elem: elem.Type, Rust: r.language.IsRust(), Fortran: r.language.IsFortran()}, elem.typeCount + 1}
	switch e.Tag {
	case dwarf.TagTypedef, dwarf.TagTemplateAlias:
		t.Kind, t.typeCount = ctype.Typedef, 1
		t.Name, err = r.qualifiedName(e)
	case dwarf.TagConstType:
		t.qualify("const")
	case dwarf.TagVolatileType:
		t.qualify("volatile")
	case dwarf.TagRestrictType:
		t.qualify("restrict")
	case dwarf.TagImmutableType:
		t.qualify("immutable")
	case dwarf.TagSharedType:
		t.qualify("shared")
	case dwarf.TagAtomicType:
		t.qualify("_Atomic")
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		err = r.pointer(e, t.Type)
	case dwarf.TagPtrToMemberType:
		err = r.memberPointer(e, &t)
	case dwarf.TagArrayType:
		err = r.array(e, &t)
	case dwarf.TagStringType:
		t.Type = r.characterString(e, elem.Type)
	case dwarf.TagSubroutineType, dwarf.TagSubprogram:
		err = r.function(e, &t)
	default:
		t.Type, err = r.foreign(e, elem.Type)
	}
	return t, err
}

// qualify leaves out a qualifier that gcc puts on both an array and its elements.
func (t *loaded) qualify(qualifier string) {
	if t.Elem.Kind == ctype.Array && hasQualifier(t.Elem, qualifier) {
		t.Type = t.Elem
		return
	}
	t.Kind, t.Name = ctype.Qualified, qualifier
}

func hasQualifier(t *ctype.Type, qualifier string) bool {
	for ; t.Kind == ctype.Qualified || t.Kind == ctype.Typedef || t.Kind == ctype.Array; t = t.Elem {
		if t.Kind == ctype.Qualified && t.Name == qualifier {
			return true
		}
	}
	return false
}

func (r reader) pointer(e *die.Entry, t *ctype.Type) error {
	t.Kind, t.Size, t.RValue = ctype.Reference, uint64(e.Unit.AddressSize), e.Tag == dwarf.TagRvalueReferenceType
	if e.Tag == dwarf.TagPointerType {
		t.Kind = ctype.Pointer
	}
	if t.Fortran && t.Kind == ctype.Pointer && r.bounds == nil {
		t.Elem = deferred(t.Elem)
	}
	if !r.language.IsRust() {
		return nil
	}
	name, err := e.Name()
	t.Name = string(name)
	return err
}

func (r reader) memberPointer(e *die.Entry, t *loaded) error {
	class, err := r.follow(e, dwarf.AttrContainingType)
	t.Kind, t.Class, t.Size = ctype.MemberPointer, class.Type, uint64(e.Unit.AddressSize)
	t.typeCount += class.typeCount
	if t.Elem.Underlying().Kind == ctype.Function {
		t.Size *= 2 // the function, and the adjustment to this
	}
	return err
}

func (r reader) function(e *die.Entry, t *loaded) error {
	t.Kind = ctype.Function
	return eachFlattened(e, die.TagGNUFormalParameterPack, func(child *die.Entry) error {
		t.Variadic = t.Variadic || child.Tag == dwarf.TagUnspecifiedParameters
		if child.Tag != dwarf.TagFormalParameter {
			return nil
		}
		child, err := child.Merged()
		if err != nil || child.Flag(dwarf.AttrArtificial) {
			return err
		}
		param, err := r.follow(child, dwarf.AttrType)
		t.Params, t.typeCount = append(t.Params, param.Type), t.typeCount+param.typeCount
		return err
	})
}

// eachFlattened visits e's children, with the members of a pack in place of the pack.
func eachFlattened(e *die.Entry, pack dwarf.Tag, visit func(*die.Entry) error) error {
	return eachChild(e, func(child *die.Entry) error {
		if child.Tag == pack {
			return eachChild(child, visit)
		}
		return visit(child)
	})
}

func eachChild(e *die.Entry, visit func(*die.Entry) error) error {
	for child, err := range e.Children() {
		if err == nil {
			err = visit(child)
		}
		if err == nil {
			err = child.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
