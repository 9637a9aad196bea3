package dwarfeval

import (
	"fmt"
	"math"
	"math/big"
	"slices"
)

// Values of DW_AT_encoding.
const (
	generic         = -1 // an integer of the size of an address, whose sign depends on the operation
	ateAddress      = 0x01
	ateBoolean      = 0x02
	ateFloat        = 0x04
	ateSigned       = 0x05
	ateSignedChar   = 0x06
	ateUnsigned     = 0x07
	ateUnsignedChar = 0x08
	ateUTF          = 0x10
)

// maxValueSize is the most that the one-byte sizes in typed operations can state.
const maxValueSize = 255

func (t BaseType) isSigned() bool { return t.Encoding == ateSigned || t.Encoding == ateSignedChar }
func (t BaseType) isFloat() bool  { return t.Encoding == ateFloat && (t.Size == 4 || t.Size == 8) }
func (t BaseType) width() uint    { return uint(8 * t.Size) }

func (t BaseType) isInteger() bool {
	return t.isSigned() ||
		slices.Contains([]int{generic, ateAddress, ateBoolean, ateUnsigned, ateUnsignedChar, ateUTF}, t.Encoding)
}

func (t BaseType) noArithmetic() error {
	return fmt.Errorf("%w: arithmetic on a %d-byte type of encoding %#x", ErrUnsupported, t.Size, t.Encoding)
}

// value is an entry of the stack. Compilers use 128-bit integers there, so its bits are a
// big number: never negative, no wider than the type, and never changed.
type value struct {
	BaseType
	bits *big.Int
	// unextended means that the upper half may lack the sign of a 32-bit number.
	unextended bool
}

func powerOfTwo(exponent uint) *big.Int { return new(big.Int).Lsh(big.NewInt(1), exponent) }

// fromInteger truncates n to the width of t.
func fromInteger(t BaseType, n *big.Int) value {
	return value{BaseType: t, bits: new(big.Int).Mod(n, powerOfTwo(t.width()))}
}

func fromNumber(t BaseType, n uint64) value { return fromInteger(t, new(big.Int).SetUint64(n)) }

func fromBytes(t BaseType, littleEndian []byte) value {
	bigEndian := slices.Clone(littleEndian)
	slices.Reverse(bigEndian)
	return value{BaseType: t, bits: new(big.Int).SetBytes(bigEndian)}
}

func fromFloat(t BaseType, f float64) value {
	if t.Size == 4 {
		return fromNumber(t, uint64(math.Float32bits(float32(f))))
	}
	return fromNumber(t, math.Float64bits(f))
}

func (v value) bytes() []byte {
	data := v.bits.FillBytes(make([]byte, v.Size))
	slices.Reverse(data)
	return data
}

// signed reads the bits as two's complement.
func (v value) signed() *big.Int {
	if v.bits.Bit(int(v.width())-1) == 0 {
		return v.bits
	}
	return new(big.Int).Sub(v.bits, powerOfTwo(v.width()))
}

// integer reads the bits as the type says; the generic type is signed only if asked.
func (v value) integer(genericIsSigned bool) *big.Int {
	if v.isSigned() || v.Encoding == generic && genericIsSigned {
		return v.signed()
	}
	return v.bits
}

func (v value) float() float64 {
	if v.Size == 4 {
		return float64(math.Float32frombits(uint32(v.bits.Uint64())))
	}
	return math.Float64frombits(v.bits.Uint64())
}

// number returns v for use as an address, an offset or a count.
func (v value) number() (uint64, error) {
	if !v.isInteger() {
		return 0, fmt.Errorf("%w: an integer is needed, not a value of encoding %#x", ErrInvalid, v.Encoding)
	}
	return fromInteger(BaseType{generic, 8}, v.integer(false)).bits.Uint64(), nil
}

func (v value) reinterpret(to BaseType) (value, error) {
	if v.Size != to.Size {
		return value{}, fmt.Errorf("%w: it reinterprets %d bytes as %d", ErrInvalid, v.Size, to.Size)
	}
	return value{BaseType: to, bits: v.bits}, nil
}

func (v value) convert(to BaseType) (value, error) {
	switch {
	case v.BaseType == to:
		return v, nil
	case !v.isInteger() && !v.isFloat():
		return value{}, v.noArithmetic()
	case !to.isInteger() && !to.isFloat():
		return value{}, to.noArithmetic()
	case v.isInteger() && to.isInteger():
		return fromInteger(to, v.integer(false)), nil
	case v.isInteger():
		return roundToFloat(to, new(big.Float).SetInt(v.integer(false))), nil
	case to.isFloat():
		return fromFloat(to, v.float()), nil
	case math.IsNaN(v.float()) || math.IsInf(v.float(), 0):
		return value{}, fmt.Errorf("%w: %v has no integer value", ErrInvalid, v.float())
	}
	truncated, _ := big.NewFloat(v.float()).Int(nil)
	return fromInteger(to, truncated), nil
}

// roundToFloat rounds once: going through a double can miss the nearest float.
func roundToFloat(to BaseType, exact *big.Float) value {
	if to.Size == 4 {
		f, _ := exact.Float32()
		return fromFloat(to, float64(f))
	}
	f, _ := exact.Float64()
	return fromFloat(to, f)
}
