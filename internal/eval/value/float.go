package value

import (
	"math"
	"math/big"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// floatFormat is a binary floating-point encoding: sign, exponent, significand.
type floatFormat struct {
	exponentBits int
	precision    int  // bits of significand, the leading one included
	explicitOne  bool // x87 stores the leading bit, which IEEE formats imply
}

func (e *Env) floatFormat(t *ctype.Type) (floatFormat, error) {
	switch u := t.Underlying(); {
	case u.Kind != ctype.Float:
		return floatFormat{}, fault.Syntax.Errorf("%s is not a floating-point type", t)
	case u.Size == 2 && strings.Contains(u.Name, "bf"):
		return floatFormat{8, 8, false}, nil
	case u.Size == 2:
		return floatFormat{5, 11, false}, nil
	case u.Size == 4:
		return floatFormat{8, 24, false}, nil
	case u.Size == 8:
		return floatFormat{11, 53, false}, nil
	case u.Size == 16 && e.Arch.X87LongDouble && !strings.Contains(u.Name, "128") && !strings.Contains(u.Name, "kind=16"):
		return floatFormat{15, 64, true}, nil
	case u.Size == 16:
		return floatFormat{15, 113, false}, nil
	default:
		return floatFormat{}, fault.Unsupported.Errorf("%s is a floating-point type of %d bytes, which tlv cannot decode", t, u.Size)
	}
}

func (f floatFormat) storedBits() int {
	if f.explicitOne {
		return f.precision
	}
	return f.precision - 1
}

func (f floatFormat) specialExponent() int { return 1<<f.exponentBits - 1 }

// scale returns the power of two that a significand's last bit is worth.
func (f floatFormat) scale(exponent int) int {
	bias := f.specialExponent() / 2
	return max(exponent, 1) - bias - (f.precision - 1)
}

func (f floatFormat) decode(bits *big.Int) *big.Float {
	negative := bits.Bit(f.storedBits()+f.exponentBits) == 1
	exponent := int(new(big.Int).Rsh(bits, uint(f.storedBits())).Int64()) & f.specialExponent()
	significand := wrap(bits, f.storedBits(), false)
	x := new(big.Float).SetPrec(uint(f.precision))
	if exponent == f.specialExponent() {
		if wrap(significand, f.precision-1, false).Sign() != 0 {
			return nil
		}
		return x.SetInf(negative)
	}
	if exponent != 0 && !f.explicitOne {
		significand.SetBit(significand, f.precision-1, 1)
	}
	x.SetMantExp(x.SetInt(significand), f.scale(exponent))
	if negative {
		x.Neg(x)
	}
	return x
}

func (f floatFormat) encode(x *big.Float) *big.Int {
	exponent, significand := f.specialExponent(), new(big.Int).Lsh(big.NewInt(1), uint(f.precision-1))
	if x == nil {
		significand.SetBit(significand, f.precision-2, 1)
	} else if !x.IsInf() {
		if e, s := f.round(x); e < exponent {
			exponent, significand = e, s
		}
	}
	if x != nil && x.Signbit() {
		exponent |= 1 << f.exponentBits
	}
	bits := new(big.Int).Lsh(big.NewInt(int64(exponent)), uint(f.storedBits()))
	return bits.Or(bits, wrap(significand, f.storedBits(), false))
}

// round returns the biased exponent and the significand nearest to a finite x.
func (f floatFormat) round(x *big.Float) (int, *big.Int) {
	exponent := max(x.MantExp(nil)-1+f.specialExponent()/2, 1)
	scaled := new(big.Float).SetMantExp(x, -f.scale(exponent))
	significand, _ := scaled.Abs(scaled).Int(nil)
	rest := scaled.Sub(scaled, new(big.Float).SetInt(significand)).Cmp(big.NewFloat(0.5))
	if rest > 0 || rest == 0 && significand.Bit(0) == 1 {
		significand.Add(significand, big.NewInt(1))
	}
	switch {
	case significand.BitLen() > f.precision:
		return exponent + 1, significand.Rsh(significand, 1)
	case significand.BitLen() < f.precision:
		return 0, significand // zero or subnormal
	default:
		return exponent, significand
	}
}

// FromBigFloat returns x rounded to a floating type. A nil x is NaN.
func FromBigFloat(env *Env, t *ctype.Type, x *big.Float) Value {
	format, err := env.floatFormat(t)
	if err != nil {
		return Unavailable(env, t, err)
	}
	return FromBig(env, t, format.encode(x))
}

// FromFloat returns x rounded to a floating type.
func FromFloat(env *Env, t *ctype.Type, x float64) Value {
	if math.IsNaN(x) {
		return FromBigFloat(env, t, nil)
	}
	return FromBigFloat(env, t, big.NewFloat(x))
}

// BigFloat returns any number exactly, with its type's precision. It returns nil for NaN.
func (v Value) BigFloat() (*big.Float, error) {
	v, err := v.Referent()
	if err != nil {
		return nil, err
	}
	if IsInteger(v.Type) {
		n, err := v.Big()
		if err != nil {
			return nil, err
		}
		return new(big.Float).SetInt(n), nil
	}
	format, err := v.env.floatFormat(v.Type)
	if err != nil {
		return nil, err
	}
	data, err := v.Bytes()
	if err != nil {
		return nil, err
	}
	return format.decode(decodeInteger(data)), nil
}

// Float returns the float64 nearest to any number.
func (v Value) Float() (float64, error) {
	x, err := v.BigFloat()
	if x == nil {
		return math.NaN(), err
	}
	f, _ := x.Float64()
	return f, nil
}
