package value

import (
	"math/big"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// maxIntegerSize is the size of __int128.
const maxIntegerSize = 16

// FromBig returns n as a value of an integer or pointer type, wrapping as C does.
func FromBig(env *Env, t *ctype.Type, n *big.Int) Value {
	size, err := t.Sizeof()
	if err != nil {
		return Unavailable(env, t, err)
	}
	return FromBytes(env, t, encodeInteger(n, int(min(size, maxIntegerSize))))
}

// FromInt returns n as a value of an integer type.
func FromInt(env *Env, t *ctype.Type, n int64) Value { return FromBig(env, t, big.NewInt(n)) }

// FromUint returns n as a value of an integer or pointer type.
func FromUint(env *Env, t *ctype.Type, n uint64) Value {
	return FromBig(env, t, new(big.Int).SetUint64(n))
}

// FromBool returns a bool.
func FromBool(env *Env, truth bool) Value {
	if truth {
		return FromBytes(env, BoolType(), []byte{1})
	}
	return FromBytes(env, BoolType(), []byte{0})
}

// FromString returns a char array that ends in a NUL, like a C string literal.
func FromString(env *Env, s string) Value {
	return FromBytes(env, ctype.ArrayOf(env.CharType(), int64(len(s))+1), append([]byte(s), 0))
}

// PointerTo returns a pointer to the object of type t at addr.
func PointerTo(env *Env, t *ctype.Type, addr uint64) Value {
	return FromUint(env, ctype.PointerTo(t, env.Arch.PointerSize), addr)
}

// Big returns the exact number in an integer, enum or pointer, or in a reference to one.
func (v Value) Big() (*big.Int, error) {
	data, signed, err := v.integerBytes()
	if err != nil {
		return nil, err
	}
	return wrap(decodeInteger(data), 8*len(data), signed), nil
}

// Int is Big converted to int64, as a C cast would.
func (v Value) Int() (int64, error) {
	n, err := v.Uint()
	return int64(n), err
}

// Uint is Big converted to uint64, as a C cast would.
func (v Value) Uint() (uint64, error) {
	data, signed, err := v.integerBytes()
	if err != nil {
		return 0, err
	}
	n := cursor.LittleEndian(data)
	if unused := 64 - 8*len(data); signed && unused > 0 {
		n = uint64(int64(n) << unused >> unused)
	}
	return n, nil
}

// Truth reports whether a number or pointer is other than zero.
func (v Value) Truth() (bool, error) {
	v, err := v.Referent()
	if err != nil {
		return false, err
	}
	if v.Kind() == ctype.Float {
		f, err := v.BigFloat()
		return f == nil || f.Sign() != 0, err
	}
	n, err := v.Big()
	return err == nil && n.Sign() != 0, err
}

func (v Value) integerBytes() (data []byte, signed bool, err error) {
	v, err = v.Referent()
	if err != nil {
		return nil, false, err
	}
	u := v.Type.Underlying()
	if !IsInteger(u) && u.Kind != ctype.Pointer && u.Kind != ctype.MemberPointer {
		return nil, false, fault.Syntax.Errorf("%s is not an integer or a pointer", v.Type)
	}
	if u.Size > maxIntegerSize {
		return nil, false, fault.Unsupported.Errorf("%s is wider than 128 bits", v.Type)
	}
	data, err = v.Bytes()
	return data, u.Signed, err
}

func (v Value) bitfieldBytes() ([]byte, error) {
	data, err := v.storage()
	if err != nil {
		return nil, err
	}
	size, err := v.Type.Sizeof()
	n := wrap(v.extractBits(data), int(v.bitSize), v.Type.Underlying().Signed)
	return encodeInteger(n, int(min(size, maxIntegerSize))), err
}

// extractBits returns the bitfield's bits of data, which starts at its first byte.
func (v Value) extractBits(data []byte) *big.Int {
	n := decodeInteger(data)
	return wrap(n.Rsh(n, uint(v.bitOffset)), int(v.bitSize), false)
}

// wrap reduces n to a two's complement number of the given width.
func wrap(n *big.Int, bits int, signed bool) *big.Int {
	if n.Sign() >= 0 && n.BitLen() < bits {
		return n
	}
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	low := new(big.Int).Mod(n, modulus)
	if signed && bits > 0 && low.Bit(bits-1) == 1 {
		low.Sub(low, modulus)
	}
	return low
}

func decodeInteger(data []byte) *big.Int {
	if len(data) <= 8 {
		return new(big.Int).SetUint64(cursor.LittleEndian(data))
	}
	bigEndian := slices.Clone(data)
	slices.Reverse(bigEndian)
	return new(big.Int).SetBytes(bigEndian)
}

func encodeInteger(n *big.Int, size int) []byte {
	data := wrap(n, 8*size, false).FillBytes(make([]byte, size))
	slices.Reverse(data)
	return data
}
