package value

import (
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// Member is a named part of a value.
type Member struct {
	Name  string // a base's is its type's; an anonymous member's is empty
	Value Value
	Base  bool
	// Virtual marks a base that other parts of the object may share.
	Virtual bool
	// Artificial marks what the compiler added, like the vtable pointer.
	Artificial bool
}

// Members returns the direct bases and fields of a struct or union, or of a reference to
// one. The only member of a Rust enum is its present variant.
func (v Value) Members() ([]Member, error) {
	v, err := v.Referent()
	if err != nil {
		return nil, err
	}
	def, err := v.Type.Definition()
	if err != nil {
		return nil, err
	}
	if def.Variants != nil {
		variant, err := v.variant(def.Variants)
		return []Member{variant}, err
	}
	members := make([]Member, 0, len(def.Bases)+len(def.Fields))
	for i, base := range def.Bases {
		part, err := v.follow(def.Bases[i : i+1])
		if err != nil {
			part = Unavailable(v.env, base.Type, err)
		}
		members = append(members, Member{Name: base.Type.String(), Value: part, Base: true, Virtual: base.Locate != nil})
	}
	for _, field := range def.Fields {
		members = append(members, Member{Name: field.Name, Value: v.FieldOf(field), Artificial: field.Artificial})
	}
	return members, nil
}

// FieldOf returns the field that a part of v's own Definition describes.
func (v Value) FieldOf(field ctype.Field) Value {
	part := v.Part(field.Type, field.Offset)
	part.bitOffset, part.bitSize = field.BitOffset, field.BitSize
	if field.Length != nil {
		return part.WithStringLength(v.FieldOf(*field.Length))
	}
	return part
}

// Field finds a member as C++ would: through references, anonymous members and bases,
// and among static members. Failing that, it looks in the dynamic type. A qualified name
// such as Base::id picks a base. An unknown name is fault.NoSymbol.
func (v Value) Field(name string) (Value, error) {
	v, err := v.Referent()
	if err != nil {
		return Value{}, err
	}
	if !IsRecord(v.Type) {
		return Value{}, fault.Syntax.Errorf("%s has no members, so no %s", v.Type, name)
	}
	member, err := v.staticField(name)
	if errors.Is(err, fault.NoSymbol) {
		return v.dynamicField(name, err)
	}
	return member, err
}

// staticField is Field without regard to the dynamic type.
func (v Value) staticField(name string) (Value, error) {
	class, member := "", name
	if i := strings.LastIndex(name, "::"); i >= 0 {
		class, member = name[:i], name[i+2:]
	}
	var owners []subobject
	err := walk(v.Type, func(s subobject) bool {
		if !declares(s.def, member) || class != "" && !s.within(class) {
			return true
		}
		if !slices.ContainsFunc(owners, s.same) {
			owners = append(owners, s)
		}
		return false
	})
	if len(owners) > 1 {
		owners = visible(owners, member)
	}
	switch {
	case len(owners) == 1:
		return v.memberOf(owners[0], member)
	case len(owners) > 1:
		return Value{}, ambiguousMember(v.Type, member, owners)
	case err != nil:
		return Value{}, err
	default:
		return Value{}, fault.NoSymbol.Errorf("%w", &unknownMember{class: v.Type, name: name})
	}
}

// within reports whether s is, or is reached through, the class of the given name.
func (s subobject) within(class string) bool {
	named := func(t *ctype.Type) bool { return strings.HasSuffix("::"+t.Underlying().Name, "::"+class) }
	return named(s.class) || slices.ContainsFunc(s.path, func(base ctype.Base) bool { return named(base.Type) })
}

func declares(def *ctype.Definition, name string) bool {
	return name != "" && (fieldIndex(def, name) >= 0 || staticIndex(def, name) >= 0 ||
		def.Variants != nil && slices.ContainsFunc(def.Variants.Cases, func(c ctype.Variant) bool { return c.Name == name }))
}

func fieldIndex(def *ctype.Definition, name string) int {
	return slices.IndexFunc(def.Fields, func(f ctype.Field) bool { return f.Name == name })
}

func staticIndex(def *ctype.Definition, name string) int {
	return slices.IndexFunc(def.Statics, func(s ctype.Static) bool { return s.Name == name })
}

// visible drops the owners of a name that others hide, and repeats of a static member.
func visible(owners []subobject, name string) []subobject {
	var kept []subobject
	for _, s := range owners {
		hidden := slices.ContainsFunc(owners, func(other subobject) bool {
			return other.hides(s) || other.ownAnonymous() && !s.ownAnonymous()
		})
		repeated := staticIndex(s.def, name) >= 0 &&
			slices.ContainsFunc(kept, func(other subobject) bool { return SameType(s.class, other.class) })
		if !hidden && !repeated {
			kept = append(kept, s)
		}
	}
	return kept
}

// ownAnonymous reports whether s is an anonymous member of the whole object, whose
// names hide those of every base.
func (s subobject) ownAnonymous() bool {
	return !slices.ContainsFunc(s.path, func(step ctype.Base) bool { return step.Type.Underlying().Name != "" })
}

func (v Value) memberOf(owner subobject, name string) (Value, error) {
	if i := staticIndex(owner.def, name); i >= 0 {
		switch static := owner.def.Statics[i]; {
		case static.Const != nil:
			return FromBytes(v.env, static.Type, static.Const), nil
		case v.env.Static == nil:
			return Value{}, fault.Unsupported.Errorf("the static member %s::%s cannot be found here", owner.class, name)
		default:
			member, err := v.env.Static(owner.class.Underlying(), name)
			if errors.Is(err, fault.NoSymbol) {
				err = fault.OptimizedOut.Errorf("%s::%s is declared, but the compiler kept neither its value nor its storage", owner.class, name)
			}
			return member, err
		}
	}
	part, err := v.follow(owner.path)
	if err != nil {
		return Value{}, err
	}
	if i := fieldIndex(owner.def, name); i >= 0 {
		return part.FieldOf(owner.def.Fields[i]), nil
	}
	variant, err := part.variant(owner.def.Variants)
	if err == nil && variant.Name != name {
		err = fault.Failed.Errorf("this %s is %s, not %s", v.Type, variant.Name, name)
	}
	return variant.Value, err
}

func ambiguousMember(t *ctype.Type, name string, owners []subobject) error {
	var spellings []string
	for _, s := range owners {
		class := s.class
		repeated := func(other subobject) bool { return SameType(s.class, other.class) && !s.same(other) }
		if slices.ContainsFunc(owners, repeated) && len(s.path) > 0 {
			class = s.path[0].Type
		}
		spellings = append(spellings, class.Underlying().String()+"::"+name)
	}
	return fault.Ambiguous.Errorf("%s has several members named %s; write %s", t, name, strings.Join(spellings, " or "))
}
