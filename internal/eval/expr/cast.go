package expr

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

type cast struct {
	keyword string // such as static_cast; empty for C's cast
	spec    *typeSpec
	operand node
}

func (n cast) eval(e *evaluator) (value.Value, error) {
	v, err := e.eval(n.operand)
	if err != nil {
		return v, err
	}
	t, err := n.spec.resolve(e.scope)
	if err != nil {
		return v, err
	}
	return n.apply(e, v, t)
}

func (n cast) apply(e *evaluator, v value.Value, t *ctype.Type) (value.Value, error) {
	u := t.Underlying()
	if u.Kind == ctype.Reference {
		t = u.Elem
	}
	addr, inMemory := v.Address()
	if _, named := n.operand.(name); named && inMemory && v.Note == value.NoDebugInfo && v.Kind() != ctype.Function {
		return value.At(v.Env(), t, addr), nil // the cast supplies the type that is missing
	}
	switch {
	case e.typesOnly:
		return value.At(e.env, t, 0), nil
	case u.Kind == ctype.Reference || u.Kind == ctype.Array || value.IsRecord(u):
		return n.object(v, t, u.Kind == ctype.Reference)
	}
	v, err := e.plain(v)
	if err != nil {
		return v, err
	}
	switch {
	case u.Kind == ctype.Pointer && n.keyword == "dynamic_cast":
		return e.dynamicPointer(v, t)
	case n.keyword == "reinterpret_cast" && isAddress(v):
		v, err = v.Convert(e.env.SizeType())
		if err != nil {
			return v, err
		}
	}
	return v.Convert(t)
}

// object views v as a related class, or else reinterprets its bytes.
func (n cast) object(v value.Value, t *ctype.Type, byReference bool) (value.Value, error) {
	v, err := v.Referent()
	if err != nil {
		return v, err
	}
	if n.keyword == "dynamic_cast" {
		part, found, err := dynamicPart(v, t)
		if err == nil && !found {
			err = fault.Failed.Errorf("this %s is not part of a %s", v.Type, t)
		}
		return part, err
	}
	if n.keyword != "reinterpret_cast" && value.IsRecord(v.Type) && value.IsRecord(t) {
		if other, related, err := v.AsClass(t); related {
			return other, err
		}
	}
	have, errHave := v.Type.Sizeof()
	want, errWant := t.Sizeof()
	_, inMemory := v.Address()
	if err := cmp.Or(errHave, errWant); err != nil {
		return v, err
	}
	if byReference && inMemory || want <= have && v.BitSize() == 0 && v.Kind() != ctype.Pointer {
		return v.Part(t, 0), nil
	}
	return v, fault.Syntax.Errorf("%s cannot be cast to %s; for the object at an address, write *(%s)ADDRESS", v.Type, t, ctype.PointerTo(t, 0))
}

func (e *evaluator) dynamicPointer(v value.Value, t *ctype.Type) (value.Value, error) {
	if addr, err := v.Uint(); err != nil || addr == 0 {
		return value.FromUint(e.env, t, 0), err
	}
	object, err := v.Deref()
	if err != nil {
		return v, err
	}
	part, found, err := dynamicPart(object, t.Underlying().Elem)
	if err != nil || !found {
		return value.FromUint(e.env, t, 0), err
	}
	addr, _ := part.Address()
	return value.FromUint(e.env, t, addr), nil
}

// dynamicPart finds a class, or for void the whole, in the object that v really is part of.
func dynamicPart(v value.Value, class *ctype.Type) (value.Value, bool, error) {
	if value.DerivesFrom(v.Type, class) {
		return v.AsClass(class)
	}
	identity, err := v.Identify()
	whole := identity.Whole
	switch {
	case err != nil:
		return v, false, err
	case !identity.Known:
		return v, false, fault.Unsupported.Errorf("the dynamic type of this %s is not known; use static_cast", v.Type)
	case class.Underlying().Kind == ctype.Void:
		return whole, true, nil
	case value.DerivesFrom(whole.Type, class):
		return whole.AsClass(class)
	default:
		return v, false, nil
	}
}
