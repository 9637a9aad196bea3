package dietype

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// offset returns a member's or base's offset, if that is constant. DWARF 2 writes even those as expressions.
func offset(e *die.Entry) (uint64, bool) {
	expression, ok := e.Block(dwarf.AttrDataMemberLoc)
	if !ok {
		n, ok := e.Int(dwarf.AttrDataMemberLoc)
		return uint64(n), ok && n >= 0 || !e.Has(dwarf.AttrDataMemberLoc)
	}
	c := cursor.Cursor{Data: expression}
	op, n := dwarfeval.Opcode(c.Byte()), c.ULEB()
	if op != dwarfeval.OpPlusUconst || c.Failed() || c.More() {
		return 0, false
	}
	return n, true
}

func (r reader) addBase(def *ctype.Definition, e *die.Entry) error {
	t, err := r.follow(e, dwarf.AttrType)
	if err != nil {
		return err
	}
	base := ctype.Base{Type: t.Type}
	var known bool
	base.Offset, known = offset(e)
	if !known {
		base.Locate, _ = e.Block(dwarf.AttrDataMemberLoc)
		if len(base.Locate) == 0 {
			return e.Errorf("this base class has no place")
		}
	}
	def.Bases = append(def.Bases, base)
	return nil
}

func (r reader) addMember(def *ctype.Definition, e *die.Entry) error {
	if e.Tag == dwarf.TagVariable || e.Flag(dwarf.AttrDeclaration) || e.Flag(dwarf.AttrExternal) {
		return r.addStatic(def, e)
	}
	field, err := r.field(e)
	if err != nil {
		field = ctype.Field{Name: cmp.Or(e.String(dwarf.AttrName), "?")}
		field.Type, err = OrOpaque(nil, err)
	}
	def.Fields = append(def.Fields, field)
	def.Polymorphic = def.Polymorphic || field.Artificial && strings.HasPrefix(field.Name, "_vptr")
	return err
}

func (r reader) addStatic(def *ctype.Definition, e *die.Entry) error {
	t, err := r.follow(e, dwarf.AttrType)
	if err != nil {
		return err
	}
	static := ctype.Static{Name: e.String(dwarf.AttrName), Type: t.Type}
	// clang also gives the initial value of a mutable inline member as if it were constant.
	if e.Has(dwarf.AttrConstValue) && hasQualifier(t.Type, "const") {
		if size, ok := knownSize(t.Type); ok {
			static.Const, _ = e.Constant(size)
		}
	}
	def.Statics = append(def.Statics, static)
	return nil
}

// knownSize is Sizeof without completing a declaration, which could lead back to the body being read.
func knownSize(t *ctype.Type) (uint64, bool) {
	inner := t.Underlying()
	for inner.Kind == ctype.Array {
		inner = inner.Elem.Underlying()
	}
	if inner.Declared {
		return 0, false
	}
	size, err := t.Sizeof()
	return size, err == nil
}

func (r reader) field(e *die.Entry) (ctype.Field, error) {
	t, err := r.follow(e, dwarf.AttrType)
	if err != nil {
		return ctype.Field{}, err
	}
	field := ctype.Field{Name: e.String(dwarf.AttrName), Type: t.Type, Artificial: e.Flag(dwarf.AttrArtificial)}
	var known bool
	field.Offset, known = offset(e)
	if !known {
		return field, e.Errorf("member %s has no constant offset", field.Name)
	}
	bits, _ := e.Int(dwarf.AttrBitSize)
	start, _ := e.Int(dwarf.AttrDataBitOffset)
	if fromTop, ok := e.Int(dwarf.AttrBitOffset); ok {
		// The older style counts from the most significant bit of a storage unit.
		storage, ok := e.Uint(dwarf.AttrByteSize)
		if !ok {
			storage = t.Underlying().Size
		}
		start = 8*int64(storage) - fromTop - bits
	}
	start += 8 * int64(field.Offset)
	if start < 0 || bits < 0 || bits > 8*maxIntegerSize {
		return field, e.Errorf("member %s has %d bits at bit %d", field.Name, bits, start)
	}
	field.Offset, field.BitOffset, field.BitSize = uint64(start/8), uint8(start%8), uint8(bits)
	return field, e.Err()
}

// addVariants reads a variant part. Other languages than Rust have fields beside it, and several in each variant.
func (r reader) addVariants(def *ctype.Definition, part *die.Entry) (err error) {
	if r.language != 0 && !r.language.IsRust() {
		def.Fields = append(def.Fields, ctype.Field{Name: "<variant>", Type: r.opaque("<variant part>", "tlv decodes only Rust's variants")})
		return nil
	}
	def.Variants, err = r.variants(part)
	return err
}

// variants reads the body of a Rust enum. A niche tag is just a tag that overlaps the default case.
func (r reader) variants(part *die.Entry) (*ctype.Variants, error) {
	variants := new(ctype.Variants)
	discriminant, err := part.Follow(dwarf.AttrDiscr)
	if err != nil {
		return nil, err
	}
	if discriminant != nil {
		tag, err := r.field(discriminant)
		if err != nil {
			return nil, err
		}
		variants.Tag = &tag
	}
	err = eachChild(part, func(variant *die.Entry) error {
		if variant.Tag != dwarf.TagVariant {
			return nil
		}
		if variant.Has(dwarf.AttrDiscrList) {
			return variant.Errorf("a variant with a list of tags is not one of Rust's")
		}
		return eachChild(variant, func(member *die.Entry) error {
			field, err := r.field(member)
			variants.Cases = append(variants.Cases, variantCase(variant, field, variants.Tag))
			return err
		})
	})
	return variants, err
}

// variantCase gives the case's tag as the unsigned bits that memory holds.
func variantCase(variant *die.Entry, field ctype.Field, tag *ctype.Field) ctype.Variant {
	low, high, tagged := wideConstant(variant, dwarf.AttrDiscrValue)
	if !tagged || tag == nil {
		return ctype.Variant{Field: field, Default: true}
	}
	t := tag.Type.Underlying()
	if n, ok := variant.SignedInt(dwarf.AttrDiscrValue); ok && t.Signed {
		low, high = uint64(n), uint64(n>>63)
	}
	if t.Size <= 8 {
		low, high = uint64(extend(low, &ctype.Type{Size: t.Size})), 0
	}
	return ctype.Variant{Field: field, Tag: low, TagHigh: high}
}
