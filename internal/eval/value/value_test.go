package value_test

import (
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/eval/value/valuetest"
	"github.com/tlv/tlv/internal/machine"
)

func TestFloatsAgreeWithTheHardware(t *testing.T) {
	env, random := valuetest.New(machine.ARM64).Env(), rand.New(rand.NewPCG(1, 2))
	samples := []float64{0, math.Copysign(0, -1), math.Inf(-1), math.SmallestNonzeroFloat64, math.MaxFloat64, 1 - 0x1p-30}
	for range 5000 {
		samples = append(samples, math.Ldexp(random.NormFloat64(), random.IntN(300)-160))
	}
	for _, x := range samples {
		single := value.FromFloat(env, value.FloatType(4), x)
		data, _ := single.Bytes()
		back, _ := single.Float()
		if !slices.Equal(data, valuetest.Ints(4, uint64(math.Float32bits(float32(x))))) || back != float64(float32(x)) {
			t.Fatalf("%g as a float is %x, and reads as %g", x, data, back)
		}
		if data, _ = value.FromFloat(env, value.FloatType(8), x).Bytes(); !slices.Equal(data, valuetest.Ints(8, math.Float64bits(x))) {
			t.Fatalf("%g as a double is %x", x, data)
		}
	}
}

func TestLongDouble(t *testing.T) {
	for a, third := range map[*machine.Arch]string{
		machine.AMD64: "abaaaaaaaaaaaaaafd3f000000000000",
		machine.ARM64: "5555555555555555555555555555fd3f",
	} {
		exact := new(big.Float).SetPrec(300).Quo(big.NewFloat(1), big.NewFloat(3))
		v := value.FromBigFloat(valuetest.New(a).Env(), value.FloatType(16), exact)
		data, _ := v.Bytes()
		if back, err := v.Float(); hex.EncodeToString(data) != third || back != 1.0/3 {
			t.Errorf("on %s a third is %x, and reads as %g, %v", a.Name, data, back, err)
		}
	}
}

func TestBitfieldsLeaveTheirNeighbours(t *testing.T) {
	w, random := valuetest.New(machine.AMD64), rand.New(rand.NewPCG(3, 4))
	long, wide := w.Env().IntType(8, true), w.Env().IntType(16, false)
	word := value.At(w.Env(), wide, w.Alloc(valuetest.Ints(8, random.Uint64(), random.Uint64())))
	for range 2000 {
		offset, size, n := random.IntN(64), 1+random.IntN(64), int64(random.Uint64())
		field := word.FieldOf(ctype.Field{Type: long, Offset: uint64(offset / 8), BitOffset: uint8(offset % 8), BitSize: uint8(size)})
		want, _ := word.Big()
		for i := range size {
			want.SetBit(want, offset+i, uint(n>>i&1))
		}
		err := field.Assign(value.FromInt(w.Env(), long, n))
		got, _ := word.Big()
		if back, _ := field.Int(); err != nil || got.Cmp(want) != 0 || back != n<<(64-size)>>(64-size) {
			t.Fatalf("%d in %d bits at %d: the word is %x, not %x, and the field %d, %v", n, size, offset, got, want, back, err)
		}
	}
}

func TestOnlyLiveObjectsCanBeAssigned(t *testing.T) {
	w := valuetest.Sample()
	copied, err := w.Values["a"].Copy()
	if err != nil {
		t.Fatal(err)
	}
	if err := copied.Assign(w.Values["b"]); !errors.Is(err, fault.Unsupported) {
		t.Errorf("assigning to a copy gave %v", err)
	}
	w.Env().Writer = nil
	if err := w.Values["a"].Assign(w.Values["b"]); !errors.Is(err, fault.Unsupported) {
		t.Errorf("assigning in a core gave %v", err)
	}
}

func TestANameHidesThatOfAVirtualBase(t *testing.T) {
	w := valuetest.Sample()
	left, _ := w.Types["Left"].Definition()
	left.Fields[2].Name = "shared"
	v, err := w.Values["both"].Field("shared")
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := v.Int(); n != 10 {
		t.Errorf("found the member that holds %d", n)
	}
}

func TestCircularBasesEnd(t *testing.T) {
	w := valuetest.Sample()
	def, _ := w.Types["kk"].Definition()
	def.Bases = []ctype.Base{{Type: w.Types["kk"]}, {Type: w.Types["kk"]}}
	if _, err := w.Values["a::v1"].Field("nope"); !errors.Is(err, fault.Unsupported) {
		t.Errorf("got %v", err)
	}
}

func TestPathAt(t *testing.T) {
	types := valuetest.Sample().Types
	for _, test := range []struct {
		typ          *ctype.Type
		offset, rest uint64
		path         string
	}{
		{ctype.ArrayOf(types["Child"], 4), 37, 1, "[2].y"},
		{types["pair"], 8, 0, ".first.n"},
		{types["Both"], 40, 0, ".r"},
		{types["Bits"], 1, 1, ".wide"},
		{types["Bits"], 3, 3, ""},
		{types["kk"], 12, 12, ""},
	} {
		if path, rest := value.PathAt(test.typ, test.offset); path != test.path || rest != test.rest {
			t.Errorf("%s at %d: %q+%d, want %q+%d", test.typ, test.offset, path, rest, test.path, test.rest)
		}
	}
}

func TestDecodeText(t *testing.T) {
	if got := value.DecodeText(valuetest.Ints(2, 0xe9, 0xd83d, 0xde00, 0xd800), 2); got != "é😀\xff\x8d\xa0\x80" {
		t.Errorf("got %q", got)
	}
}
