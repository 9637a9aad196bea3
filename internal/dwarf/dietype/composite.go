package dietype

import (
	"debug/dwarf"
	"math/big"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// composite builds a struct, union or enum, and leaves its body until it is asked for.
func (r reader) composite(e *die.Entry) (*ctype.Type, error) {
	name, err := r.className(e)
	if err != nil {
		return nil, err
	}
	t := &ctype.Type{Kind: ctype.Struct, Name: name, Rust: r.language.IsRust(), Fortran: r.language.IsFortran(), Declared: e.Flag(dwarf.AttrDeclaration)}
	size, constant := e.Uint(dwarf.AttrByteSize)
	if t.Fortran && t.Declared && name == "" {
		return r.opaque(undescribed, "the compiler did not describe its type"), nil
	}
	if !constant && e.Has(dwarf.AttrByteSize) && !isScalableTuple(e) {
		return r.opaque(t.String(), "tlv cannot decode a type whose layout is set at run time"), nil
	}
	t.Size = size
	entry, top := *e, reader{Loader: r.Loader, language: r.language}
	define := top.body
	if t.Declared {
		define = top.completed
	}
	switch e.Tag {
	case dwarf.TagUnionType:
		t.Kind = ctype.Union
	case dwarf.TagEnumerationType:
		t.Kind, err = ctype.Enum, r.representation(e, t)
		if t.Declared && t.Size > 0 {
			t.Declared, define = false, top.opaqueEnum
		}
	}
	// Only success is remembered: a failure may be an interruption, or a library not yet loaded.
	var known atomic.Pointer[ctype.Definition]
	t.Define = func() (*ctype.Definition, error) {
		if known.Load() == nil {
			own := entry
			def, err := define(&own, t)
			if err != nil {
				return nil, err
			}
			known.CompareAndSwap(nil, def)
		}
		return known.Load(), nil
	}
	return t, err
}

func (r reader) completed(e *die.Entry, t *ctype.Type) (*ctype.Definition, error) {
	if r.complete != nil {
		whole, err := r.complete(t.Name, e)
		if err != nil && fault.CodeOf(err) != fault.Interrupted {
			if def := libstdcxxString(e, t.Name); def != nil {
				return def, nil
			}
		}
		if err != nil {
			return nil, err
		}
		if whole != nil && !whole.Underlying().Declared && whole.Underlying() != t {
			return whole.Definition()
		}
	}
	return nil, fault.NoSymbol.Errorf("%s is declared, but no debug information defines it", t)
}

// opaqueEnum defines an enum that is declared with its size. Its values are numbers even
// if nothing names them.
func (r reader) opaqueEnum(e *die.Entry, t *ctype.Type) (*ctype.Definition, error) {
	def, err := r.completed(e, t)
	if err != nil && fault.CodeOf(err) != fault.Interrupted {
		return &ctype.Definition{Size: t.Size}, nil
	}
	return def, err
}

// representation finds an enum's size and sign, which DWARF 2 leaves to its values.
func (r reader) representation(e *die.Entry, t *ctype.Type) error {
	if e.Has(dwarf.AttrType) {
		base, err := r.follow(e, dwarf.AttrType)
		if err != nil {
			return err
		}
		t.Signed = base.Underlying().Signed
		if t.Size == 0 {
			t.Size = base.Underlying().Size
		}
		return nil
	}
	return eachChild(e, func(child *die.Entry) error {
		value, _ := child.Int(dwarf.AttrConstValue)
		t.Signed = t.Signed || value < 0
		return nil
	})
}

func (r reader) body(e *die.Entry, t *ctype.Type) (*ctype.Definition, error) {
	def := &ctype.Definition{Size: t.Size}
	def.Align, _ = e.Uint(dwarf.AttrAlignment)
	nested := map[string]*die.Entry{}
	err := eachChild(e, func(child *die.Entry) (err error) {
		switch child.Tag {
		case dwarf.TagInheritance:
			err = r.addBase(def, child)
		case dwarf.TagMember, dwarf.TagVariable:
			err = r.addMember(def, child)
			if align, ok := child.Uint(dwarf.AttrAlignment); ok && !child.Flag(dwarf.AttrDeclaration) {
				def.Align = max(def.Align, align)
			}
		case dwarf.TagEnumerator:
			addEnumerator(def, child, t)
		case dwarf.TagVariantPart:
			err = r.addVariants(def, child)
		case dwarf.TagSubprogram:
			def.Polymorphic = def.Polymorphic || child.Flag(dwarf.AttrVirtuality)
			name, _ := child.Name()
			def.Promise = def.Promise || string(name) == "get_return_object"
		case dwarf.TagTypedef, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
			var name []byte
			name, err = child.Name()
			nested[string(name)] = child
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if t.Fortran {
		linkStringLengths(def)
	}
	def.Nested = func(name string) (*ctype.Type, bool) {
		if nested[name] == nil {
			return nil, false
		}
		member, err := r.load(nested[name])
		return member.Type, err == nil
	}
	def.Arguments, err = r.arguments(e)
	if err != nil {
		return nil, err
	}
	return def, nil
}

func addEnumerator(def *ctype.Definition, e *die.Entry, enum *ctype.Type) {
	low, high, ok := wideConstant(e, dwarf.AttrConstValue)
	if !ok {
		return
	}
	if enum.Size > 8 {
		if n := wideValue(e, low, high, enum.Signed); !n.IsInt64() {
			def.Wide = append(def.Wide, ctype.WideEnumerator{Name: e.String(dwarf.AttrName), Value: n})
			return
		}
	}
	def.Enumerators = append(def.Enumerators, ctype.Enumerator{Name: e.String(dwarf.AttrName), Value: extend(low, enum)})
}

// wideValue joins the halves of a 128-bit enumerator.
func wideValue(e *die.Entry, low, high uint64, signed bool) *big.Int {
	if n, ok := e.Int(dwarf.AttrConstValue); ok && signed {
		return big.NewInt(n)
	}
	n := new(big.Int).SetUint64(high)
	if signed {
		n.SetInt64(int64(high))
	}
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(low))
}

// extend widens the bits of a value of type t as its sign says.
func extend(bits uint64, t *ctype.Type) int64 {
	if t.Size == 0 || t.Size >= 8 {
		return int64(bits)
	}
	if t.Signed {
		return cursor.SignExtend(bits, 8*int(t.Size))
	}
	return int64(bits & (1<<(8*t.Size) - 1))
}

// wideConstant reads a constant of up to 128 bits.
func wideConstant(e *die.Entry, attr dwarf.Attr) (low, high uint64, ok bool) {
	block, ok := e.Block(attr)
	if !ok {
		n, ok := e.Int(attr)
		return uint64(n), 0, ok
	}
	return cursor.LittleEndian(block), cursor.LittleEndian(block[min(8, len(block)):]), len(block) <= maxIntegerSize
}

func (r reader) arguments(e *die.Entry) ([]ctype.Argument, error) {
	var arguments []ctype.Argument
	add := func(name string, parameter *die.Entry) error {
		argument := ctype.Argument{Name: name, IsValue: parameter.Tag == dwarf.TagTemplateValueParameter}
		t, err := r.follow(parameter, dwarf.AttrType)
		if err != nil {
			return err
		}
		argument.Type = t.Type
		if parameter.Tag == die.TagGNUTemplateTemplateParameter {
			argument.Type = &ctype.Type{Kind: ctype.Void, Name: parameter.String(die.AttrGNUTemplateName)}
		}
		bits, _, _ := wideConstant(parameter, dwarf.AttrConstValue)
		argument.Value = extend(bits, t.Underlying())
		arguments = append(arguments, argument)
		return nil
	}
	err := eachChild(e, func(child *die.Entry) error {
		switch child.Tag {
		case dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter, die.TagGNUTemplateTemplateParameter:
			return add(child.String(dwarf.AttrName), child)
		case die.TagGNUTemplateParameterPack:
			return eachChild(child, func(member *die.Entry) error { return add(child.String(dwarf.AttrName), member) })
		default:
			return nil
		}
	})
	return arguments, err
}
