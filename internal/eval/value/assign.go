package value

import (
	"bytes"
	"math/big"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// Convert turns a number or pointer into another such type, as a C++ cast does. A pointer
// is adjusted between a class and its base.
func (v Value) Convert(t *ctype.Type) (Value, error) {
	result, err := v.convert(t)
	result.Note = v.Note
	return result, err
}

func (v Value) convert(t *ctype.Type) (Value, error) {
	v, err := v.Decay()
	if err != nil {
		return Value{}, err
	}
	from, to := v.Type.Underlying(), t.Underlying()
	switch {
	case to.Kind == ctype.Bool:
		truth, err := v.Truth()
		return FromBool(v.env, truth).Part(t, 0), err
	case to.Kind == ctype.Float && IsNumber(from):
		x, err := v.BigFloat()
		return FromBigFloat(v.env, t, x), err
	case IsInteger(to) && from.Kind == ctype.Float:
		return v.truncate(t)
	case to.Kind == ctype.Pointer && from.Kind == ctype.Pointer && IsRecord(to.Elem) && IsRecord(from.Elem):
		return v.convertClassPointer(t)
	case (IsInteger(to) || to.Kind == ctype.Pointer) && (IsInteger(from) || from.Kind == ctype.Pointer):
		n, err := v.Big()
		if err != nil {
			return Value{}, err
		}
		return FromBig(v.env, t, n), nil
	default:
		return Value{}, fault.Syntax.Errorf("%s cannot be converted to %s", v.Type, t)
	}
}

func (v Value) truncate(t *ctype.Type) (Value, error) {
	x, err := v.BigFloat()
	if err != nil {
		return Value{}, err
	}
	if x != nil && !x.IsInf() {
		n, _ := x.Int(nil)
		result := FromBig(v.env, t, n)
		if kept, err := result.Big(); err != nil || kept.Cmp(n) == 0 {
			return result, err
		}
	}
	return Value{}, fault.Failed.Errorf("this %s does not fit in %s", v.Type, t)
}

func (v Value) convertClassPointer(t *ctype.Type) (Value, error) {
	object, err := v.Deref()
	if err != nil || object.addr == 0 {
		return FromUint(v.env, t, 0), err
	}
	if other, related, err := object.AsClass(t.Underlying().Elem); related {
		return FromUint(v.env, t, other.addr), err
	}
	return FromUint(v.env, t, object.addr), nil
}

// Assign converts source to v's type, and writes it to the target.
func (v Value) Assign(source Value) error {
	v, err := v.Referent()
	switch {
	case err != nil:
		return err
	case v.held != nil && v.held.err != nil:
		return v.held.err
	case v.env.Writer == nil:
		return fault.Unsupported.Errorf("this target cannot be changed; only a live process can")
	case v.held != nil:
		return fault.Unsupported.Errorf("this %s is a copy or is not in memory, so it cannot be assigned to", v.Type)
	}
	source, err = source.Referent()
	if err != nil {
		return err
	}
	data, err := v.assignedBytes(source)
	if err == nil && v.bitSize != 0 {
		data, err = v.insertBits(data)
	}
	if err != nil {
		return err
	}
	return v.env.Writer.WriteMemory(v.addr, data)
}

func (v Value) assignedBytes(source Value) ([]byte, error) {
	switch u := v.Type.Underlying(); {
	case isCharArray(u) && isCharArray(source.Type.Underlying()) && !SameType(u, source.Type):
		return v.paddedString(source)
	case u.Kind != ctype.Array && !IsRecord(u):
		converted, err := source.Convert(v.Type)
		if err != nil {
			return nil, err
		}
		return converted.Bytes()
	case !SameType(u, source.Type):
		return nil, fault.Syntax.Errorf("%s cannot be assigned to %s", source.Type, v.Type)
	case !plainData(u, map[*ctype.Type]bool{}):
		// Copying the bytes of a string or container would give its memory two owners.
		return nil, fault.Unsupported.Errorf("%s holds pointers or has bases, so copying it may need code to run; assign to its members", v.Type)
	default:
		return source.Bytes()
	}
}

func isCharArray(t *ctype.Type) bool {
	return t.Kind == ctype.Array && IsInteger(t.Elem) && t.Elem.Underlying().Size == 1
}

func (v Value) paddedString(source Value) ([]byte, error) {
	text, err := source.Bytes()
	if err != nil {
		return nil, err
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	room := v.Type.Underlying().Len
	if int64(len(text)) >= room {
		return nil, fault.Failed.Errorf("a string of %d bytes and its NUL do not fit in %s", len(text), v.Type)
	}
	padded := make([]byte, min(room, MaxBytes))
	copy(padded, text)
	return padded, nil
}

// plainData reports whether a type is made only of numbers.
func plainData(t *ctype.Type, known map[*ctype.Type]bool) bool {
	t = t.Underlying()
	if t.Kind == ctype.Array {
		return plainData(t.Elem, known)
	}
	if plain, seen := known[t]; seen || !IsRecord(t) {
		return plain || IsNumber(t)
	}
	known[t] = false
	def, err := t.Definition()
	if err != nil || def.Variants != nil || len(def.Bases) > 0 {
		return false
	}
	for _, field := range def.Fields {
		if !plainData(field.Type, known) {
			return false
		}
	}
	known[t] = true
	return true
}

// insertBits returns the bitfield's bytes with its own bits replaced by those of data.
func (v Value) insertBits(data []byte) ([]byte, error) {
	old, err := v.storage()
	if err != nil {
		return nil, err
	}
	change := new(big.Int).Xor(v.extractBits(old), wrap(decodeInteger(data), int(v.bitSize), false))
	change.Lsh(change, uint(v.bitOffset))
	return encodeInteger(change.Xor(change, decodeInteger(old)), len(old)), nil
}
