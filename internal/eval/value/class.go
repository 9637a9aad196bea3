package value

import (
	"slices"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// Limits on a class hierarchy, which damaged debug info can make circular.
const (
	maxSubobjects = 1 << 14
	maxNesting    = 1024
)

// subobject is a class, or one of its bases or anonymous members at any depth.
type subobject struct {
	class *ctype.Type
	def   *ctype.Definition
	path  []ctype.Base // from the whole object; an anonymous member counts as a base
}

// walk calls visit for t and, wherever visit returns true, for the subobjects within.
// It continues past a class that has no definition, and then returns that error.
func walk(t *ctype.Type, visit func(subobject) bool) error {
	var failure error
	pending := []subobject{{class: t}}
	for visited := 0; len(pending) > 0; visited++ {
		s := pending[0]
		pending = pending[1:]
		if visited+len(pending) > maxSubobjects || len(s.path) > maxNesting {
			return fault.Unsupported.Errorf("the base classes of %s are circular or too many", t)
		}
		var err error
		s.def, err = s.class.Definition()
		if err != nil {
			failure = err
		} else if visit(s) {
			pending = append(pending, s.inner()...)
		}
	}
	return failure
}

func (s subobject) inner() []subobject {
	var inner []subobject
	add := func(step ctype.Base) {
		inner = append(inner, subobject{class: step.Type, path: append(slices.Clip(s.path), step)})
	}
	for _, field := range s.def.Fields {
		if field.Name == "" && IsRecord(field.Type) {
			add(ctype.Base{Type: field.Type, Offset: field.Offset})
		}
	}
	for _, base := range s.def.Bases {
		add(base)
	}
	return inner
}

// place returns the last virtual base on the path, if any, and the offset from there.
func (s subobject) place() (virtual *ctype.Type, offset uint64) {
	for _, step := range s.path {
		if step.Locate != nil {
			virtual, offset = step.Type, 0
		} else {
			offset += step.Offset
		}
	}
	return virtual, offset
}

// same reports whether two paths lead to one subobject, as they can through a virtual base.
func (s subobject) same(other subobject) bool {
	a, aOffset := s.place()
	b, bOffset := other.place()
	return SameType(s.class, other.class) && aOffset == bOffset && (a == b || a != nil && b != nil && SameType(a, b))
}

// hides reports whether other lies in a virtual base of s, so that s's names win.
func (s subobject) hides(other subobject) bool {
	virtual, _ := other.place()
	return virtual != nil && slices.ContainsFunc(VirtualBases(s.class), func(base *ctype.Type) bool { return SameType(base, virtual) })
}

func findBases(derived, base *ctype.Type) ([]subobject, error) {
	var found []subobject
	err := walk(derived, func(s subobject) bool {
		if SameType(s.class, base) && !slices.ContainsFunc(found, s.same) {
			found = append(found, s)
		}
		return true
	})
	return found, err
}

// DerivesFrom reports whether a class is base, or has it among its bases.
func DerivesFrom(class, base *ctype.Type) bool {
	if !IsRecord(class) || !IsRecord(base) {
		return false
	}
	found, _ := findBases(class, base) // a class without a definition has no known bases
	return len(found) > 0
}

// VirtualBases lists the direct and indirect virtual bases of a class.
func VirtualBases(class *ctype.Type) []*ctype.Type {
	var bases []*ctype.Type
	_ = walk(class, func(s subobject) bool { // a class without a definition has no known bases
		virtual, _ := s.place()
		if virtual != nil && !slices.ContainsFunc(bases, func(base *ctype.Type) bool { return SameType(base, virtual) }) {
			bases = append(bases, virtual)
		}
		return true
	})
	return bases
}

// Polymorphic reports whether objects of type t start with a vtable pointer.
func Polymorphic(t *ctype.Type) bool {
	if u := t.Underlying(); u.Kind != ctype.Struct || u.Rust {
		return false
	}
	found := false
	_ = walk(t, func(s subobject) bool { // a class without a definition has no known vtable
		virtual, _ := s.place()
		found = found || s.def.Polymorphic || virtual != nil
		return !found
	})
	return found
}

func (v Value) follow(path []ctype.Base) (Value, error) {
	for _, base := range path {
		offset := base.Offset
		if base.Locate != nil {
			addr, err := v.locateVirtual(base)
			if err != nil {
				return Value{}, err
			}
			offset = addr - v.addr
		}
		v = v.Part(base.Type, offset)
	}
	return v, nil
}

func (v Value) locateVirtual(base ctype.Base) (uint64, error) {
	if !v.inMemory {
		return 0, fault.OptimizedOut.Errorf("this %s is not in memory, so its virtual base %s cannot be found", v.Type, base.Type)
	}
	context := dwarfeval.Context{Format: dwarfeval.Format{AddressSize: v.env.Arch.PointerSize}, Memory: v.env.Memory}
	addr, err := context.Value(base.Locate, v.addr)
	if err != nil {
		return 0, fault.Unreadable.Errorf("finding the virtual base %s: %w", base.Type, err)
	}
	return addr, nil
}

// AsClass returns the object of another class that v contains as a base, or is a base of.
// It reports false if the classes are unrelated.
func (v Value) AsClass(class *ctype.Type) (Value, bool, error) {
	up, _ := findBases(v.Type, class) // a class without a definition has no known relatives
	if len(up) == 1 {
		base, err := v.follow(up[0].path)
		return base, true, err
	}
	down, _ := findBases(class, v.Type)
	switch {
	case len(up) > 1 || len(down) > 1:
		return Value{}, true, fault.Ambiguous.Errorf("there are several ways from %s to %s; cast through a class between them", v.Type, class)
	case len(down) == 0:
		return Value{}, false, nil
	}
	virtual, offset := down[0].place()
	if virtual == nil {
		return v.Part(class, -offset), true, nil
	}
	// Only the whole object knows where its virtual bases are.
	whole, err := v.Dynamic()
	if err != nil {
		return Value{}, true, err
	}
	up, _ = findBases(whole.Type, class)
	if len(up) != 1 {
		return Value{}, true, fault.Failed.Errorf("this %s is not known to be part of a %s", v.Type, class)
	}
	derived, err := whole.follow(up[0].path)
	return derived, true, err
}
