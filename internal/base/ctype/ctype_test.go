package ctype

import (
	"errors"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
)

var (
	char  = &Type{Kind: Char, Name: "char", Size: 1}
	long  = &Type{Kind: Int, Name: "long", Size: 8}
	point = &Type{Kind: Struct, Name: "a::Point", Declared: true, Define: func() (*Definition, error) { return &Definition{Size: 24}, nil }}
)

func constant(t *Type) *Type { return &Type{Kind: Qualified, Name: "const", Elem: t} }
func pointer(t *Type) *Type  { return PointerTo(t, 8) }
func alias(t *Type) *Type    { return &Type{Kind: Typedef, Name: "alias", Elem: t} }

func function(result *Type, params ...*Type) *Type {
	return &Type{Kind: Function, Elem: result, Params: params}
}

func TestDeclare(t *testing.T) {
	for want, typ := range map[string]*Type{
		"const char *v":               pointer(constant(char)),
		"char *const v":               constant(pointer(char)),
		"char *const *v":              pointer(constant(pointer(char))),
		"long v[2][3]":                ArrayOf(ArrayOf(long, 3), 2),
		"long *v[]":                   ArrayOf(pointer(long), UnknownLen),
		"long (*v)[3]":                pointer(ArrayOf(long, 3)),
		"alias *v":                    pointer(alias(ArrayOf(long, 3))),
		"const char v[3]":             constant(ArrayOf(constant(char), 3)),
		"const char (*v)[3]":          pointer(constant(ArrayOf(char, 3))),
		"long (*(*v)(char, long))[3]": pointer(function(pointer(ArrayOf(long, 3)), char, long)),
		"void (*v)(...)":              pointer(&Type{Kind: Function, Elem: &Type{}, Variadic: true}),
		"a::Point &&v":                {Kind: Reference, RValue: true, Elem: point},
		"long (a::Point::*v)(char)":   {Kind: MemberPointer, Class: point, Elem: function(long, char)},
		"union {...} v":               {Kind: Union},
		"[long; 4] v":                 {Kind: Array, Rust: true, Elem: long, Len: 4},
	} {
		if got := typ.Declare("v"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSizeof(t *testing.T) {
	for typ, want := range map[*Type]uint64{
		alias(constant(long)):                       8,
		ArrayOf(ArrayOf(point, 3), 2):               144,
		ArrayOf(long, UnknownLen):                   0,
		{Kind: Array, Elem: long, Len: 3, Size: 32}: 32,
	} {
		if got, err := typ.Sizeof(); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", typ, got, err, want)
		}
	}
}

func TestErrorsHaveReasons(t *testing.T) {
	if _, err := ArrayOf(long, 1<<62).Sizeof(); !errors.Is(err, fault.Unreadable) {
		t.Errorf("an overflowing size gives %v", err)
	}
	undefined := &Type{Kind: Struct, Declared: true, Define: func() (*Definition, error) { return nil, fault.NoSymbol }}
	if _, err := ArrayOf(undefined, 2).Sizeof(); !errors.Is(err, fault.NoSymbol) {
		t.Errorf("an undefined element gives %v", err)
	}
	if _, err := alias(long).Definition(); !errors.Is(err, fault.Syntax) {
		t.Errorf("the members of an integer give %v", err)
	}
}
