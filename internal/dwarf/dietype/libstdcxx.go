package dietype

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// libstdcxxString defines libstdc++'s string or wstring, or its member _Alloc_hider, and returns
// nil for any other declaration. The library instantiates those itself, so clang leaves them
// to its debug information, which is seldom installed. Their layout is part of the ABI.
func libstdcxxString(declared *die.Entry, name string) *ctype.Definition {
	const (
		narrow     = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
		wide       = "std::basic_string<wchar_t, std::char_traits<wchar_t>, std::allocator<wchar_t> >"
		hider      = "::_Alloc_hider"
		bufferSize = 16
	)
	char := &ctype.Type{Kind: ctype.Char, Name: "char", Size: 1}
	if name == wide || name == wide+hider {
		char = &ctype.Type{Kind: ctype.Char, Name: "wchar_t", Size: 4}
	}
	word := uint64(declared.Unit.AddressSize)
	size := &ctype.Type{Kind: ctype.Int, Name: "unsigned long", Size: word}
	pointer := &ctype.Definition{Size: word, Fields: []ctype.Field{{Name: "_M_p", Type: ctype.PointerTo(char, int(word))}}}
	if name == narrow+hider || name == wide+hider {
		return pointer
	}
	// The old ABI and libc++ have other layouts under the same name, but not in this namespace.
	scope, _ := declared.Parent()
	if name != narrow && name != wide || scope == nil || scope.String(dwarf.AttrName) != "__cxx11" {
		return nil
	}
	holder := &ctype.Type{Kind: ctype.Struct, Name: name + hider, Size: word, Define: func() (*ctype.Definition, error) { return pointer, nil }}
	return &ctype.Definition{Size: 2*word + bufferSize, Fields: []ctype.Field{
		{Name: "_M_dataplus", Type: holder},
		{Name: "_M_string_length", Type: size, Offset: word},
		{Name: "_M_local_buf", Type: ctype.ArrayOf(char, int64(bufferSize/char.Size)), Offset: 2 * word},
		{Name: "_M_allocated_capacity", Type: size, Offset: 2 * word},
	}}
}
